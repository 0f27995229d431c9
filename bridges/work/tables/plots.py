"""A plot of a table's columns, or of a formula."""

import numpy as np

from bridges.work import Json, WorkError, new_artifact
from bridges.work.figures import draw_plot
from bridges.work.tables.formula import evaluate_formula

_MOST_BARS = 40
_MOST_POINTS = 50_000


def of_formula(y: str, x_min: float, x_max: float, title: str) -> Json:
    if x_min >= x_max:
        raise WorkError("x_min must be less than x_max.")
    values = evaluate_formula(y, x := np.linspace(x_min, x_max, 1001))
    if not np.isfinite(values).any():
        raise WorkError(f"{y} has no value from {x_min:g} to {x_max:g}.", "Give another x_min and x_max.")
    label = f"y = {y.rpartition('=')[2].strip()}"
    with draw_plot(file := new_artifact("plot.png"), title or label, "x", "y") as axes:
        axes.plot(x, values)
        axes.grid(alpha=0.3)
    return {"artifact": file.name, "plotted": f"{label}, from x = {x_min:g} to {x_max:g}"}


def of_table(source: Json, x: str, y: str, kind: str, title: str) -> Json:
    from bridges.work.tables.loader import load_table

    table = load_table(**source)
    frame, y, x = table.frame, table.settled(y), x and table.settled(x)
    is_number, is_scale = frame[y].dtype.kind in "if", bool(x) and frame[x].dtype.kind in "ifM"
    if not is_number and x:
        raise WorkError(f"The column '{y}' does not hold numbers.", " ".join(table.assumptions) or "Swap x and y.")
    if kind == "auto":
        kind = "histogram" if not x else "bar" if not is_scale else "line" if frame[x].is_unique else "scatter"
    if not is_number or kind == "bar":
        bars = frame.groupby(x)[y].sum() if x else frame[y].value_counts()
        table.assumptions += [f"Only the {_MOST_BARS} largest bars are shown."] * (len(bars) > _MOST_BARS)
        bars = bars.nlargest(_MOST_BARS) if len(bars) > _MOST_BARS else bars
        kind, labels = "bar", (x, y if frame[x].is_unique else f"sum of {y}") if x else (y, "rows")
    else:
        labels = (y, "rows") if kind == "histogram" else (x or "row", y)
    with draw_plot(file := new_artifact("plot.png"), title or f"{labels[1]} by {labels[0]}", *labels) as axes:
        if kind == "bar":
            axes.bar(range(len(bars)), bars.to_numpy(), tick_label=[str(name)[:25] for name in bars.index])
            axes.tick_params("x", rotation=60 if len(bars) > 6 else 0)
        elif kind == "histogram":
            axes.hist(frame[y].dropna(), bins=30)
        else:
            points = frame.dropna(subset=[x or y, y])
            points = (points.sort_values(x) if is_scale else points).iloc[:: len(points) // _MOST_POINTS + 1]
            axes.plot(points[x] if x else points.index, points[y], "-" if kind == "line" else ".")
            axes.tick_params("x", rotation=30 if x and frame[x].dtype.kind not in "if" else 0)
    return {"artifact": file.name, "plotted": f"{kind} of {labels[1]} by {labels[0]}", **table.notes}
