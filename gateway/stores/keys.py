"""Keys, with what each has spent and set aside. It holds hashes, never a key."""

import logging
import sqlite3
import threading
import time
from collections.abc import Collection, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.keys.key import Key
from gateway.stores.plain import Schema, SqliteTables, Transaction, tables_in
from gateway.suggest import did_you_mean

log = logging.getLogger(__name__)
MOST_KEYS = 1000
FOLLOW_SECONDS = 0.25
"""How often a node reads the keys from PostgreSQL."""
_HOLD_SECONDS = 3600
SCHEMA = Schema(
    "keys",
    1,
    """CREATE TABLE keys (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL, spent FLOAT NOT NULL);
    CREATE TABLE holds (id TEXT PRIMARY KEY, key_id TEXT NOT NULL, amount FLOAT NOT NULL, ends_at FLOAT NOT NULL)""",
)


class KeyStore:
    """All but `changed` can wait for the database."""

    def __init__(self, home: Path, url: str | None = None) -> None:
        self._tables = tables_in(home, url, SCHEMA)
        self._reader: sqlite3.Connection | None = None
        self._seen: object = None
        self._latest: dict[str, Key] | None = None

    def changed(self) -> dict[str, Key] | None:
        """The keys by their hashes, or None if they are as they were at the last call. Only the first call waits."""
        if isinstance(self._tables, SqliteTables):
            return self._changed_in(self._tables)
        if self._latest is None:
            self._latest = self._by_hash()
            threading.Thread(target=self._follow, name="keys", daemon=True).start()
        latest, seen = self._latest, self._seen
        self._seen = latest
        return None if latest is seen else latest

    def all(self) -> list[Key]:
        is_absent = isinstance(self._tables, SqliteTables) and not self._tables.path.exists()
        return [] if is_absent else sorted(self._by_hash().values(), key=lambda key: key.created_at)

    def add(self, key: Key, hashed: str) -> None:
        with self._tables.transaction() as db:
            keys = _read(db).values()
            if any(other.name == key.name and not other.revoked for other in keys):
                raise invalid_input(f"There is a key named '{key.name}' already. Revoke it, or choose another name.")
            if len(keys) >= MOST_KEYS:
                raise invalid_input(f"There are {MOST_KEYS} keys already. Remove some with `keys revoke --forget`.")
            db.execute("INSERT INTO keys VALUES (?1, ?2, ?3, 0)", (key.id, hashed, jsontext.to_text(key)))

    def revoke(self, name: str, *, forget: bool) -> list[Key]:
        """`name` may be an id too."""
        keys = self.all()
        if not (named := [replace(key, revoked=True) for key in keys if name in (key.id, key.name)]):
            hint = did_you_mean(name, [key.name for key in keys])
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"No key has that name or id.{hint}")
        with self._tables.transaction() as db:
            if forget:
                db.executemany("DELETE FROM keys WHERE id = ?1", [(key.id,) for key in named])
            db.executemany("UPDATE keys SET body = ?2 WHERE id = ?1", [(k.id, jsontext.to_text(k)) for k in named])
        return named

    def set_aside(self, key: Key, hold: str, least: float, most: float) -> float | None:
        """Hold `most`, or with no other hold whatever is left, if that is `least` or more.

        Gives that amount, held or not, and None if only other holds are in the way.
        """
        with self._tables.transaction() as db:
            db.execute("DELETE FROM holds WHERE ends_at < ?1", (time.time(),))  # Those of a server that has died.
            spent = sum(row[0] for row in db.execute("SELECT spent FROM keys WHERE id = ?1", (key.id,)))
            held = [row[0] for row in db.execute("SELECT amount FROM holds WHERE key_id = ?1", (key.id,))]
            free: float = (key.budget or 0) - spent - sum(held)
            if held and most > free:
                return None
            if free >= least:
                row = hold, key.id, min(most, free), time.time() + _HOLD_SECONDS
                db.execute("INSERT INTO holds VALUES (?1, ?2, ?3, ?4)", row)
            return min(most, free)

    def spend(self, costs: Mapping[str, float], settled_holds: Collection[str]) -> None:
        with self._tables.transaction() as db:
            db.executemany("UPDATE keys SET spent = spent + ?2 WHERE id = ?1", costs.items())
            db.executemany("DELETE FROM holds WHERE id = ?1", [(hold,) for hold in settled_holds])

    def _by_hash(self) -> dict[str, Key]:
        with self._tables.transaction(reading=True) as db:
            return _read(db)

    def _changed_in(self, file: SqliteTables) -> dict[str, Key] | None:
        with file.explained():
            if not self._reader:
                if not file.path.exists():
                    return {}
                self._reader = sqlite3.connect(file.path, timeout=0.5)
            if (version := self._reader.execute("PRAGMA data_version").fetchone()[0]) == self._seen:
                return None
            keys = _read(self._reader) if file.exist_in(self._reader) else {}
        self._seen = version
        return keys

    def _follow(self) -> None:
        is_failing = False
        while True:
            time.sleep(FOLLOW_SECONDS)
            try:
                self._latest, is_failing = self._by_hash(), False
            except GatewayError as error:
                if not is_failing:
                    log.warning("The keys stay as they were. %s", error)
                is_failing = True


def _read(db: Transaction) -> dict[str, Key]:
    rows = db.execute("SELECT hash, body, spent FROM keys")
    return {hashed: replace(msgspec.json.decode(body, type=Key), spent=spent) for hashed, body, spent in rows}
