"""This module finds the rows, or the groups of rows, with the highest or lowest values."""

from typing import Any

import pandas as pd

from bridges.work import Json, WorkError
from bridges.work.statistics.sample import Sample, require_values
from bridges.work.tables.views import cell_to_json

MAX_LISTED_ROWS = 100
MAX_DEFAULT_LABELS = 2


def rank_rows(
    sample: Sample, column: str, order: str, show: list[str], count: int, group_by: str, aggregate: str
) -> Json:
    """Return the first `count` rows or groups in this order, and any that tie with the last."""
    if group_by:
        values = _aggregate_groups(sample, column, group_by, aggregate)
    else:
        values = _find_rankable_values(sample, column)
    require_values(len(values), 1, "A ranking")
    ranked = values.nlargest(count, keep="all") if order == "highest" else values.nsmallest(count, keep="all")
    if len(ranked) > MAX_LISTED_ROWS:
        sample.notes.append(f"Only {MAX_LISTED_ROWS} of {len(ranked):,} are listed, since many tie.")
        ranked = ranked.iloc[:MAX_LISTED_ROWS]
    if not group_by:
        return {order: label_rows(sample, ranked, show)}
    groups = [{values.index.name: cell_to_json(key), values.name: sample.figure(ranked[key])} for key in ranked.index]
    return {order: groups}


def label_rows(sample: Sample, values: "pd.Series[Any]", labels: list[str]) -> list[Json]:
    """Return each value with its row's cells in the columns `labels`, or else in those most likely to name it."""
    names = [sample.table.find_column(label) for label in labels] or _choose_labels(sample.table.frame)
    rows = []
    for index, value in zip(values.index, values, strict=True):
        cells = {name: cell_to_json(sample.rows[name][index]) for name in names}
        rows.append(cells | {str(values.name): sample.figure(value)})
    return rows


def _choose_labels(frame: pd.DataFrame) -> list[str]:
    """Return the first columns of text or dates, or else the first column."""
    names = [name for name in frame.columns if frame[name].dtype.kind in "OM"]
    return names[:MAX_DEFAULT_LABELS] or [frame.columns[0]]


def _find_rankable_values(sample: Sample, column: str) -> "pd.Series[Any]":
    values = sample.column(column)
    return values.dropna() if values.dtype.kind == "M" else sample.numbers(column)


def _aggregate_groups(sample: Sample, column: str, group_by: str, aggregate: str) -> "pd.Series[Any]":
    """Return one figure for each group, under a name such as `mean of price`."""
    keys = sample.column(group_by)
    if aggregate == "count":
        return sample.column(column).groupby(keys).count().rename("count")
    values = sample.numbers(column)
    if values.name == keys.name:
        raise WorkError("`column` and `group_by` are the same.", "Give the column of numbers, or leave out group_by.")
    figures: pd.Series[float] = values.groupby(keys).agg(aggregate)
    return figures.rename(f"{aggregate} of {values.name}")
