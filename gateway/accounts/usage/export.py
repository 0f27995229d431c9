"""This module writes a report of usage as CSV."""

from collections.abc import Sequence

from adapters.request import Json
from bridges.text.csv_export import csv_text
from gateway.accounts.usage.store import COUNT_FIGURES, DOLLAR_FIGURES


def report_to_csv(report: Json, by: Sequence[str]) -> str:
    """Return a header and the report's rows. There is no row of totals, which a spreadsheet would add to its sums."""
    header = [*dict.fromkeys(by), *COUNT_FIGURES, *DOLLAR_FIGURES]
    return csv_text([header, *([row.get(name) for name in header] for row in report["data"])])
