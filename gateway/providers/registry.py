"""This module builds the providers from the plugins' rows, the user's rows and the variables that the rows name."""

import dataclasses
import itertools
import re
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from msgspec.structs import replace

from adapters.base import Endpoint
from adapters.ollama.address import ollama_url
from bridges.network.locality import is_local
from gateway.config.settings import Positive, Settings
from gateway.config.tables import Table
from gateway.config.variables import Variables
from gateway.providers.local_server import LocalServer
from gateway.providers.plugins import INVALID_PREFIX_MESSAGE, PREFIX_PATTERN, Plugins
from gateway.providers.profiles import Profiles
from gateway.providers.provider import FIRST_POOL_SLOT, UNNUMBERED, PoolKey, Provider, make_identity
from gateway.providers.row import (
    INVALID_ADDRESS_MESSAGE,
    ProviderRow,
    has_loopback_address,
    inherit_quirks,
    is_address,
    read_row,
    with_any_port,
)
from gateway.providers.server_command import ServerCommand

_PROTOCOLS_OF_LOCAL_SERVERS = ("openai", "responses", "anthropic", "ollama")
_KEYS_THAT_DEFINE_A_PROVIDER = ("protocol", "base_url", "base_url_env", "unavailable")
"""A table with none of these is valid only as a change to a row that exists."""


def load_providers(settings: Settings, plugins: Plugins) -> dict[str, Provider]:
    """Return each provider by its prefix. Raise `ConfigError` for a mistake in a row or in a variable that it reads."""
    rows = _merge_rows(settings, plugins)
    profiles = Profiles(settings.config.table("profiles"), plugins.protocols)
    providers = {}
    for prefix, row in rows.items():
        plugin_row = plugins.rows.get(row.like or prefix)
        providers[prefix] = _build_provider(prefix, row, plugin_row, settings, profiles)
    return providers


def at_address(provider: Provider, base_url: str) -> Provider:
    """Return a copy of a provider with a `command`, for its server that now runs at `base_url`."""
    endpoints = {UNNUMBERED: dataclasses.replace(provider.endpoints[UNNUMBERED], base_url=base_url.rstrip("/"))}
    servers = {} if provider.remote else _build_local_servers(provider.row, endpoints)
    return dataclasses.replace(provider, endpoints=endpoints, servers=servers)


def _merge_rows(settings: Settings, plugins: Plugins) -> dict[str, ProviderRow]:
    """Return the plugins' rows, changed and added to by the `[providers]` of the configuration file."""
    table = settings.config.table("providers")
    rows = {prefix: row for prefix, row in plugins.rows.items() if not _is_replaced(prefix, row, table)}
    prefix_by_synonym = {}
    for prefix, row in rows.items():
        for synonym in row.also:
            prefix_by_synonym[synonym] = prefix
    for name in table.values:
        if not PREFIX_PATTERN.fullmatch(name):
            raise table.error(name, INVALID_PREFIX_MESSAGE)
        prefix = name if name in rows else prefix_by_synonym.get(name, name)
        if prefix not in plugins.broken_prefixes:
            row = read_row(table.table(name), rows.get(prefix), plugins.protocols)
            rows[prefix] = inherit_quirks(row, table.table(name), plugins.rows)
    return rows


def _is_replaced(prefix: str, row: ProviderRow, providers: Table) -> bool:
    """Return whether a replaceable row gives way, because the user has a provider of their own under its prefix."""
    if not row.replaceable:
        return False
    if prefix in providers.values:
        values = providers.table(prefix).values
        return values.get("like") != prefix and any(key in values for key in _KEYS_THAT_DEFINE_A_PROVIDER)
    return any(prefix in _read_synonyms(providers.table(name)) for name in providers.values)


def _read_synonyms(table: Table) -> tuple[str, ...]:
    synonyms: tuple[str, ...] = table.get("also", tuple[str, ...]) if "also" in table.values else ()
    return synonyms


def _build_provider(
    prefix: str, row: ProviderRow, plugin_row: ProviderRow | None, settings: Settings, profiles: Profiles
) -> Provider:
    variables = settings.variables
    if row.timeout_env and row.timeout_env in variables:
        seconds = variables.parse(row.timeout_env, Positive)
        row = replace(row, first_token_timeout=seconds, idle_timeout=seconds)
    addresses = _read_addresses(row, variables)
    remote = row.remote
    if remote is None and row.command:
        remote = not has_loopback_address(row)
    if remote is None:
        remote = not all(_is_local_address(address) for address in addresses.values())
    resolve_profile = profiles.make_resolver(prefix, row.protocol, row.profile, row.like)
    endpoints = {}
    for slot, address in addresses.items():
        endpoints[slot] = Endpoint(
            prefix=prefix,
            base_url=address.rstrip("/"),
            api_key=_read_key(row, slot, variables),
            api_version=variables.get(row.api_version_env or ""),
            remote=remote,
            connect_timeout=row.connect_timeout,
            ca_bundle=row.ca_bundle,
            profile=resolve_profile,
            variables=variables,
        )
    endpoints, pool_keys = _add_pool_keys(row, endpoints, variables)
    command = None
    servers = {}
    if row.command:
        command = ServerCommand(prefix, row, variables, _get_config_folder(settings))
    elif not remote:
        servers = _build_local_servers(row, endpoints)
    configured_context = partial(profiles.configured_context, prefix, _get_users_row_context(row, plugin_row))
    return Provider(prefix, row, endpoints, remote, resolve_profile, servers, configured_context, command, pool_keys)


