"""This module shows a pull on standard error: as a bar on a terminal, and as occasional lines in a log."""

import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from typing import TypeAlias

ShowProgress: TypeAlias = Callable[[str, float], None]
"""Such a function takes the stage, and the fraction of the whole pull that is done."""


def progress_display(name: str) -> AbstractContextManager[ShowProgress]:
    """Return a context manager that gives a function for showing progress."""
    return _terminal_bar(name) if sys.stderr.isatty() else _log_lines(name)


def announce(message: str) -> None:
    """Print a line on standard error."""
    with suppress(OSError):  # A closed log must not end a download.
        print(message, file=sys.stderr, flush=True)


@contextmanager
def _terminal_bar(name: str) -> Iterator[ShowProgress]:
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(name, total=1)
        yield lambda stage, fraction: bar.update(task, description=f"{name}: {stage}", completed=fraction)


@contextmanager
def _log_lines(name: str) -> Iterator[ShowProgress]:
    """Give a function that prints a line for each new stage, and for each tenth of the work."""
    last_printed = None

    def show(stage: str, fraction: float) -> None:
        nonlocal last_printed
        tenths = int(fraction * 10)
        if last_printed != (stage, tenths):
            last_printed = (stage, tenths)
            announce(f"{name}: [{'#' * tenths:.<10}] {fraction:4.0%} {stage}")

    yield show
