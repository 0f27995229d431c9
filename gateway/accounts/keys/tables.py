"""This module defines the tables of keys, with their queries. Import it on first use, as it loads SQLAlchemy.

A change to a table needs a revision in `gateway/storage/sql/migrations/keys`.
"""

from collections.abc import Iterable
from datetime import date

import msgspec
from msgspec.structs import replace
from sqlalchemy import (
    Column,
    Connection,
    Float,
    MetaData,
    Table,
    Text,
    bindparam,
    delete,
    func,
    insert,
    select,
    text,
    update,
)

from adapters import jsontext
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.periods import MAX_PERIOD, find_first_day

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

# Spending is kept by day, and for every key, so that a key whose period is changed keeps what it has spent in it.
spending = Table(
    "spending",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("day", Text, primary_key=True),
    Column("amount", Float, nullable=False),
)

# These statements run for every request of a key with a budget, so they are built only once.
_READ_SPENT = select(keys.c.spent).where(keys.c.id == bindparam("key_id"))
_ADD_SPENT = update(keys).where(keys.c.id == bindparam("key_id")).values(spent=keys.c.spent + bindparam("cost"))
_READ_SPENT_SINCE = select(func.sum(spending.c.amount)).where(
    spending.c.key_id == bindparam("key_id"), spending.c.day >= bindparam("first_day")
)
_ADD_TO_DAY = text(
    """INSERT INTO spending (key_id, day, amount) VALUES (:key_id, :day, :cost)
    ON CONFLICT (key_id, day) DO UPDATE SET amount = spending.amount + excluded.amount"""
)
_DELETE_OLD_DAYS = delete(spending).where(spending.c.day < bindparam("oldest_day"))
_READ_HOLDS = select(holds.c.id, holds.c.amount).where(holds.c.key_id == bindparam("key_id"))
_ADD_HOLD = insert(holds)
_DELETE_HOLD = delete(holds).where(holds.c.id == bindparam("hold_id"))
_DELETE_ENDED_HOLDS = delete(holds).where(holds.c.ends_at < bindparam("now"))


class KeyTables:
    """This class runs the queries on keys and holds, within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def read_keys(self) -> list[Key]:
        """Return every key, with what it has spent in its life."""
        rows = self._connection.execute(select(keys.c.body, keys.c.spent))
        return [replace(msgspec.json.decode(body, type=Key), spent=spent) for body, spent in rows]

    def add_key(self, key: Key, secret_hash: str) -> None:
        self._connection.execute(insert(keys).values(id=key.id, hash=secret_hash, body=jsontext.to_text(key), spent=0))

    def update_key(self, key: Key) -> None:
        body = jsontext.to_text(replace(key, spent=0, period_spent=0))
        self._connection.execute(update(keys).where(keys.c.id == key.id).values(body=body))

    def delete_key(self, key_id: str) -> None:
        self._connection.execute(delete(keys).where(keys.c.id == key_id))
        self._connection.execute(delete(spending).where(spending.c.key_id == key_id))

    def read_period_spent(self, key: Key, today: date) -> float:
        """Return the dollars that the key has spent in its current period, or in its life if it has no period."""
        if key.period is None:
            return self._connection.scalar(_READ_SPENT, {"key_id": key.id}) or 0
        first_day = find_first_day(key.period, today).isoformat()
        return self._connection.scalar(_READ_SPENT_SINCE, {"key_id": key.id, "first_day": first_day}) or 0

    def add_spent(self, key_id: str, day: str, cost: float) -> None:
        self._connection.execute(_ADD_SPENT, {"key_id": key_id, "cost": cost})
        self._connection.execute(_ADD_TO_DAY, {"key_id": key_id, "day": day, "cost": cost})

    def delete_old_spending(self, today: date) -> None:
        """Delete the days that are in no current period."""
        self._connection.execute(_DELETE_OLD_DAYS, {"oldest_day": (today - MAX_PERIOD).isoformat()})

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
