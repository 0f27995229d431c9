"""`keys.db`, which is made with the first key. It holds hashes, never a key."""

import sqlite3
from collections.abc import Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.keys.key import Key
from gateway.stores.sqlite import explained, has_schema, transaction
from gateway.suggest import did_you_mean

FORMAT = 1
MOST_KEYS = 1000
_SCHEMA = "CREATE TABLE keys (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL, spent REAL NOT NULL)"


class KeyStore:
    """All but `changed` can wait for the disk."""

    def __init__(self, home: Path) -> None:
        self._path = home / "keys.db"
        self._reader: sqlite3.Connection | None = None
        self._seen: int | None = None

    def changed(self) -> dict[str, Key] | None:
        """The keys by their hashes, or None if they are as they were at the last call."""
        with explained(self._path):
            if not self._reader:
                if not self._path.exists():
                    return {}
                self._reader = sqlite3.connect(self._path, timeout=0.5)
            if (version := self._reader.execute("PRAGMA data_version").fetchone()[0]) == self._seen:
                return None
            keys = _read(self._reader) if has_schema(self._reader, self._path, FORMAT) else {}
        self._seen = version
        return keys

    def all(self) -> list[Key]:
        if not self._path.exists():
            return []
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            return list(_read(db).values())

    def add(self, key: Key, hashed: str) -> None:
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            keys = _read(db).values()
            if any(other.name == key.name and not other.revoked for other in keys):
                raise invalid_input(f"There is a key named '{key.name}' already. Revoke it, or choose another name.")
            if len(keys) >= MOST_KEYS:
                raise invalid_input(f"There are {MOST_KEYS} keys already. Remove some with `keys revoke --forget`.")
            db.execute("INSERT INTO keys VALUES (?, ?, ?, 0)", (key.id, hashed, jsontext.to_text(key)))

    def revoke(self, name: str, *, forget: bool) -> list[Key]:
        """`name` may be an id too."""
        keys = self.all()
        if not (named := [replace(key, revoked=True) for key in keys if name in (key.id, key.name)]):
            hint = did_you_mean(name, [key.name for key in keys])
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"No key has that name or id.{hint}")
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            if forget:
                db.executemany("DELETE FROM keys WHERE id = ?", [(key.id,) for key in named])
            db.executemany("UPDATE keys SET body = ? WHERE id = ?", [(jsontext.to_text(key), key.id) for key in named])
        return named

    def spend(self, costs: Mapping[str, float]) -> None:
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            db.executemany("UPDATE keys SET spent = spent + ?2 WHERE id = ?1", costs.items())


def _read(db: sqlite3.Connection) -> dict[str, Key]:
    rows = db.execute("SELECT hash, body, spent FROM keys ORDER BY rowid").fetchall()
    return {hashed: replace(msgspec.json.decode(body, type=Key), spent=spent) for hashed, body, spent in rows}
