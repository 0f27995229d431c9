"""This module defines the tables of keys and holds, and their queries. Import it on first use, as it loads SQLAlchemy.

A change to a table needs a revision in `gateway/storage/sql/migrations/keys`.
"""

from collections.abc import Iterable

import msgspec
from msgspec.structs import replace
from sqlalchemy import Column, Connection, Float, MetaData, Table, Text, bindparam, delete, insert, select, update

from adapters import jsontext
from gateway.accounts.keys.key import Key

metadata = MetaData()

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("hash", Text, nullable=False, unique=True),
    Column("body", Text, nullable=False),  # This is the `Key` as JSON.
    Column("spent", Float, nullable=False),
)

holds = Table(
    "holds",
    metadata,
    Column("id", Text, primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("amount", Float, nullable=False),
    Column("ends_at", Float, nullable=False),
)

# These statements run for every request of a key with a budget, so they are built only once.
_READ_SPENT = select(keys.c.spent).where(keys.c.id == bindparam("key_id"))
_ADD_SPENT = update(keys).where(keys.c.id == bindparam("key_id")).values(spent=keys.c.spent + bindparam("cost"))
_READ_HOLDS = select(holds.c.id, holds.c.amount).where(holds.c.key_id == bindparam("key_id"))
_ADD_HOLD = insert(holds)
_DELETE_HOLD = delete(holds).where(holds.c.id == bindparam("hold_id"))
_DELETE_ENDED_HOLDS = delete(holds).where(holds.c.ends_at < bindparam("now"))


class KeyTables:
    """This class runs the queries on keys and holds, within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read_keys(self) -> list[Key]:
        """Return every key, with what it has spent so far."""
        rows = self._connection.execute(select(keys.c.body, keys.c.spent))
        return [replace(msgspec.json.decode(body, type=Key), spent=spent) for body, spent in rows]

    def add_key(self, key: Key, secret_hash: str) -> None:
        self._connection.execute(insert(keys).values(id=key.id, hash=secret_hash, body=jsontext.to_text(key), spent=0))

    def update_key(self, key: Key) -> None:
        self._connection.execute(update(keys).where(keys.c.id == key.id).values(body=jsontext.to_text(key)))

    def delete_key(self, key_id: str) -> None:
        self._connection.execute(delete(keys).where(keys.c.id == key_id))

    def read_spent(self, key_id: str) -> float:
        """Return the dollars that the key has spent, or 0 if the key is gone."""
        return self._connection.scalar(_READ_SPENT, {"key_id": key_id}) or 0

    def add_spent(self, key_id: str, cost: float) -> None:
        self._connection.execute(_ADD_SPENT, {"key_id": key_id, "cost": cost})

    def read_holds(self, key_id: str) -> dict[str, float]:
        """Return the dollars of each of the key's holds, by the hold's id."""
        rows = self._connection.execute(_READ_HOLDS, {"key_id": key_id})
        return {row.id: row.amount for row in rows}

    def add_hold(self, hold_id: str, key_id: str, amount: float, ends_at: float) -> None:
        self._connection.execute(_ADD_HOLD, {"id": hold_id, "key_id": key_id, "amount": amount, "ends_at": ends_at})

    def delete_holds(self, hold_ids: Iterable[str]) -> None:
        rows = [{"hold_id": hold_id} for hold_id in hold_ids]
        if rows:
            self._connection.execute(_DELETE_HOLD, rows)

    def delete_ended_holds(self, now: float) -> None:
        self._connection.execute(_DELETE_ENDED_HOLDS, {"now": now})
