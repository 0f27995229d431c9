"""This module plots a table's columns, or a formula."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from bridges.work import Json, WorkError, new_artifact
from bridges.work.figures import draw_plot
from bridges.work.tables.formula import evaluate_formula

if TYPE_CHECKING:
    import pandas as pd

MAX_BARS = 40
MAX_POINTS = 50_000


def plot_formula(y: str, x_min: float, x_max: float, title: str) -> Json:
    """Plot the formula `y` over a range of x, and return the artifact's name."""
    if x_min >= x_max:
        raise WorkError("x_min must be less than x_max.")
    x = np.linspace(x_min, x_max, 1001)
    values = evaluate_formula(y, x)
    if not np.isfinite(values).any():
        raise WorkError(f"{y} has no value from {x_min:g} to {x_max:g}.", "Give another x_min and x_max.")
    label = f"y = {y.rpartition('=')[2].strip()}"
    file = new_artifact("plot.png")
    with draw_plot(file, title or label, "x", "y") as axes:
        axes.plot(x, values)
        axes.grid(alpha=0.3)
    return {"artifact": file.name, "plotted": f"{label}, from x = {x_min:g} to {x_max:g}"}


def plot_table(source: Json, x: str, y: str, kind: str, title: str) -> Json:
    """Plot the column `y`, against the column `x` if one is named, and return the artifact's name."""
    from bridges.work.tables.loader import load_table  # A formula needs no pandas, which is slow to import.

    table = load_table(**source)
    frame = table.frame
    y = table.find_unambiguous_column(y)
    if x:
        x = table.find_unambiguous_column(x)
    if frame[y].dtype.kind not in "if":
        if x:
            raise WorkError(f"The column '{y}' does not hold numbers.", " ".join(table.assumptions) or "Swap x and y.")
        kind = "bar"
    elif kind == "auto":
        kind = _choose_kind(frame, x)

    x_label, y_label = _label_axes(frame, x, y, kind)
    file = new_artifact("plot.png")
    with draw_plot(file, title or f"{y_label} by {x_label}", x_label, y_label) as axes:
        if kind == "bar":
            heights = frame.groupby(x, sort=_is_continuous(frame[x]))[y].sum() if x else frame[y].value_counts()
            _draw_bars(axes, heights, table.assumptions)
        elif kind == "histogram":
            axes.hist(frame[y].dropna(), bins=30)
        else:
            _draw_points(axes, frame, x, y, is_line=kind == "line")
    return {"artifact": file.name, "plotted": f"{kind} of {y_label} by {x_label}", **table.notes}


def _choose_kind(frame: "pd.DataFrame", x: str) -> str:
    """Return the kind of plot that suits a column of numbers against the column `x`."""
    if not x:
        return "histogram"
    if not _is_continuous(frame[x]):
        return "bar"
    return "line" if frame[x].is_unique else "scatter"


def _is_continuous(values: "pd.Series[Any]") -> bool:
    """Return whether a column holds numbers or dates."""
    return values.dtype.kind in "ifM"


def _label_axes(frame: "pd.DataFrame", x: str, y: str, kind: str) -> tuple[str, str]:
    if kind == "histogram" or (kind == "bar" and not x):
        return y, "rows"
    if kind == "bar" and not frame[x].is_unique:
        return x, f"sum of {y}"
    return x or "row", y


def _draw_bars(axes: Axes, heights: "pd.Series[Any]", notes: list[str]) -> None:
    if len(heights) > MAX_BARS:
        notes.append(f"Only the {MAX_BARS} largest bars are shown.")
        heights = heights.nlargest(MAX_BARS)
    axes.bar(range(len(heights)), heights.to_numpy(), tick_label=[str(name)[:25] for name in heights.index])
    axes.tick_params("x", rotation=60 if len(heights) > 6 else 0)


def _draw_points(axes: Axes, frame: "pd.DataFrame", x: str, y: str, *, is_line: bool) -> None:
    """Draw a line or a scatter plot. Of a long table, it draws evenly spaced rows."""
    points = frame.dropna(subset=[x or y, y])
    if x and _is_continuous(frame[x]):
        points = points.sort_values(x)
    points = points.iloc[:: len(points) // MAX_POINTS + 1]
    axes.plot(points[x] if x else points.index, points[y], "-" if is_line else ".")
    axes.tick_params("x", rotation=30 if x and frame[x].dtype.kind not in "if" else 0)
