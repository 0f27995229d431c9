"""This module defines the tables of usage, and every query on them. Import it on first use, as it loads SQLAlchemy.

A change to a table needs a revision in `gateway/storage/sql/migrations/usage`.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import astuple
from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Float,
    Identity,
    Integer,
    MetaData,
    Table,
    Text,
    bindparam,
    delete,
    func,
    or_,
    select,
    text,
)

from gateway.accounts.usage.rows import TAG_MARK, Group, RequestRow, UsageFilter, tag_prefix
from gateway.storage.sql.blocking import insert_rows

metadata = MetaData()

sums = Table(
    "sums",
    metadata,
    Column("day", Text, primary_key=True),
    Column("model", Text, primary_key=True),
    Column("key_id", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    Column("figure", Text, primary_key=True),
    Column("amount", Float, nullable=False),
    Column("user", Text, primary_key=True),
)

requests = Table(
    "requests",
    metadata,
    # SQLite numbers the rows itself only if the primary key has the type INTEGER.
    Column("number", BigInteger().with_variant(Integer, "sqlite"), Identity(), primary_key=True),
    Column("id", Text),
    Column("time", Float),
    Column("key_id", Text),
    Column("key", Text),
    Column("kind", Text),
    Column("model", Text),
    Column("answered_by", Text),
    Column("code", Text),
    Column("cache", Text),
    Column("seconds", Float),
    Column("first_token_seconds", Float),
    Column("prompt_tokens", BigInteger),
    Column("completion_tokens", BigInteger),
    Column("cost", Float),
    Column("sent_to", Text),
    Column("prompt", Text),
    Column("reply", Text),
    Column("hidden", Text),
    Column("user", Text),
    Column("cached_tokens", BigInteger),
    Column("cache_write_tokens", BigInteger),
    Column("attempts", Text),
    Column("error", Text),
    Column("dropped", Text),
    Column("tokens_estimated", Integer),
)

# These statements run for every batch, so they are built only once.
_DELETE_OLD_SUMS = delete(sums).where(sums.c.day < bindparam("oldest_day"))
_NEWEST_NUMBER = select(func.max(requests.c.number)).scalar_subquery()
_DELETE_OLD_REQUESTS = delete(requests).where(requests.c.number <= _NEWEST_NUMBER - bindparam("count"))
_ADD_TO_SUM = text(
    """INSERT INTO sums (day, model, key_id, key, "user", figure, amount)
    VALUES (:day, :model, :key_id, :key, :user, :figure, :amount)
    ON CONFLICT (day, model, key_id, key, figure, "user") DO UPDATE SET amount = sums.amount + excluded.amount"""
)


class UsageTables:
    """This class runs the queries on usage, within one transaction."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def add_to_sums(self, figures_by_group: Mapping[tuple[str, ...], Mapping[str, float]]) -> None:
        """Add each figure to the stored sum of its group, which is given as the fields of a `Group`."""
        rows = []
        for group, figures in figures_by_group.items():
            group_columns = Group(*group)._asdict()
            for figure, amount in figures.items():
                rows.append(group_columns | {"figure": figure, "amount": amount})
        if rows:
            self._connection.execute(_ADD_TO_SUM, rows)

    def delete_sums_before(self, day: str) -> None:
        self._connection.execute(_DELETE_OLD_SUMS, {"oldest_day": day})

    def read_sums(self, by: Sequence[str], only: UsageFilter) -> Iterable[tuple[tuple[str, ...], str, float]]:
        """Yield the sum of each figure for each distinct value of the `by` columns, as those values, name and sum."""
        columns = [*(sums.c[name] for name in by), sums.c.figure]
        query = select(*columns, func.sum(sums.c.amount)).group_by(*columns).order_by(*columns)
        query = query.where(sums.c.day.between(only.since, only.until))
        if only.model is not None:
            query = query.where(sums.c.model == only.model)
        if only.key is not None:
            query = query.where(_belongs_to_key(sums, only.key))
        if only.user is not None:
            query = query.where(sums.c.user == only.user)
        prefix = tag_prefix(only.tag) if only.tag else ""
        if prefix:
            # LIKE is not used, since SQLite's ignores case.
            query = query.where(func.substr(sums.c.figure, 1, len(prefix)) == prefix)
        else:
            query = query.where(~sums.c.figure.startswith(TAG_MARK))
        for *labels, figure, amount in self._connection.execute(query):
            yield tuple(labels), figure.removeprefix(prefix), amount

    def add_requests(self, rows: Sequence[RequestRow]) -> None:
        """Log the requests. A column that is null in all of them is left out, since sqlite3 is slow to bind None."""
        if not rows:
            return
        values_by_column = zip(RequestRow.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True)
        nulls = (None,) * len(rows)
        used_columns = {name: values for name, values in values_by_column if values != nulls}
        insert_rows(self._connection, requests, list(used_columns), list(zip(*used_columns.values(), strict=True)))

    def keep_newest_requests(self, count: int) -> None:
        """Delete all but the newest `count` requests."""
        self._connection.execute(_DELETE_OLD_REQUESTS, {"count": count})

    def read_requests(self, limit: int, request_id: str | None, key: str | None) -> list[RequestRow]:
        """Return the requests that pass the filters, the newest first."""
        columns: list[Column[Any]] = [requests.c[name] for name in RequestRow.__struct_fields__]
        query = select(*columns).order_by(requests.c.number.desc()).limit(limit)
        if request_id is not None:
            query = query.where(requests.c.id == request_id)
        if key is not None:
            query = query.where(_belongs_to_key(requests, key))
        return [RequestRow(*row) for row in self._connection.execute(query)]


def _belongs_to_key(table: Table, name_or_id: str) -> ColumnElement[bool]:
    return or_(table.c["key"] == name_or_id, table.c.key_id == name_or_id)
