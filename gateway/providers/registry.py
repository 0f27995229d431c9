"""Builds the providers from the rows that plugins bring and the user's own."""

import re
from urllib.parse import urlsplit

from msgspec.structs import replace

from adapters.base import Endpoint
from adapters.ollama.address import ollama_url
from bridges.network.locality import is_local
from gateway.config.settings import Positive, Settings
from gateway.config.variables import Variables
from gateway.providers.local_server import LocalServer
from gateway.providers.plugins import NOT_A_PREFIX, PREFIX, Plugins
from gateway.providers.profiles import Profiles
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.row import NOT_AN_ADDRESS, ProviderRow, is_address, read_row

_PROTOCOLS_OF_LOCAL_SERVERS = ("openai", "responses", "anthropic", "ollama")


def load_providers(settings: Settings, plugins: Plugins) -> dict[str, Provider]:
    """Each provider by its prefix. Raises `ConfigError` for a mistake in a row or in a variable that it reads."""
    rows = dict(plugins.rows)
    synonyms = {name: prefix for prefix, row in rows.items() for name in row.also}
    table = settings.config.table("providers")
    for name in table.values:
        if not PREFIX.fullmatch(name):
            raise table.error(name, NOT_A_PREFIX)
        prefix = name if name in rows else synonyms.get(name, name)
        if prefix not in plugins.broken_prefixes:
            rows[prefix] = read_row(table.table(name), rows.get(prefix), plugins.protocols)
    profiles = Profiles(settings.config.table("profiles"), plugins.protocols)
    return {prefix: _provider(prefix, row, settings.variables, profiles) for prefix, row in rows.items()}


def _provider(prefix: str, row: ProviderRow, variables: Variables, profiles: Profiles) -> Provider:
    if row.timeout_env and row.timeout_env in variables:
        seconds = variables.parse(row.timeout_env, Positive)
        row = replace(row, first_token_timeout=seconds, idle_timeout=seconds)
    addresses = _addresses(row, variables)
    hosts = [urlsplit(address).hostname for address in addresses.values()]
    remote = not all(host and is_local(host) for host in hosts) if row.remote is None else row.remote
    profile = profiles.resolver(prefix, row.protocol, row.profile)
    endpoints = {
        slot: Endpoint(
            prefix=prefix,
            base_url=address.rstrip("/"),
            api_key=_key(row, slot, variables),
            api_version=variables.get(row.api_version_env or ""),
            remote=remote,
            connect_timeout=row.connect_timeout,
            ca_bundle=row.ca_bundle,
            profile=profile,
            variables=variables,
        )
        for slot, address in addresses.items()
    }
    return Provider(prefix, row, endpoints, remote, profile, {} if remote else _local_servers(row, endpoints))


def _local_servers(row: ProviderRow, endpoints: dict[int, Endpoint]) -> dict[int, LocalServer]:
    if row.server == "other" or row.protocol not in _PROTOCOLS_OF_LOCAL_SERVERS:
        return {}
    kind = row.server
    if kind is None and row.protocol == "ollama":
        kind = "ollama"
    return {slot: LocalServer(endpoint, kind) for slot, endpoint in endpoints.items()}


def _addresses(row: ProviderRow, variables: Variables) -> dict[int, str]:
    """By slot. The address is empty for a protocol that finds its own way."""
    pattern = re.compile(str(row.base_url_env) + ("(?:_([0-9]{1,4}))?" if row.numbered else "()"))
    matches = [pattern.fullmatch(name) for name in variables] if row.base_url_env else []
    names = {int(match[1]) if match[1] else UNNUMBERED: match[0] for match in matches if match}
    if names:
        return {slot: _address_in(names[slot], variables) for slot in sorted(names, key=_numbered_first)}
    return {} if not row.base_url and (row.base_url_env or row.unavailable) else {UNNUMBERED: row.base_url}


def _numbered_first(slot: int) -> tuple[bool, int]:
    return slot == UNNUMBERED, slot


def _key(row: ProviderRow, slot: int, variables: Variables) -> str | None:
    """The slot's own key, else the one that has no number."""
    own = variables.find_synonyms(*(f"{name}_{slot}" for name in row.key_variables))
    return next((variables[name] for name in own or variables.find_synonyms(*row.key_variables)), None)


def _address_in(name: str, variables: Variables) -> str:
    try:
        url = ollama_url(variables[name]) if name == "OLLAMA_HOST" else variables[name]
    except ValueError:
        url = ""
    if not is_address(url):
        raise variables.error(name, NOT_AN_ADDRESS)
    return url
