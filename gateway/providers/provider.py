"""A row, resolved against the environment."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import urlsplit

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.ollama.address import DEFAULT_PORT as OLLAMA_PORT
from adapters.ollama.names import is_cloud_name
from adapters.profile import Profile
from adapters.request import ChatRequest
from gateway.providers.local_server import LocalServer
from gateway.providers.row import ProviderRow

UNNUMBERED = -1


@dataclass(frozen=True)
class Provider:
    prefix: str
    row: ProviderRow
    endpoints: Mapping[int, Endpoint]
    """By slot, in order. Most providers have one, `UNNUMBERED`. One that is not set up has none."""
    remote: bool
    profile: Callable[[str], Profile]
    servers: Mapping[int, LocalServer] = field(default_factory=dict)
    """By slot, the local servers that are asked whether they pass prompts on."""

    def is_remote(self, model: str = "") -> bool:
        """Whether a prompt for `model` would leave the user's network, by its name or the latest reports."""
        if self.remote:
            return True
        if not model:
            return False
        if self._is_taken_for_ollama and is_cloud_name(model):
            return True
        for pattern in self.row.remote_models:
            if fnmatchcase(model.strip().lower(), pattern.lower()):
                return True
        for server in self.servers.values():  # noqa: SIM110 (A generator would be felt on the hot path.)
            if server.is_remote(model):
                return True
        return False

    @cached_property
    def _is_taken_for_ollama(self) -> bool:
        """Whether Ollama's cloud names are remote here even before the server has been asked."""
        if "ollama" in (self.row.protocol, self.row.server):
            return True
        return any(urlsplit(endpoint.base_url).port == OLLAMA_PORT for endpoint in self.endpoints.values())

    def needs_look_up(self) -> bool:
        for server in self.servers.values():  # noqa: SIM110 (A generator would be felt on the hot path.)
            if server.needs_look_up():
                return True
        return False

    def have_servers_answered(self) -> bool:
        """Return whether `is_remote` rests on an answer from every local server, however old."""
        return all(server.has_answered for server in self.servers.values())

    def mark_reports_stale(self) -> None:
        """Make each local server be asked again before it gets a prompt."""
        for server in self.servers.values():
            server.mark_stale()

    async def look_up(self, model: str = "") -> None:
        """Bring `is_remote` up to date, as far as the servers answer."""
        servers = [server for slot, server in self.servers.items() if not self.missing_setting(slot)]
        if len(servers) > 1 and model and not self.is_remote(model):
            # An endpoint that is down must not delay the others. It is asked again before it gets a prompt.
            servers = [server for server in servers if not server.failure]
        await asyncio.gather(*(server.look_up() for server in servers))

    @property
    def is_unavailable(self) -> bool:
        """Whether there is nothing to call, whatever the gate and the keys."""
        return self.row.unavailable is not None and not self.endpoints

    @property
    def is_embedded(self) -> bool:
        """Return whether Hobgate runs this provider's models itself, in its own workers."""
        return self.row.protocol == "local"

    def protocol_for(self, request: ChatRequest) -> str:
        profile = self.profile(request.model)
        if request.tools and profile.reasoning_tools_protocol and profile.reasons(request.reasoning_effort):
            return profile.reasoning_tools_protocol
        return profile.protocol or self.row.protocol

    def slots_for(self, model: str) -> list[int]:
        """The slots that may serve `model`, in order. Raises if there is none."""
        if not self.endpoints:
            raise self._no_address(None)
        if len(self.endpoints) == 1 and UNNUMBERED in self.endpoints:
            return [UNNUMBERED]
        named = (slot for pattern, slot in self.row.slots.items() if fnmatchcase(model.lower(), pattern))
        slot = self.profile(model).slot
        slot = next(named, None) if slot is None else slot
        if slot is None:
            return [n for n in self.endpoints if n not in self.row.slots.values()] or list(self.endpoints)
        if slot in self.endpoints:
            return [slot]
        if UNNUMBERED in self.endpoints:
            return [UNNUMBERED]
        raise self._no_address(slot)

    def missing_setting(self, slot: int | None = None) -> GatewayError | None:
        """Why a slot, or else every slot, cannot be called as it is set up."""
        if not self.endpoints:
            return self._no_address(None)
        problems = [self._key_problem(number) for number in (self.endpoints if slot is None else [slot])]
        return problems[0] if all(problems) else None

    def _key_problem(self, slot: int) -> GatewayError | None:
        key = self.endpoints[slot].api_key
        numbered = [f"{name}_{slot}" for name in self.row.key_variables if slot != UNNUMBERED]
        names = " or ".join([*numbered, *self.row.key_variables])
        if names and not key and not self.row.key_optional:
            problem = f"The provider '{self.prefix}' needs a key. Set {names}, and restart Hobgate."
        elif key and not (key.isascii() and key.isprintable()):
            problem = f"The key in {names} holds a character that no key has. Copy it again."
        elif key and urlsplit(self.endpoints[slot].base_url).username is not None:
            problem = f"The provider '{self.prefix}' has both a login in its address and a key in {names}. Keep one."
        else:
            return None
        return GatewayError(ErrorCode.PERMISSION_DENIED, problem, status=401)

    def _no_address(self, slot: int | None) -> GatewayError:
        first = min(self.row.slots.values(), default=0)
        variable = f"{self.row.base_url_env}{f'_{first if slot is None else slot}' if self.row.numbered else ''}"
        advice = f"The provider '{self.prefix}' needs an address. Set {variable}, and restart Hobgate."
        return GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.row.unavailable or advice, param="model")
