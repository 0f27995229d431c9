"""This module plots a table's columns, or formulas."""

import re
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from bridges.work import Json, WorkError, new_artifact
from bridges.work.figures import draw_plot
from bridges.work.tables.formula import evaluate_formula

if TYPE_CHECKING:
    import pandas as pd

    from bridges.work.tables.loader import Table

MAX_BARS = 40
"""This limits the places along the x axis. Each place has a bar for every series."""
MAX_POINTS = 50_000
MAX_SERIES = 10
"""Matplotlib has this many colours before they repeat."""
MAX_REPORTED_VALUES = 40
_MAX_LABEL_CHARACTERS = 25
_MAX_MARKED_POINTS = 40

_Series: TypeAlias = dict[str, "pd.Series[Any]"]
"""This holds the values of each series by its name in the legend. Their index is the x axis."""


def plot_formula(y: str, x_min: float, x_max: float, title: str, file_name: str = "plot.png") -> Json:
    """Plot the formulas in `y`, which commas separate, over a range of x, and return the artifact's name."""
    if x_min >= x_max:
        raise WorkError("x_min must be less than x_max.")
    x = np.linspace(x_min, x_max, 1001)
    curves = {}
    for formula in _split_formulas(y):
        values = evaluate_formula(formula, x)
        if not np.isfinite(values).any():
            raise WorkError(f"{formula} has no value from {x_min:g} to {x_max:g}.", "Give another x_min and x_max.")
        curves[f"y = {formula.rpartition('=')[2].strip()}"] = values
    _check_series_count(len(curves))
    label = ", ".join(curves)
    file = new_artifact(file_name)
    with draw_plot(file, title or label, "x", "y") as axes:
        lines = [axes.plot(x, values)[0] for values in curves.values()]
        axes.grid(alpha=0.3)
        _add_legend(axes, lines, list(curves))
    return {"artifact": file.name, "plotted": f"{label}, from x = {x_min:g} to {x_max:g}"}


def plot_table(
    source: Json, x: str, y: str, kind: str, title: str, group: str, aggregate: str, file_name: str = "plot.png"
) -> Json:
    """Plot the columns in `y`, against the column `x` if one is named, and return the artifact's name.

    Each value of the column `group` makes a series of its own. `aggregate` combines a series' rows that have one x.
    """
    # A formula of x needs no pandas, which is slow to import.
    from bridges.work.tables.derived import add_derived_columns, sort_by_period
    from bridges.work.tables.loader import load_table

    table = load_table(**source)
    add_derived_columns(table, [x, y, group])
    frame = sort_by_period(table, x)
    columns = _find_columns(table, y)
    x = x and table.find_unambiguous_column(x)
    group = group and table.find_unambiguous_column(group)
    aggregate = "" if aggregate == "auto" else aggregate
    if aggregate and not x:
        x, group = group, ""
    value_label = ", ".join(columns)
    texts = [column for column in columns if frame[column].dtype.kind not in "if"]
    if texts and not x and len(columns) == 1:
        x = value_label
        kind = "bar"
        aggregate = "count"
    elif texts and aggregate != "count":
        fix = " ".join(table.assumptions) or "Swap x and y, or set aggregate to count."
        raise WorkError(f"The column '{texts[0]}' does not hold numbers.", fix)

    if x and frame[x].hasnans:
        table.assumptions.append(f"{frame[x].isna().sum():,} row(s) with no '{x}' are left out.")
    series = _split_into_series(frame, x, columns, group)
    has_repeats = any(values.index.has_duplicates for values in series.values())
    if kind == "auto":
        kind = _choose_kind(frame, x, has_repeats and not aggregate)
    if kind == "histogram":
        aggregate = ""
    elif aggregate and not x:
        raise WorkError(f"The {aggregate} needs a column to go by.", "Give x.")
    elif kind == "bar" and not x:
        series = {name: values.set_axis(values.to_numpy()) for name, values in series.items()}
        aggregate = "count"
    elif kind == "bar" and has_repeats:
        aggregate = aggregate or "sum"
    if aggregate:
        series = {name: _aggregate(values, aggregate) for name, values in series.items()}

    x_label, y_label = _label_axes(x, value_label, kind, aggregate)
    description = f"{y_label} by {x_label} and {group}" if group else f"{y_label} by {x_label}"
    file = new_artifact(file_name)
    with draw_plot(file, title or description, x_label, y_label) as axes:
        if kind == "bar":
            marks = _draw_bars(axes, series, _list_places(frame[x or columns[0]], series), table.assumptions)
        elif kind == "histogram":
            marks = _draw_histograms(axes, series)
        else:
            marks = _draw_points(axes, series, frame[x] if x else None, is_line=kind == "line")
        _add_legend(axes, marks, list(series), group)
    result = {"artifact": file.name, "plotted": f"{kind} of {description}"}
    return result | (_report_values(series) if aggregate else {}) | table.notes


