"""This module stores the daily sums of usage and the most recent requests, and builds reports from them.

The sums count each request's distinct hidden values. A conversation sends its history again, so a secret that stays
in it for ten turns adds 10. `left_machine` also counts the requests that failed after they were sent.
"""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from adapters.request import Json
from gateway.accounts.usage.rows import GROUP_FIELDS, RequestRow, UsageFilter
from gateway.storage.sql.schema import Schema

if TYPE_CHECKING:
    from gateway.accounts.usage.tables import UsageTables
    from gateway.storage.sql.blocking import BlockingDatabase

SCHEMA = Schema("usage", format=4, revisions="gateway.storage.sql:migrations/usage")
SENT_TO_PREFIX = "to:"
"""This and a remote provider's name make the name of the figure that counts the requests sent to that provider."""
HIDDEN_PREFIX = "hidden:"
"""This and a kind, such as `secrets`, make the name of the figure that counts the hidden values of that kind."""
_MAX_SUM_AGE = datetime.timedelta(days=731)
COUNT_FIGURES = (
    "requests",
    "errors",
    "prompt_tokens",
    "completion_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "unpriced",
    "cache_hits",
    "saved_tokens",
    "left_machine",
)
DOLLAR_FIGURES = ("cost", "saved")
_DOLLAR_DECIMALS = 8


class UsageStore:
    """This class reads and writes usage. Every method blocks, and the first call imports SQLAlchemy."""

    def __init__(self, home: Path, url: str | None, max_requests: int) -> None:
        self._home = home
        self._url = url
        self._max_requests = max_requests
        # Reads and writes each have a database object, since the threads that share one take turns.
        self._databases: dict[bool, BlockingDatabase] = {}

    def add(self, sums: Mapping[tuple[str, ...], Mapping[str, float]], requests: Iterable[RequestRow]) -> None:
        """Add to the sums, which are keyed by the fields of `Group`, log the requests, and delete what is too old."""
        oldest_day = datetime.datetime.now(datetime.UTC).date() - _MAX_SUM_AGE
        with self._transaction() as tables:
            tables.add_to_sums(sums)
            tables.delete_sums_before(oldest_day.isoformat())
            tables.add_requests(list(requests))
            tables.keep_newest_requests(self._max_requests)

    def report(self, by: Sequence[str], only: UsageFilter) -> Json:
        """Return the totals, and a row for each distinct value of the `by` fields, in the order of `GROUP_FIELDS`."""
        fields = [field for field in GROUP_FIELDS if field in by]
        totals = defaultdict[str, float](float)
        figures_by_labels = defaultdict[tuple[str, ...], dict[str, float]](dict)
        with self._transaction(read_only=True) as tables:
            for labels, figure, amount in tables.read_sums(fields, only):
                figures_by_labels[labels][figure] = amount
                totals[figure] += amount
        rows = []
        for labels, figures in figures_by_labels.items():
            row = {field: label or None for field, label in zip(fields, labels, strict=True)}
            rows.append(row | _figures_to_json(figures))
        report: Json = {"totals": _figures_to_json(totals), "data": rows}
        if only.tag:
            report["tag"] = only.tag
        return report

    def requests(self, limit: int, request_id: str | None, key: str | None) -> list[Json]:
        """Return the logged requests, the newest first. `key` is a key's name or id."""
        with self._transaction(read_only=True) as tables:
            return [row.to_json() for row in tables.read_requests(limit, request_id, key)]

    @contextmanager
    def _transaction(self, *, read_only: bool = False) -> Iterator["UsageTables"]:
        from gateway.accounts.usage.tables import UsageTables
        from gateway.storage.sql.blocking import open_database

        if read_only not in self._databases:
            self._databases[read_only] = open_database(self._home, self._url, SCHEMA)
        with self._databases[read_only].transaction(read_only=read_only) as connection:
            yield UsageTables(connection)


def _figures_to_json(figures: Mapping[str, float]) -> Json:
    """Return the figures as a report shows them, with zero for any that is missing."""
    counts = {name: int(figures.get(name, 0)) for name in COUNT_FIGURES}
    dollars = {name: round(figures.get(name, 0.0), _DOLLAR_DECIMALS) for name in DOLLAR_FIGURES}
    sent_to = _select_counts(figures, SENT_TO_PREFIX)
    hidden = _select_counts(figures, HIDDEN_PREFIX)
    return {**counts, **dollars, "sent_to": sent_to, "hidden": hidden}


def _select_counts(figures: Mapping[str, float], prefix: str) -> dict[str, int]:
    """Return the figures whose names begin with the prefix, by the rest of their names."""
    return {name.removeprefix(prefix): int(count) for name, count in figures.items() if name.startswith(prefix)}
