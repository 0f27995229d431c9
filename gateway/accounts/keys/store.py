"""This module stores the keys, with what each has spent and reserved. It stores a secret's hash, never the secret.

A hold is a part of a key's budget that is reserved for one call, until that call's real cost is known.
"""

import secrets
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.periods import get_today
from gateway.accounts.keys.watcher import KeyWatcher, PostgresKeyWatcher, SqliteKeyWatcher, missing_database_error
from gateway.config.suggest import did_you_mean
from gateway.storage.presence import FilePresence, PostgresPresence, Presence
from gateway.storage.sql import sqlite
from gateway.storage.sql.postgres import PostgresSession
from gateway.storage.sql.schema import Schema

if TYPE_CHECKING:
    from gateway.accounts.keys.tables import KeyTables
    from gateway.storage.sql.blocking import BlockingDatabase

SCHEMA = Schema("keys", format=2, revisions="gateway.storage.sql:migrations/keys")
MAX_KEYS = 1000
FOLLOW_SECONDS = 0.25
"""A node reads the keys from PostgreSQL this often."""
_MAX_HOLD_SECONDS = 3600
"""A hold ends after this long even if its process is not known to have died, as when its machine loses power."""


class KeyStore:
    """This class reads and writes the keys, in `keys.db` or in PostgreSQL.

    Only `read_if_changed` and `new_hold_id` may run on the event loop. The others block, and import SQLAlchemy.
    """

    def __init__(self, home: Path, url: str | None = None) -> None:
        self._home = home
        self._url = url
        self._database: BlockingDatabase | None = None
        self._pruned_on: date | None = None
        self._file: Path | None = None
        self._watcher: KeyWatcher
        self._presence: Presence
        if url is None:
            self._file = SCHEMA.file_in(home)
            self._watcher = SqliteKeyWatcher(SCHEMA, self._file)
            self._presence = FilePresence(home / "processes")
        else:
            session = PostgresSession(url)
            self._watcher = PostgresKeyWatcher(SCHEMA, session, FOLLOW_SECONDS)
            self._presence = PostgresPresence(session)

    def read_if_changed(self) -> dict[str, Key] | None:
        """Return the keys by their hashes, or None if they are as they were at the last call.

        What the keys have spent is not kept current here: `all` gives that.
        """
        return self._watcher.poll()

    def all(self) -> list[Key]:
        """Return every key, revoked or not, the oldest first."""
        if self._file and not self._file.exists():
            return []
        with self._transaction(read_only=True) as tables:
            keys = [replace(key, period_spent=tables.read_period_spent(key, get_today())) for key in tables.read_keys()]
        return sorted(keys, key=lambda key: key.created_at)

    def add(self, key: Key, secret_hash: str, *, must_be_first: bool = False) -> None:
        """Store a new key, or raise if its name is in use or there are too many keys."""
        with self._transaction() as tables:
            keys = tables.read_keys()
            if must_be_first and keys:
                message = "Another key was made first, so this request needs a key."
                raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401)
            _check_name_is_free(key, keys)
            if len(keys) >= MAX_KEYS:
                raise invalid_input(f"There are {MAX_KEYS} keys already. Remove some with `keys revoke --forget`.")
            tables.add_key(key, secret_hash)

    def update(self, name_or_id: str, change: Callable[[Key], Key]) -> Key:
        """Replace the key that has this name or id with what `change` makes of it, and return that."""
        key_ids = [key.id for key in self._find(name_or_id)]
        # The key is read again under the lock, so that no other command's change is lost.
        with self._transaction() as tables:
            keys = tables.read_keys()
            old_key = next((key for key in keys if key.id in key_ids and not key.revoked), None)
            if old_key is None:
                raise invalid_input("That key has been revoked, which cannot be undone. Create another.")
            key = change(old_key)
            _check_name_is_free(key, keys)
            tables.update_key(key)
            return replace(key, period_spent=tables.read_period_spent(key, get_today()))

    def revoke(self, name_or_id: str, *, forget: bool) -> list[Key]:
        """Revoke the keys that have this name or id, and return them. With `forget`, delete them."""
        revoked_keys = [replace(key, revoked=True) for key in self._find(name_or_id)]
        with self._transaction() as tables:
            for key in revoked_keys:
                if forget:
                    tables.delete_key(key.id)
                else:
                    tables.update_key(key)
        return revoked_keys

    def new_hold_id(self) -> str:
        """Return an id for `reserve`. It begins with this process's name, so that a dead process's holds are known."""
        return f"{self._presence.name}.{secrets.token_hex(8)}"

    def reserve(self, key: Key, hold_id: str, minimum: float, maximum: float) -> float | None:
        """Hold up to `maximum` dollars of the key's budget, and return the amount available.

        Nothing is held if that is under `minimum`. Return None if the caller must wait for other holds to end.
        """
        self._require_file()
        with self._transaction() as tables:
            self._presence.announce()
            tables.delete_ended_holds(time.time())
            unspent = (key.budget or 0) - tables.read_period_spent(key, get_today())
            if unspent < minimum:
                return unspent
            holds = tables.read_holds(key.id)
            if maximum > unspent - sum(holds.values()):
                tables.delete_holds(self._find_orphaned_holds(holds))
                holds = tables.read_holds(key.id)
            unreserved = unspent - sum(holds.values())
            if holds and maximum > unreserved:
                return None
            available = min(maximum, unreserved)
            if unreserved >= minimum:
                tables.add_hold(hold_id, key.id, available, ends_at=time.time() + _MAX_HOLD_SECONDS)
            return available

    def spend(self, costs: Mapping[tuple[str, str], float], settled_holds: Collection[str]) -> None:
        """Add the costs, given by key id and day, to what the keys have spent, and release the holds of those calls."""
        self._require_file()
        today = get_today()
        with self._transaction() as tables:
            for (key_id, day), cost in costs.items():
                tables.add_spent(key_id, day, cost)
            tables.delete_holds(settled_holds)
            if self._pruned_on != today:
                tables.delete_old_spending(today)
        self._pruned_on = today

    def _find(self, name_or_id: str) -> list[Key]:
        """Return the keys that have this name or id, or raise if there is none. Revoked keys can share a name."""
        keys = self.all()
        found = [key for key in keys if name_or_id in (key.id, key.name)]
        if not found:
            hint = did_you_mean(name_or_id, [key.name for key in keys])
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"No key has that name or id.{hint}")
        return found

    @contextmanager
    def _transaction(self, *, read_only: bool = False) -> Iterator["KeyTables"]:
        from gateway.accounts.keys.tables import KeyTables
        from gateway.storage.sql.blocking import open_database

        if self._database is None:
            self._database = open_database(self._home, self._url, SCHEMA)
        with self._database.transaction(read_only=read_only) as connection:
            yield KeyTables(connection)

    def _find_orphaned_holds(self, hold_ids: Collection[str]) -> list[str]:
        """Return the ids of the holds whose process has died."""
        # The holds of version 0.1.0 name no process, and end only with time.
        process_by_hold = {hold_id: hold_id.partition(".")[0] for hold_id in hold_ids if "." in hold_id}
        dead_processes = {process for process in set(process_by_hold.values()) if self._presence.has_died(process)}
        return [hold_id for hold_id, process in process_by_hold.items() if process in dead_processes]

    def _require_file(self) -> None:
        """Raise if the SQLite file is gone. Making it anew would leave no keys, which would let everyone in."""
        if self._file is None:
            return
        with sqlite.translate_errors(self._file):
            if not self._file.exists() or self._file.stat().st_size == 0:
                raise missing_database_error(self._file)


def _check_name_is_free(key: Key, keys: Collection[Key]) -> None:
    if any(other.name == key.name and other.id != key.id and not other.revoked for other in keys):
        raise invalid_input(f"There is a key named '{key.name}' already. Revoke it, or choose another name.")
