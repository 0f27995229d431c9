"""`usage.db`: daily sums, and the last requests. Every method blocks."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from adapters.request import Json
from gateway.stores.sqlite import transaction

FORMAT = 1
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


class Logged(NamedTuple):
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


_SCHEMA = f"""
CREATE TABLE sums (
    day TEXT, model TEXT, key_id TEXT, key TEXT, figure TEXT, amount REAL NOT NULL,
    PRIMARY KEY (day, model, key_id, key, figure)
);
CREATE TABLE requests (number INTEGER PRIMARY KEY, {", ".join(Logged._fields)})
"""
_ADD = """INSERT INTO sums VALUES (?, ?, ?, ?, ?, ?)
ON CONFLICT (day, model, key_id, key, figure) DO UPDATE SET amount = amount + excluded.amount"""
_LOG = f"INSERT INTO requests VALUES (NULL{', ?' * len(Logged._fields)})"


class UsageStore:
    def __init__(self, home: Path, most_requests: int) -> None:
        self._path = home / "usage.db"
        self._most = most_requests

    def add(self, sums: Mapping[Group, Mapping[str, float]], requests: Sequence[Logged]) -> None:
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            db.executemany(_ADD, [(*group, *figure) for group, figures in sums.items() for figure in figures.items()])
            db.execute("DELETE FROM sums WHERE day < ?", (str(datetime.datetime.now(datetime.UTC).date() - _KEPT),))
            db.executemany(_LOG, requests[max(len(requests) - self._most, 0) :])
            db.execute("DELETE FROM requests WHERE number <= (SELECT max(number) FROM requests) - ?", (self._most,))

    def report(self, by: Sequence[str], since: str, until: str, model: str | None, key: str | None) -> Json:
        """`key` is a name or an id."""
        query = """SELECT * FROM sums WHERE day BETWEEN ?1 AND ?2
        AND (?3 IS NULL OR model = ?3) AND (?4 IS NULL OR ?4 IN (key, key_id)) ORDER BY day, model, key"""
        groups: defaultdict[tuple[Any, ...], Counter[str]] = defaultdict(Counter)
        totals = Counter[str]()
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            for row in db.execute(query, (since, until, model, key)):
                for figures in (totals, groups[tuple(row[name] or None for name in by)]):
                    figures[row["figure"]] += row["amount"]
        rows = [dict(zip(by, group, strict=True)) | _shown(figures) for group, figures in groups.items()]
        return {"totals": _shown(totals), "data": rows}

    def requests(self, limit: int, request_id: str | None, key: str | None) -> list[Json]:
        """The newest first."""
        query = f"""SELECT {", ".join(Logged._fields)} FROM requests
        WHERE (?1 IS NULL OR id = ?1) AND (?2 IS NULL OR ?2 IN (key, key_id)) ORDER BY number DESC LIMIT ?3"""
        with transaction(self._path, _SCHEMA, FORMAT) as db:
            return [shown_request(Logged(*row)) for row in db.execute(query, (request_id, key, limit))]


def shown_request(row: Logged) -> Json:
    return row._asdict() | {"key_id": row.key_id or None, "key": row.key or None, "sent_to": row.sent_to.split()}


def _shown(figures: Counter[str]) -> Json:
    sent = {name.removeprefix(SENT_TO): int(count) for name, count in figures.items() if name.startswith(SENT_TO)}
    amounts = {name: round(float(figures[name]), 8) for name in AMOUNTS}
    return {name: int(figures[name]) for name in COUNTS} | amounts | {"sent_to": sent}
