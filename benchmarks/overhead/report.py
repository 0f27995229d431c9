"""The rounds as a Markdown table."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.overhead.scenarios import FIRST_REPLY, IDLE_MEMORY, PLAIN, SCENARIOS, Figures

Rounds = Sequence[Figures]
_TITLES = (*(scenario.title for scenario in SCENARIOS), IDLE_MEMORY, FIRST_REPLY)


def table(name: str, ours: Rounds, peers: Mapping[str, Rounds]) -> str:
    """Each cell is a median, with the lowest and highest round. Ratios are taken within each round."""
    heading = ["Measure", name, *(cell for peer in peers for cell in (peer, "Ratio"))]
    rows = [heading, ["---"] * len(heading)]
    for title in _TITLES:
        figures = [figures[title] for figures in ours]
        peer_cells = (cell for rounds in peers.values() for cell in _peer_cells(title, figures, rounds))
        rows.append([title, _spread(figures, ",.0f"), *peer_cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _peer_cells(title: str, ours: Sequence[float], rounds: Rounds) -> tuple[str, str]:
    """Peers run with no cache, so our cache scenarios are set against their plain request."""
    measured = title in rounds[0]
    theirs = [figures[title if measured else PLAIN.title] for figures in rounds]
    ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
    return _spread(theirs, ",.0f") if measured else "as with cache off", _spread(ratios, ".1f")


def _spread(values: Sequence[float], style: str) -> str:
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"
