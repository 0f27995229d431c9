"""This module checks and applies changes to a key, for the commands and the routes alike."""

from collections.abc import Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from adapters.errors import invalid_input
from adapters.request import Json
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.periods import find_renewal, get_today

MAX_NAME_CHARACTERS = 64
MAX_REQUESTS_PER_MINUTE = 1_000_000
MAX_TOKENS_PER_MINUTE = 1_000_000_000


def check_name(name: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= MAX_NAME_CHARACTERS):
        raise invalid_input(f"A key's name has 1 to {MAX_NAME_CHARACTERS} printable characters.", "name")


def change_key(fields: Mapping[str, Any], key: Key) -> Key:
    """Return the key with these fields. A key that loses its budget loses its period too."""
    key = replace(key, **fields)
    if key.budget is not None:
        return key
    if fields.get("period"):
        raise invalid_input("A period needs a budget. Give the key a budget too.", "period")
    return replace(key, period=None)


def key_to_json(key: Key) -> Json:
    renews_at = find_renewal(key.period, get_today()) if key.period else None
    return {**msgspec.to_builtins(key), "renews_at": renews_at}
