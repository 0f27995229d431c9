"""A key's rights. A caller is a key's id, or for anyone else the hash of whatever they sent."""

import hashlib
import secrets
from fnmatch import fnmatchcase
from typing import Literal, TypeAlias

from msgspec import Struct

KeyScope: TypeAlias = Literal["chat", "agent", "admin"]
_ID_PREFIX = "key_"


class Key(Struct, frozen=True, kw_only=True):
    id: str
    name: str
    created_at: float
    scopes: tuple[KeyScope, ...] = ("chat",)
    models: tuple[str, ...] = ()
    """Patterns. With none, every model is allowed."""
    remote: bool = False
    requests_per_minute: int | None = None
    budget: float | None = None
    spent: float = 0
    """Both in US dollars."""
    revoked: bool = False

    def has(self, scope: KeyScope) -> bool:
        return scope in self.scopes or "admin" in self.scopes

    def allows(self, *names: str) -> bool:
        """Whether any of these names for a model is allowed."""
        return not self.models or any(fnmatchcase(name, pattern) for name in names for pattern in self.models)


def new_id() -> str:
    return _ID_PREFIX + secrets.token_hex(6)


def new_secret() -> str:
    return "hg_" + secrets.token_hex(32)


def hash_secret(secret: bytes) -> str:
    """A key is 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret).hexdigest()


def get_owner(caller: str) -> str:
    """Whose data it is. Callers without a stored key are one owner, the empty one."""
    return caller if caller.startswith(_ID_PREFIX) else ""
