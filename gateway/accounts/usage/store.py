"""Daily sums, and the last requests. Every method blocks."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from adapters.request import Json
from gateway.storage.sql.plain import Schema, insert_all, tables_in

_KEPT = datetime.timedelta(days=731)
COUNTS = (
    "requests",
    "errors",
    "prompt_tokens",
    "completion_tokens",
    "unpriced",
    "cache_hits",
    "saved_tokens",
    "left_machine",
)
AMOUNTS = ("cost", "saved")
SENT_TO = "to:"
"""Begins the name of the figure that counts requests to one remote provider."""


class Group(NamedTuple):
    day: str
    model: str
    key_id: str
    key: str


class RequestRow(NamedTuple):
    id: str
    time: float
    key_id: str
    key: str
    kind: str
    model: str
    answered_by: str | None
    code: str
    cache: str | None
    seconds: float
    first_token_seconds: float | None
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None
    sent_to: str
    prompt: str | None
    reply: str | None


SCHEMA = Schema(
    "usage",
    1,
    """CREATE TABLE sums (
        day TEXT, model TEXT, key_id TEXT, key TEXT, figure TEXT, amount FLOAT NOT NULL,
        PRIMARY KEY (day, model, key_id, key, figure)
    );
    CREATE TABLE requests (
        number SERIAL, id TEXT, time FLOAT, key_id TEXT, key TEXT, kind TEXT, model TEXT, answered_by TEXT, code TEXT,
        cache TEXT, seconds FLOAT, first_token_seconds FLOAT, prompt_tokens BIGINT, completion_tokens BIGINT,
        cost FLOAT, sent_to TEXT, prompt TEXT, reply TEXT
    )""",
)
_ADD = """INSERT INTO sums VALUES (?1, ?2, ?3, ?4, ?5, ?6)
ON CONFLICT (day, model, key_id, key, figure) DO UPDATE SET amount = sums.amount + excluded.amount"""
_COLUMNS = ", ".join(RequestRow._fields)


class UsageStore:
    def __init__(self, home: Path, url: str | None, most_requests: int) -> None:
        self._tables = tables_in(home, url, SCHEMA)
        self._most = most_requests

    def add(self, sums: Mapping[tuple[str, ...], Mapping[str, float]], requests: Iterable[RequestRow]) -> None:
        """`sums` is by the fields of `Group`."""
        with self._tables.transaction() as db:
            db.executemany(_ADD, [(*group, *figure) for group, figures in sums.items() for figure in figures.items()])
            db.execute("DELETE FROM sums WHERE day < ?1", (str(datetime.datetime.now(datetime.UTC).date() - _KEPT),))
            insert_all(db, f"INSERT INTO requests ({_COLUMNS})", list(requests))
            db.execute("DELETE FROM requests WHERE number <= (SELECT max(number) FROM requests) - ?1", (self._most,))

    def report(self, by: Sequence[str], since: str, until: str, model: str | None, key: str | None) -> Json:
        """`key` is a name or an id."""
        query = """SELECT * FROM sums WHERE day BETWEEN ?1 AND ?2
        AND model = coalesce(?3, model) AND coalesce(?4, key) IN (key, key_id) ORDER BY day, model, key"""
        groups: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        totals = Counter[str]()
        with self._tables.transaction(reading=True) as db:
            for *group, figure, amount in db.execute(query, (since, until, model, key)):
                for figures in (totals, groups[tuple(getattr(Group(*group), name) or None for name in by)]):
                    figures[figure] += amount
        rows = [dict(zip(by, group, strict=True)) | _shown(figures) for group, figures in groups.items()]
        return {"totals": _shown(totals), "data": rows}

    def requests(self, limit: int, request_id: str | None, key: str | None) -> list[Json]:
        """The newest first."""
        query = f"""SELECT {_COLUMNS} FROM requests
        WHERE id = coalesce(?1, id) AND coalesce(?2, key) IN (key, key_id) ORDER BY number DESC LIMIT ?3"""
        with self._tables.transaction(reading=True) as db:
            return [shown_request(RequestRow(*row)) for row in db.execute(query, (request_id, key, limit))]


def shown_request(row: RequestRow) -> Json:
    return row._asdict() | {"key_id": row.key_id or None, "key": row.key or None, "sent_to": row.sent_to.split()}


def _shown(figures: Counter[str]) -> Json:
    sent = {name.removeprefix(SENT_TO): int(count) for name, count in figures.items() if name.startswith(SENT_TO)}
    amounts = {name: round(float(figures[name]), 8) for name in AMOUNTS}
    return {name: int(figures[name]) for name in COUNTS} | amounts | {"sent_to": sent}
