"""This module sums up columns, and counts rows.

By default the deviation, skewness and kurtosis are those of a sample, as in pandas and Excel.
"""

from collections.abc import Callable
from typing import Any

import pandas as pd

from bridges.work import Json
from bridges.work.statistics import MAX_GROUPS
from bridges.work.statistics.outliers import find_bounds
from bridges.work.statistics.sample import Sample, is_numeric, require_values
from bridges.work.tables.views import MAX_COLUMNS, cell_to_json

MAX_SHOWN_ROWS = 3
_OF_WHOLE_COLUMN: dict[str, Callable[["pd.Series[Any]"], Any]] = {
    "count": lambda values: values.count(),
    "missing": lambda values: values.isna().sum(),
    "missing_percent": lambda values: values.isna().mean() * 100,
    "distinct": lambda values: values.nunique(),
    "mode": lambda values: values.mode().get(0),
}
_OF_ORDERED_VALUES: dict[str, Callable[["pd.Series[Any]"], Any]] = {
    "minimum": lambda values: values.min(),
    "maximum": lambda values: values.max(),
}
_OF_NUMBERS: dict[str, Callable[["pd.Series[float]", int], Any]] = {
    "mean": lambda values, ddof: values.mean(),
    "median": lambda values, ddof: values.median(),
    "sum": lambda values, ddof: values.sum(min_count=1),
    "standard_deviation": lambda values, ddof: values.std(ddof=ddof),
    "variance": lambda values, ddof: values.var(ddof=ddof),
    "range": lambda values, ddof: values.max() - values.min(),
    "first_quartile": lambda values, ddof: values.quantile(0.25),
    "third_quartile": lambda values, ddof: values.quantile(0.75),
    "interquartile_range": lambda values, ddof: values.quantile(0.75) - values.quantile(0.25),
    "skewness": lambda values, ddof: values.skew(),
    "kurtosis": lambda values, ddof: values.kurt(),
}
_USUAL_FOR_NUMBERS = ["count", "missing", "mean", "median", "standard_deviation", "minimum", "maximum", "sum"]
_USUAL_FOR_OTHERS = ["count", "missing", "distinct", "mode"]


def describe_columns(sample: Sample, columns: list[str], group_by: str, **options: Any) -> Json:
    """Return the statistics of each column, for all the rows or for each group."""
    require_values(len(sample.rows), 1, "A statistic")
    described = {}
    for name in map(sample.table.find_column, columns):
        if group_by:
            groups = sample.split_by(group_by)
            described[name] = {key: _describe(group, name, **options) for key, group in groups.items()}
        else:
            described[name] = _describe(sample, name, **options)
    return {"statistics": described}


def count_rows(sample: Sample, group_by: str) -> Json:
    """Return how many rows there are, their share of the table, and each group's count or else the few rows."""
    result: Json = {"count": len(sample.rows)}
    if len(sample.rows) < len(sample.table.frame):
        result["percent_of_table"] = sample.figure(100 * len(sample.rows) / len(sample.table.frame))
    if 0 < len(sample.rows) <= MAX_SHOWN_ROWS and not group_by:
        cells = sample.rows.iloc[:, :MAX_COLUMNS].to_dict("records")
        result["rows"] = [{name: cell_to_json(cell) for name, cell in row.items()} for row in cells]
    if group_by:
        counts = sample.column(group_by).value_counts()
        result["counts"] = {str(cell_to_json(key)): int(count) for key, count in counts.iloc[:MAX_GROUPS].items()}
        if len(counts) > MAX_GROUPS:
            sample.notes.append(f"Only the {MAX_GROUPS} most common of {len(counts):,} values are listed.")
    return result


def _describe(sample: Sample, name: str, statistics: list[str], without_outliers: str, ddof: int) -> Json:
    if without_outliers:
        sample = _remove_outliers(sample, name, without_outliers)
    values = sample.column(name)
    usual = _USUAL_FOR_NUMBERS if is_numeric(values) else _USUAL_FOR_OTHERS
    figures = {}
    for statistic in statistics or usual:
        if statistic in _OF_WHOLE_COLUMN:
            figure = _OF_WHOLE_COLUMN[statistic](values)
        elif statistic in _OF_ORDERED_VALUES:
            figure = _OF_ORDERED_VALUES[statistic](values if values.dtype.kind == "M" else sample.numbers(name))
        else:
            figure = _OF_NUMBERS[statistic](sample.numbers(name), ddof)
        figures[statistic] = sample.figure(figure)
    if "mode" in figures and len(values.mode()) > 1:
        figures["values_that_tie_for_mode"] = len(values.mode())
    return figures


def _remove_outliers(sample: Sample, name: str, method: str) -> Sample:
    values = sample.numbers(name)
    low, high = find_bounds(values, method)
    outliers = values[(values < low) | (values > high)]
    sample.notes.append(f"{len(outliers)} outliers of '{name}' are left out.")
    return Sample(sample.table, sample.rows.drop(outliers.index), sample.decimals, sample.notes)
