"""Builds the providers from the built-in rows and the user's."""

import re
import tomllib
from collections.abc import Collection
from importlib.resources import files
from typing import Any
from urllib.parse import urlsplit

from msgspec.structs import replace

from adapters.base import Endpoint
from adapters.ollama.address import ollama_url
from gateway.config.settings import Positive, Settings
from gateway.config.tables import Table
from gateway.config.variables import Variables
from gateway.providers.locality import is_local
from gateway.providers.profiles import Profiles, profile_fields
from gateway.providers.provider import Provider
from gateway.providers.row import Row
from gateway.suggest import did_you_mean

_PREFIX = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]*")
_NOT_AN_ADDRESS = "Expected an address such as http://127.0.0.1:8000/v1."


def load_providers(settings: Settings, protocols: Collection[str]) -> dict[str, Provider]:
    """Each provider by its prefix. Raises `ConfigError` for a mistake in a row or in a variable that it reads."""
    built_in = Table(tomllib.loads(files(__package__).joinpath("rows.toml").read_text("utf-8")), "rows.toml")
    rows: dict[str, Row] = {}
    for table in (built_in, settings.config.table("providers")):
        for prefix in table.values:
            if not _PREFIX.fullmatch(prefix):
                raise table.error(prefix, "A prefix has only letters, digits, '.', '_' and '-'.")
            rows[prefix] = _read_row(table.table(prefix), rows.get(prefix), protocols)
    profiles = Profiles(settings.config.table("profiles"))
    return {prefix: _provider(prefix, row, settings.variables, profiles) for prefix, row in rows.items()}


def _read_row(table: Table, earlier: Row | None, protocols: Collection[str]) -> Row:
    row = earlier or Row()
    fields = table.fields(Row) | {"profile": row.profile | profile_fields(table.table("profile"))}
    row = replace(row, **fields)
    if row.protocol not in protocols:
        known = f"Known: {', '.join(sorted(protocols))}."
        raise table.error("protocol", f"Unknown protocol.{did_you_mean(row.protocol, protocols)} {known}")
    if not (earlier or row.base_url or row.base_url_env or row.protocol == "local"):
        raise table.error("base_url", f"A new provider needs one. {_NOT_AN_ADDRESS}")
    if row.base_url and not _is_address(row.base_url):
        raise table.error("base_url", _NOT_AN_ADDRESS)
    return row


def _provider(prefix: str, row: Row, variables: Variables, profiles: Profiles) -> Provider:
    overrides: dict[str, Any] = {}
    if row.base_url_env and row.base_url_env in variables:
        overrides["base_url"] = _address_in(row.base_url_env, variables)
    if row.timeout_env and row.timeout_env in variables:
        seconds = variables.parse(row.timeout_env, Positive)
        overrides |= {"first_token_timeout": seconds, "idle_timeout": seconds}
    row = replace(row, **overrides)
    endpoint = Endpoint(
        prefix=prefix,
        base_url=row.base_url.rstrip("/"),
        api_key=next((variables[name] for name in variables.among(*row.key_variables)), None),
        remote=not is_local(urlsplit(row.base_url).hostname or ".") if row.remote is None else row.remote,
        connect_timeout=row.connect_timeout,
        ca_bundle=row.ca_bundle,
        profile=profiles.resolver(prefix, row.profile),
        variables=variables,
    )
    return Provider(prefix, row, endpoint)


def _address_in(name: str, variables: Variables) -> str:
    try:
        url = ollama_url(variables[name]) if name == "OLLAMA_HOST" else variables[name]
    except ValueError:
        url = ""
    if not _is_address(url):
        raise variables.error(name, _NOT_AN_ADDRESS)
    return url


def _is_address(text: str) -> bool:
    try:
        url = urlsplit(text)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0 and " " not in url.netloc
    except ValueError:
        return False