def _add_pool_keys(
    row: ProviderRow, addresses: dict[int, Endpoint], variables: Variables
) -> tuple[dict[int, Endpoint], dict[int, PoolKey]]:
    """Return an endpoint for each of the pool's keys at each address that has no key of its own, and those keys."""
    set_variables = [name for name in row.key_pool if name in variables]
    endpoints = {}
    pool_keys = {}
    further_slots = itertools.count(FIRST_POOL_SLOT)
    for address_slot, endpoint in addresses.items():
        endpoints[address_slot] = endpoint
        if endpoint.api_key:
            continue
        for name in set_variables:
            slot = address_slot if name == set_variables[0] else next(further_slots)
            endpoints[slot] = dataclasses.replace(endpoint, api_key=variables[name])
            identity = make_identity(endpoint.prefix, endpoint.base_url, variables[name])
            pool_keys[slot] = PoolKey(name, address_slot, identity)
    return endpoints, pool_keys


def _get_config_folder(settings: Settings) -> Path:
    """Return the folder of the configuration file, or the home folder if nothing is configured."""
    return Path(settings.config.source).parent if settings.config.values else settings.home


def _get_users_row_context(row: ProviderRow, plugin_row: ProviderRow | None) -> int | None:
    """Return the row's `context_tokens` if the user set it. A built-in row's is only a budget for Hobgate's agent."""
    context_tokens: int | None = row.profile.get("context_tokens")
    if plugin_row and plugin_row.profile.get("context_tokens") == context_tokens:
        return None
    return context_tokens


def _is_local_address(address: str) -> bool:
    host = urlsplit(address).hostname
    if not host:
        return False
    return is_local(host)


def _build_local_servers(row: ProviderRow, endpoints: dict[int, Endpoint]) -> dict[int, LocalServer]:
    """Return, by slot, the servers of a local provider that are to be asked whether they pass prompts on."""
    if row.server == "other" or row.protocol not in _PROTOCOLS_OF_LOCAL_SERVERS:
        return {}
    kind = row.server
    if kind is None and row.protocol == "ollama":
        kind = "ollama"
    return {slot: LocalServer(endpoint, kind) for slot, endpoint in endpoints.items()}


def _read_addresses(row: ProviderRow, variables: Variables) -> dict[int, str]:
    """Return the provider's addresses by slot, with the numbered slots first, or none if it is not set up.

    A protocol that needs no address, such as that of the embedded models, gets one slot with an empty address.
    """
    variable_by_slot = _find_address_variables(row, variables)
    if variable_by_slot:
        slots = sorted(variable_by_slot, key=lambda slot: (slot == UNNUMBERED, slot))
        return {slot: _read_address(variable_by_slot[slot], variables) for slot in slots}
    if not row.base_url and (row.base_url_env or row.unavailable):
        return {}
    return {UNNUMBERED: with_any_port(row.base_url)}


def _find_address_variables(row: ProviderRow, variables: Variables) -> dict[int, str]:
    """Return, by slot, the names of the variables that give the provider an address, such as NAME or NAME_0."""
    if not row.base_url_env:
        return {}
    variable_by_slot = {}
    if row.base_url_env in variables:
        variable_by_slot[UNNUMBERED] = row.base_url_env
    if row.numbered:
        numbered_name = re.compile(row.base_url_env + "_(?P<slot>[0-9]{1,4})")
        for name in variables:
            match = numbered_name.fullmatch(name)
            if match:
                variable_by_slot[int(match["slot"])] = name
    return variable_by_slot


def _read_address(name: str, variables: Variables) -> str:
    """Return the address in a variable, or raise `ConfigError`. OLLAMA_HOST is read by Ollama's own, looser rules."""
    url = variables[name]
    if name == "OLLAMA_HOST":
        try:
            url = ollama_url(url)
        except ValueError:
            raise variables.error(name, INVALID_ADDRESS_MESSAGE) from None
    if not is_address(url):
        raise variables.error(name, INVALID_ADDRESS_MESSAGE)
    return url


def _read_key(row: ProviderRow, slot: int, variables: Variables) -> str | None:
    """Return the slot's own key, or else the key whose variable has no number, unless a pool takes its place."""
    names = variables.find_synonyms(*(f"{name}_{slot}" for name in row.single_key_variables))
    if not names and not row.key_pool:
        names = variables.find_synonyms(*row.single_key_variables)
    return variables[names[0]] if names else None