def _split_formulas(text: str) -> list[str]:
    """Split a text at each comma that is outside brackets. One between two digits may be a decimal mark, and stays."""
    formulas: list[str] = []
    for piece in re.split(r"(?<!\d),|,(?!\d)", text):
        if formulas and formulas[-1].count("(") > formulas[-1].count(")"):
            formulas[-1] += f",{piece}"
        else:
            formulas.append(piece.strip())
    return formulas


def _find_columns(table: "Table", names: str) -> list[str]:
    """Return the columns that a list with commas names. A column's own name may have commas too."""
    known = {str(column).strip().casefold() for column in table.frame.columns}
    pieces = names.split(",")
    columns = []
    while pieces:
        lengths = range(len(pieces), 0, -1)
        length = next((count for count in lengths if ",".join(pieces[:count]).strip().casefold() in known), 1)
        columns.append(table.find_unambiguous_column(",".join(pieces[:length]).strip()))
        del pieces[:length]
    return list(dict.fromkeys(columns))


def _split_into_series(frame: "pd.DataFrame", x: str, columns: list[str], group: str) -> _Series:
    """Return a series for each column in each group. Rows that have no group make a series too."""
    if x:
        frame = frame.dropna(subset=[x])
        frame = frame.set_axis(frame[x].rename(None))
    if not frame[columns].notna().to_numpy().any():
        raise WorkError("No row has the values to plot.")
    if not group:
        _check_series_count(len(columns))
        return {column: frame[column] for column in columns}
    groups = frame.groupby(group, sort=_is_continuous(frame[group]), dropna=False)
    _check_series_count(groups.ngroups * len(columns))
    series = {}
    for value, rows in groups:
        name = _format_label(value) if rows[group].notna().any() else "(empty)"
        for column in columns:
            series[f"{name}: {column}" if len(columns) > 1 else name] = rows[column]
    return series


def _check_series_count(count: int) -> None:
    if count > MAX_SERIES:
        fix = "Name fewer in y, or a group with fewer values."
        raise WorkError(f"That makes {count:,} series, and a plot takes up to {MAX_SERIES}.", fix)


def _aggregate(values: "pd.Series[Any]", aggregate: str) -> "pd.Series[Any]":
    """Combine the values at each x. An x that has only empty cells is left out, where a sum would make it 0."""
    return values.dropna().groupby(level=0, sort=False).agg(aggregate)


def _choose_kind(frame: "pd.DataFrame", x: str, has_repeats: bool) -> str:
    """Return the kind of plot that suits numbers against the column `x`."""
    if not x:
        return "histogram"
    if not _is_continuous(frame[x]):
        return "bar"
    return "scatter" if has_repeats else "line"


def _is_continuous(values: "pd.Series[Any]") -> bool:
    """Return whether a column holds numbers or dates."""
    return values.dtype.kind in "ifM"


def _label_axes(x: str, y: str, kind: str, aggregate: str) -> tuple[str, str]:
    if kind == "histogram" or (aggregate == "count" and x in ("", y)):
        return y, "rows"
    return x or "row", f"{aggregate} of {y}" if aggregate else y


