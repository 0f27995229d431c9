"""This module gives every plot the same size and style."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure


@contextmanager
def draw_plot(file: Path, title: str, x_label: str = "", y_label: str = "") -> Iterator[Axes]:
    """Yield the axes to draw on, and then save the plot as a PNG. A dollar sign in a label starts no formula."""
    style = {
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "agg.path.chunksize": 10_000,
    }
    with matplotlib.rc_context(style):  # type: ignore[arg-type]
        figure = Figure((7, 4.5), dpi=110, layout="constrained")
        axes = figure.add_subplot()
        yield axes
        axes.set(title=title[:100], xlabel=x_label[:80], ylabel=y_label[:80])
        figure.savefig(file, format="png")
