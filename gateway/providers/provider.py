"""This module defines a provider: its row, with the addresses and keys that the variables give it."""

import asyncio
import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple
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
FIRST_POOL_SLOT = 10_000
"""A pool's first key has the slot of its address. Its other keys have slots from here on, above any variable's."""


class PoolKey(NamedTuple):
    """This tuple describes an endpoint whose key comes from the row's `key_pool`."""

    variable: str
    address_slot: int
    identity: str
    """This digest stays the same across a reload, unless the address or the key changes."""


def make_identity(*settings: object) -> str:
    """Return a digest of settings that may hold keys, under which to remember how they have fared."""
    return hashlib.sha256(ascii(settings).encode()).hexdigest()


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
    pool_keys: Mapping[int, PoolKey] = field(default_factory=dict)
    """This holds the keys of the row's `key_pool` by slot. Each key at each address is an endpoint of its own."""

    @cached_property
    def addresses(self) -> dict[int, str]:
        """Return each address by its own slot, and so only once however many keys it has."""
        return {slot: endpoint.base_url for slot, endpoint in self.endpoints.items() if slot < FIRST_POOL_SLOT}

    @cached_property
    def address_identities(self) -> dict[int, str]:
        """Return, by slot, a digest of its address and of its key. The keys of a pool share their address's."""
        command = self.command.digest if self.command else None
        identities = {}
        for slot, endpoint in self.endpoints.items():
            key = None if slot in self.pool_keys else endpoint.api_key
            identities[slot] = make_identity(self.prefix, self._address_slot(slot), endpoint.base_url, key, command)
        return identities

    @cached_property
    def identity(self) -> str:
        """Return a digest that stays the same across a reload, unless one of the addresses or keys changes."""
        return make_identity(self.prefix, self.address_identities, self.pool_keys)

    @cached_property
    def endpoint_names(self) -> dict[int, str]:
        """Return, by slot, the variables that tell the endpoint from the others. A lone endpoint's name is empty."""
        names = {}
        for slot in self.endpoints:
            variables = []
            if len(self.addresses) > 1:
                number = self._address_slot(slot)
                suffix = "" if number == UNNUMBERED else f"_{number}"
                variables.append(f"{self.row.base_url_env}{suffix}")
            if slot in self.pool_keys:
                variables.append(self.pool_keys[slot].variable)
            names[slot] = " ".join(variables)
        return names

    @cached_property
    def is_set_up(self) -> bool:
        """Return whether any of the endpoints has all the settings that a call needs."""
        return self.missing_setting() is None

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
        address_slots = self._address_slots_for(model)
        return [slot for slot in self.endpoints if self._address_slot(slot) in address_slots]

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

    def _address_slot(self, slot: int) -> int:
        key = self.pool_keys.get(slot)
        return key.address_slot if key else slot

    def _address_slots_for(self, model: str) -> list[int]:
        """Return the slots of the addresses that may serve `model`. Raise `GatewayError` if there is none."""
        assigned_slot = self._find_assigned_slot(model)
        if assigned_slot is None:
            general_slots = [slot for slot in self.addresses if slot not in self.row.slots.values()]
            return general_slots or list(self.addresses)
        if assigned_slot in self.addresses:
            return [assigned_slot]
        if UNNUMBERED in self.addresses:
            return [UNNUMBERED]
        raise self._missing_address_error(assigned_slot)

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
        names = " or ".join(self._key_variables_for(slot))
        is_key_optional = self.row.key_optional and not self.row.key_pool
        if names and not key and not is_key_optional:
            problem = f"The provider '{self.prefix}' needs a key. Set {names} in the env file, and reload Hobgate."
        elif key and not (key.isascii() and key.isprintable()):
            problem = f"The key in {names} holds a character that no key has. Copy it again."
        elif key and urlsplit(endpoint.base_url).username is not None:
            problem = f"The provider '{self.prefix}' has both a login in its address and a key in {names}. Keep one."
        else:
            return None
        return GatewayError(ErrorCode.PERMISSION_DENIED, problem, status=401)

    def _key_variables_for(self, slot: int) -> list[str]:
        """Return the names of the variables that the slot's key is read from."""
        if slot in self.pool_keys:
            return [self.pool_keys[slot].variable]
        numbered_names = [f"{name}_{slot}" for name in self.row.single_key_variables if slot != UNNUMBERED]
        return [*numbered_names, *(self.row.key_pool or self.row.single_key_variables)]

    def _missing_address_error(self, slot: int | None) -> GatewayError:
        """Return an error that names the variable to set for the slot, or with no `slot` for the row's first."""
        if slot is None:
            slot = min(self.row.slots.values(), default=0)
        variable = f"{self.row.base_url_env}_{slot}" if self.row.numbered else self.row.base_url_env
        advice = f"The provider '{self.prefix}' needs an address. Set {variable} in the env file, and reload Hobgate."
        return GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.row.unavailable or advice, param="model")
