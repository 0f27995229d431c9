"""Keys, with what each has spent and set aside. It holds hashes, never a key."""

import logging
import secrets
import sqlite3
import threading
import time
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.accounts.keys.key import Key
from gateway.config.suggest import did_you_mean
from gateway.storage.presence import FilePresence, PostgresPresence, Presence
from gateway.storage.sql.plain import Schema, SqliteTables, Tables, Transaction

log = logging.getLogger(__name__)
MOST_KEYS = 1000
FOLLOW_SECONDS = 0.25
"""How often a node reads the keys from PostgreSQL."""
_MAX_HOLD_SECONDS = 3600
"""A hold ends after this long even if its process is not known to have died, as when its machine loses power."""
_MAX_CLOCK_TICK_SECONDS = 0.05
"""Two changes of a file that are closer together than this can have the same timestamp."""
_MAX_UNREAD_SECONDS = 1
"""The file is read this often whatever its timestamp says, since some file systems keep only whole seconds."""
SCHEMA = Schema(
    "keys",
    1,
    """CREATE TABLE keys (id TEXT PRIMARY KEY, hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL, spent FLOAT NOT NULL);
    CREATE TABLE holds (id TEXT PRIMARY KEY, key_id TEXT NOT NULL, amount FLOAT NOT NULL, ends_at FLOAT NOT NULL)""",
)


class KeyStore:
    """All but `changed` can wait for the database."""

    def __init__(self, home: Path, url: str | None = None) -> None:
        self._tables, self._presence = _open(home, url)
        self._rows: list[tuple[str, str]] | None = None
        self._read_at = float("-inf")
        self._seen: object = None
        self._latest: dict[str, Key] | None = None

    def changed(self) -> dict[str, Key] | None:
        """The keys by their hashes, or None if they are as they were at the last call.

        Only the first call waits. What the keys have spent is not kept current here: `all` gives that.
        """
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

    def new_hold_id(self) -> str:
        """Return an id for `reserve`. It begins with this process's name, so that a dead process's holds are known."""
        return f"{self._presence.name}.{secrets.token_hex(8)}"

    def reserve(self, key: Key, hold_id: str, minimum: float, maximum: float) -> float | None:
        """Hold up to `maximum` dollars of the key's budget, and return the amount available.

        Nothing is held if that is under `minimum`. Return None if the caller must wait for other holds to end.
        """
        self._check_present()
        with self._tables.transaction() as db:
            self._presence.announce()
            db.execute("DELETE FROM holds WHERE ends_at < ?1", (time.time(),))
            spent = sum(row[0] for row in db.execute("SELECT spent FROM keys WHERE id = ?1", (key.id,)))
            unspent: float = (key.budget or 0) - spent
            holds: dict[str, float] = dict(list(db.execute("SELECT id, amount FROM holds WHERE key_id = ?1", [key.id])))
            if maximum > unspent - sum(holds.values()):
                holds = self._free_holds_of_the_dead(db, holds)
            free = unspent - sum(holds.values())
            if holds and maximum > free:
                return None
            if free >= minimum:
                row = hold_id, key.id, min(maximum, free), time.time() + _MAX_HOLD_SECONDS
                db.execute("INSERT INTO holds VALUES (?1, ?2, ?3, ?4)", row)
            return min(maximum, free)

    def spend(self, costs: Mapping[str, float], settled_holds: Collection[str]) -> None:
        self._check_present()
        with self._tables.transaction() as db:
            db.executemany("UPDATE keys SET spent = spent + ?2 WHERE id = ?1", costs.items())
            db.executemany("DELETE FROM holds WHERE id = ?1", [(hold,) for hold in settled_holds])

    def _by_hash(self) -> dict[str, Key]:
        with self._tables.transaction(reading=True) as db:
            return _read(db)

    def _free_holds_of_the_dead(self, db: Transaction, holds: dict[str, float]) -> dict[str, float]:
        """Delete those of `holds` whose process has died, and return the others."""
        # The holds of version 0.1.0 name no process, and end only with time.
        owners = {hold_id: hold_id.partition(".")[0] for hold_id in holds if "." in hold_id}
        dead = {name for name in set(owners.values()) if self._presence.has_died(db, name)}
        freed = {hold_id for hold_id, name in owners.items() if name in dead}
        db.executemany("DELETE FROM holds WHERE id = ?1", [(hold_id,) for hold_id in freed])
        return {hold_id: amount for hold_id, amount in holds.items() if hold_id not in freed}

    def _check_present(self) -> None:
        """Raise if the file is gone. Making it anew would leave no keys, which would let everyone in."""
        if isinstance(self._tables, SqliteTables):
            with self._tables.translate_errors():
                if not self._tables.path.exists() or self._tables.path.stat().st_size == 0:
                    raise _missing(self._tables.path)

    def _changed_in(self, file: SqliteTables) -> dict[str, Key] | None:
        with file.translate_errors():
            stamp = _stamp_of(file.path)
            if stamp is not None and stamp == self._seen and time.monotonic() - self._read_at < _MAX_UNREAD_SECONDS:
                return None
            rows = _rows_in(file)
        if rows is None and self._rows:
            raise _missing(file.path)
        rows = rows or []
        keys = None
        if rows != self._rows:
            keys = {hashed: msgspec.json.decode(body, type=Key) for hashed, body in rows}
        self._rows = rows
        self._seen = stamp
        self._read_at = time.monotonic()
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


def _open(home: Path, url: str | None) -> tuple[Tables, Presence]:
    if url is None:
        return SqliteTables(home, SCHEMA), FilePresence(home / "processes")
    from gateway.storage.sql.postgres import PostgresTables

    tables = PostgresTables(url, SCHEMA)
    return tables, PostgresPresence(tables)


def _stamp_of(database: Path) -> list[tuple[int, int, int]] | None:
    """Return a value that changes whenever the database does, or None if it changed too recently to tell."""
    stamp = []
    for file in (database, Path(f"{database}-wal")):
        try:
            status = file.stat()
        except FileNotFoundError:
            continue
        if abs(time.time() - status.st_mtime) < _MAX_CLOCK_TICK_SECONDS:
            return None
        stamp.append((status.st_ino, status.st_size, status.st_mtime_ns))
    return stamp


def _rows_in(file: SqliteTables) -> list[tuple[str, str]] | None:
    """Return each key's hash and body, or None if there is no such table."""
    if not file.path.exists():
        return None
    with closing(sqlite3.connect(file.path, timeout=0.5)) as db:
        return db.execute("SELECT hash, body FROM keys").fetchall() if file.exist_in(db) else None


def _missing(database: Path) -> GatewayError:
    message = f"The database {database} is missing or empty. Put it back, or restart Hobgate to do without keys."
    return GatewayError(ErrorCode.INTERNAL_ERROR, message)


def _read(db: Transaction) -> dict[str, Key]:
    rows = db.execute("SELECT hash, body, spent FROM keys")
    return {hashed: replace(msgspec.json.decode(body, type=Key), spent=spent) for hashed, body, spent in rows}
