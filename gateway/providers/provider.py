"""A row, resolved against the environment."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from urllib.parse import urlsplit

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.ollama.address import DEFAULT_PORT as OLLAMA_PORT
from adapters.profile import Profile
from adapters.request import ChatRequest
from gateway.providers.row import Row

UNNUMBERED = -1


@dataclass(frozen=True)
class Provider:
    prefix: str
    row: Row
    endpoints: Mapping[int, Endpoint]
    """By slot, in order. Most providers have one, `UNNUMBERED`. One that is not set up has none."""
    remote: bool
    profile: Callable[[str], Profile]

    def is_remote(self, model: str = "") -> bool:
        """Whether a prompt for `model` would leave the user's network."""
        if self.remote:
            return True
        # Ollama listens on loopback and sends these on to its own cloud, from its OpenAI-style route too.
        return model.lower().removesuffix(":latest").endswith((":cloud", "-cloud")) and (
            self.row.protocol == "ollama"
            or any(urlsplit(endpoint.base_url).port == OLLAMA_PORT for endpoint in self.endpoints.values())
        )

    @property
    def is_gone(self) -> bool:
        """Whether there is nothing to call, whatever the gate and the keys."""
        return self.row.unavailable is not None and not self.endpoints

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
