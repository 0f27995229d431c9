"""This module says which settings can change in a running process, and names those that differ. It gives no value."""

import dataclasses
from collections.abc import Iterator, Mapping
from typing import Any

from msgspec.structs import asdict, replace

from adapters.local.settings import LocalSettings
from bridges.network.clients import network_variables
from gateway.config.privacy import parse_kinds
from gateway.config.settings import Settings

_RELOADED_FIELDS = {
    "server": ("allow_remote",),
    "cache": ("enabled", "sampled"),
    "log": ("prompts",),
    "agent": ("max_steps", "max_seconds", "max_tokens", "mcp_file"),
}
"""The other fields of these tables need a restart."""
_RELOADED_TABLES = ("providers", "profiles", "aliases")
_FIXED_VARIABLES = (
    *("HOBGATE_HOME", "HOBGATE_MODELS_DIR", "HOBGATE_API_KEY", "HOBGATE_DATABASE_URL", "HOBGATE_REDIS_URL"),
    *(f"HOBGATE_{field.upper()}" for field in LocalSettings.__struct_fields__),
    "LOCAL_MODEL_PATH",
)
"""These variables keep the values that the process started with."""
_PARTLY_RELOADED_PREFIXES = ("HF_", "OTEL_")
"""Providers follow these variables, and those of proxies and certificates. Downloads, traces and tools do not."""


def with_fixed_settings(new: Settings, initial: Settings) -> Settings:
    """Return the new settings, with the initial value of each one that needs a restart."""
    tables: dict[str, Any] = {}
    for table, fields in _RELOADED_FIELDS.items():
        reloaded = {field: getattr(getattr(new, table), field) for field in fields}
        tables[table] = replace(getattr(initial, table), **reloaded)
    if initial.server.replay:
        tables["server"] = initial.server  # The gate stays shut for as long as the replay lasts.
    variables = new.variables.with_values_of(initial.variables, _FIXED_VARIABLES)
    return dataclasses.replace(new, home=initial.home, variables=variables, **tables)


def name_restart_changes(initial: Settings, new: Settings) -> list[str]:
    """Return the names of the settings that differ, and that only a restart puts wholly in force."""
    names = []
    for table, reloaded_fields in _RELOADED_FIELDS.items():
        for field in _differing_fields(initial, new, table):
            if field not in reloaded_fields:
                names.append(f"{table}.{field}")
    network_names = network_variables({**initial.variables, **new.variables})
    for name in differing_keys(initial.variables, new.variables):
        if name in _FIXED_VARIABLES or name in network_names or name.startswith(_PARTLY_RELOADED_PREFIXES):
            names.append(name)
    return names


def name_overridden(settings: Settings) -> list[str]:
    """Return the names of the settings whose values in the files have no effect, since a flag or a variable wins."""
    names = []
    for table in (*_RELOADED_FIELDS, "privacy"):
        merged = getattr(settings, table)
        written = settings.config.table(table).fields(type(merged))
        if "hide" in written:
            written["hide"] = parse_kinds(written["hide"])
        names += [f"{table}.{field}" for field, value in written.items() if value != getattr(merged, field)]
    for path in settings.files:
        names += settings.variables.list_overridden(str(path))
    return names


def name_changes(old: Settings, new: Settings) -> list[str]:
    """Return the names of the settings and variables that differ."""
    names = []
    for table in (*_RELOADED_FIELDS, "privacy"):
        names += [f"{table}.{field}" for field in _differing_fields(old, new, table)]
    for table in _RELOADED_TABLES:
        keys = differing_keys(old.config.table(table).values, new.config.table(table).values)
        names += [f"{table}.{key}" for key in keys]
    return [*names, *differing_keys(old.variables, new.variables)]


def differing_keys(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[str]:
    """Yield the keys that were added, removed or given another value."""
    for key in sorted({*old, *new}):
        if old.get(key) != new.get(key):
            yield key


def _differing_fields(old: Settings, new: Settings, table: str) -> Iterator[str]:
    return differing_keys(asdict(getattr(old, table)), asdict(getattr(new, table)))