def _format_label(value: Any) -> str:
    """Return a value as text. A whole number has no decimals, and a date has no time of midnight."""
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value).removesuffix(" 00:00:00")


def _report_values(series: _Series) -> Json:
    """Return the aggregates if they are few, so that an answer can quote what the plot shows."""
    if sum(map(len, series.values())) > MAX_REPORTED_VALUES:
        return {}
    report = {}
    for name, values in series.items():
        report[name] = {_format_label(place): float(f"{value:.12g}") for place, value in values.items()}
    return {"values": report}


def _add_legend(axes: Axes, marks: list[Any], names: list[str], title: str = "") -> None:
    """Name the series beside the plot, where the legend hides nothing, if there are several or a group."""
    if len(names) > 1 or title:
        labels = [name[: 2 * _MAX_LABEL_CHARACTERS] for name in names]
        heading = title[:_MAX_LABEL_CHARACTERS]
        axes.legend(marks, labels, title=heading, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)


def _list_places(column: "pd.Series[Any]", series: _Series) -> "pd.Index[Any]":
    """Return each x once. Numbers and dates are sorted, and labels are in the file's order."""
    import pandas as pd

    indexes = [values.index.to_series() for values in series.values()]
    places: pd.Index[Any] = pd.Index(pd.concat([column, *indexes]).dropna().unique())
    return places.sort_values() if _is_continuous(column) else places


def _draw_bars(axes: Axes, series: _Series, places: "pd.Index[Any]", notes: list[str]) -> list[Any]:
    import pandas as pd

    heights = pd.DataFrame({name: values.reindex(places) for name, values in series.items()}).astype(float)
    if len(heights) > MAX_BARS:
        notes.append(f"Only the {MAX_BARS} largest bars are shown.")
        heights = heights.loc[heights.abs().sum(axis=1).nlargest(MAX_BARS).index]
    centres = np.arange(len(heights))
    width = 0.8 / len(series)
    bars = []
    for number, name in enumerate(series):
        offset = (number - (len(series) - 1) / 2) * width
        bars.append(axes.bar(centres + offset, heights[name].to_numpy(), width))
    axes.set_xticks(centres, [_format_label(place)[:_MAX_LABEL_CHARACTERS] for place in heights.index])
    axes.tick_params("x", rotation=60 if len(heights) > 6 else 0)
    return bars


def _draw_histograms(axes: Axes, series: _Series) -> list[Any]:
    """Draw the histograms over each other, with the same bins."""
    samples = [values.dropna().to_numpy(float) for values in series.values()]
    bins = np.histogram_bin_edges(np.concatenate(samples), 30).tolist()
    return [axes.hist(sample, bins=bins, alpha=1 if len(samples) == 1 else 0.5)[2] for sample in samples]


def _draw_points(axes: Axes, series: _Series, x: "pd.Series[Any] | None", *, is_line: bool) -> list[Any]:
    """Draw lines or a scatter plot. Of a long table, it draws evenly spaced rows."""
    positions = {}
    if x is not None and not _is_continuous(x):
        # The labels get their places first, or a series that lacks one would change their order.
        positions = {label: number for number, label in enumerate(x.dropna().unique())}
        shown = list(positions)[:: len(positions) // MAX_BARS + 1]
        axes.set_xticks([positions[label] for label in shown], [str(label)[:_MAX_LABEL_CHARACTERS] for label in shown])
    lines = []
    for values in series.values():
        points = values.dropna()
        if positions:
            points = points.set_axis(points.index.map(positions))
        points = points.sort_index(kind="stable")
        points = points.iloc[:: len(points) * len(series) // MAX_POINTS + 1]
        line_style = ".-" if len(points) <= _MAX_MARKED_POINTS else "-"
        lines += axes.plot(points.index, points.to_numpy(float), line_style if is_line else ".")
    if x is not None and x.dtype.kind == "i":
        axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    axes.tick_params("x", rotation=30 if x is not None and x.dtype.kind not in "if" else 0)
    return lines
