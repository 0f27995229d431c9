"""This module defines a provider: its row, with the addresses and keys that the variables give it."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from urllib.parse import urlsplit

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import TextRequest
from adapters.ollama.address import DEFAULT_PORT as OLLAMA_PORT
from adapters.ollama.names import is_cloud_name
from adapters.profile import Profile
from adapters.repair.web_search import forces_web_search
from adapters.request import ChatRequest
from gateway.providers.local_server import LocalServer
from gateway.providers.row import ProviderRow
from gateway.providers.server_command import ServerCommand

UNNUMBERED = -1
"""This is the slot of an endpoint whose variables have no number.

A slot is the number of one of a provider's endpoints, as the 0 of AZURE_OPENAI_ENDPOINT_0 is.
"""


@dataclass(frozen=True)
class Provider:
    """A provider is all that one prefix leads to: its endpoints, and the profiles of its models."""

    prefix: str
    row: ProviderRow
    endpoints: Mapping[int, Endpoint]
    """This holds the endpoints by slot, in order. Most providers have only `UNNUMBERED`, or none if not set up."""
    remote: bool
    profile: Callable[[str], Profile]
    servers: Mapping[int, LocalServer] = field(default_factory=dict)
    """This holds, by slot, the local servers that are asked whether they pass prompts on."""
    configured_context: Callable[[str], int | None] = field(default=lambda model: None)
    """This gives the context length that the user's configuration states for a model, if it states one."""
    command: ServerCommand | None = None
    """If this is set, Hobgate starts the server itself, and only then learns its port and asks what it passes on."""

    def is_remote(self, model: str = "") -> bool:
        """Return whether a prompt for `model` would leave the user's network, by its name or the latest reports."""
        if self.remote:
            return True
        if not model:
            return False
        if self._is_presumed_ollama and is_cloud_name(model):
            return True
        for pattern in self.row.remote_models:
            if fnmatchcase(model.strip().lower(), pattern.lower()):
                return True
        for server in self.servers.values():  # noqa: SIM110 (A generator would be felt on the hot path.)
            if server.is_remote(model):
                return True
        return False

    @cached_property
    def _is_presumed_ollama(self) -> bool:
        """Return whether Ollama's cloud names are remote here even before the server has been asked."""
        if "ollama" in (self.row.protocol, self.row.server):
            return True
        return any(urlsplit(endpoint.base_url).port == OLLAMA_PORT for endpoint in self.endpoints.values())

    def needs_look_up(self) -> bool:
        """Return whether any of the local servers has to be asked before it gets a prompt."""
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
        """Ask the local servers what they pass on, so that `is_remote` is up to date as far as they answer."""
        servers = [server for slot, server in self.servers.items() if not self.missing_setting(slot)]
        if len(servers) > 1 and model and not self.is_remote(model):
            # An endpoint that is down must not delay the others. It is asked again before it gets a prompt.
            servers = [server for server in servers if not server.failure]
        await asyncio.gather(*(server.look_up() for server in servers))

    @property
    def is_unavailable(self) -> bool:
        """Return whether the row says that there is nothing to call, whatever the gate and the keys are."""
        return self.row.unavailable is not None and not self.endpoints

    @property
    def is_embedded(self) -> bool:
        """Return whether Hobgate runs this provider's models itself, in its own workers."""
        return self.row.protocol == "local"

    def protocol_for(self, request: TextRequest) -> str:
        """Return the protocol to send a request by. For a chat, a model's profile may name another than the row."""
        if not isinstance(request, ChatRequest):
            return self.row.protocol
        profile = self.profile(request.model)
        effort = request.reasoning_effort
        if profile.reasoning_tools_protocol and (request.tools or effort == "max") and profile.reasons(effort):
            return profile.reasoning_tools_protocol
        if request.tool_choice and profile.web_search_protocol and forces_web_search(request):
            return profile.web_search_protocol
        return profile.protocol or self.row.protocol

    def slots_for(self, model: str) -> list[int]:
        """Return the slots that may serve `model`, in order. Raise `GatewayError` if there is none."""
        if not self.endpoints:
            raise self._missing_address_error(None)
        if len(self.endpoints) == 1 and UNNUMBERED in self.endpoints:
            return [UNNUMBERED]
        assigned_slot = self._find_assigned_slot(model)
        if assigned_slot is None:
            general_slots = [slot for slot in self.endpoints if slot not in self.row.slots.values()]
            return general_slots or list(self.endpoints)
        if assigned_slot in self.endpoints:
            return [assigned_slot]
        if UNNUMBERED in self.endpoints:
            return [UNNUMBERED]
        raise self._missing_address_error(assigned_slot)

    def missing_setting(self, slot: int | None = None) -> GatewayError | None:
        """Return the error of a missing address or variable or an unusable key, or None if the slot can be called.

        With no `slot`, return None if any slot can be called, and otherwise the first one's error.
        """
        if not self.endpoints:
            return self._missing_address_error(None)
        if self.command and self.command.problem:
            return GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.command.problem, param="model")
        if slot is not None:
            return self._find_key_error(slot)
        errors = [self._find_key_error(number) for number in self.endpoints]
        return errors[0] if all(errors) else None

    def _find_assigned_slot(self, model: str) -> int | None:
        """Return the slot that the model's profile names, or else the one that the row has for its name."""
        profile_slot = self.profile(model).slot
        if profile_slot is not None:
            return profile_slot
        for pattern, slot in self.row.slots.items():
            if fnmatchcase(model.lower(), pattern):
                return slot
        return None

    def _find_key_error(self, slot: int) -> GatewayError | None:
        """Return an error if the slot's key is missing, malformed, or in conflict with a login in its address."""
        endpoint = self.endpoints[slot]
        key = endpoint.api_key
        numbered_names = [f"{name}_{slot}" for name in self.row.key_variables if slot != UNNUMBERED]
        names = " or ".join([*numbered_names, *self.row.key_variables])
        if names and not key and not self.row.key_optional:
            problem = f"The provider '{self.prefix}' needs a key. Set {names}, and restart Hobgate."
        elif key and not (key.isascii() and key.isprintable()):
            problem = f"The key in {names} holds a character that no key has. Copy it again."
        elif key and urlsplit(endpoint.base_url).username is not None:
            problem = f"The provider '{self.prefix}' has both a login in its address and a key in {names}. Keep one."
        else:
            return None
        return GatewayError(ErrorCode.PERMISSION_DENIED, problem, status=401)

    def _missing_address_error(self, slot: int | None) -> GatewayError:
        """Return an error that names the variable to set for the slot, or with no `slot` for the row's first."""
        if slot is None:
            slot = min(self.row.slots.values(), default=0)
        variable = f"{self.row.base_url_env}_{slot}" if self.row.numbered else self.row.base_url_env
        advice = f"The provider '{self.prefix}' needs an address. Set {variable}, and restart Hobgate."
        return GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.row.unavailable or advice, param="model")
