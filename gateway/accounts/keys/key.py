"""This module defines a client's key and its rights.

Throughout the gateway, a `caller` is the id of a stored key, or for any other client the hash of the secret it sent.

A key is stored as JSON, so a new field needs a default but no column.
"""

import hashlib
import secrets
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from msgspec import Struct

from adapters.errors import GatewayError
from gateway.accounts.keys.periods import Period

KeyScope: TypeAlias = Literal["chat", "agent", "admin"]
_ID_PREFIX = "key_"
_ID_BYTES = 6
_SECRET_PREFIX = "hg_"
_SECRET_BYTES = 32


class OverLimit(GatewayError):
    """This error refuses a request because of its key's limit on requests or tokens a minute."""


class Key(Struct, frozen=True, kw_only=True):
    """A key says what one client may do. It does not hold the client's secret."""

    id: str
    name: str
    created_at: float
    scopes: tuple[KeyScope, ...] = ("chat",)
    models: tuple[str, ...] = ()
    """These glob patterns name the models that the key may use. If there are none, it may use every model."""
    remote: bool = False
    """This says whether the key may use the remote models that the gate allows."""
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    budget: float | None = None
    """The key may spend this many US dollars in each period, or in its whole life if it has no period."""
    period: Period | None = None
    expires_at: float | None = None
    """The key stops working at this Unix time."""
    spent: float = 0
    """The key has spent this many US dollars in its whole life."""
    period_spent: float = 0
    """This part of `spent` counts against the budget now. It is all of it if the key has no period."""
    revoked: bool = False

    def has(self, scope: KeyScope) -> bool:
        """Return whether the key has this scope. The scope `admin` includes the others."""
        return scope in self.scopes or "admin" in self.scopes

    def allows(self, *names: str) -> bool:
        """Return whether the key may use a model that goes by any of these names."""
        if not self.models:
            return True
        return any(fnmatchcase(name, pattern) for name in names for pattern in self.models)


def describe_budget(key: Key) -> str:
    """Return the budget of a key that has one, such as `$12.5 a week`. The sum is never given with an exponent."""
    dollars = f"${key.budget:.8f}".rstrip("0").removesuffix(".")
    return f"{dollars} a {key.period}" if key.period else dollars


def new_id() -> str:
    return _ID_PREFIX + secrets.token_hex(_ID_BYTES)


def new_secret() -> str:
    return _SECRET_PREFIX + secrets.token_hex(_SECRET_BYTES)


def hash_secret(secret: bytes) -> str:
    """Return the hash that is stored for a secret. It has 256 random bits, so a slow or salted hash adds nothing."""
    return hashlib.sha256(secret).hexdigest()


def get_owner(caller: str) -> str:
    """Return the owner of the caller's data: its key's id, or "" for all callers that have no stored key."""
    return caller if caller.startswith(_ID_PREFIX) else ""
