"""The rounds as a Markdown table."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks.overhead.scenarios import PLAIN, SCENARIOS, Figures

Rounds = Sequence[Figures]
_WITH_CACHE = [scenario.title for scenario in SCENARIOS if scenario.cache]


def table(name: str, ours: Rounds, peers: Mapping[str, Rounds]) -> str:
    """Each cell is a median, with the lowest and highest round. A ratio is theirs over ours, within each round."""
    heading = ["Measure", name, *(cell for peer in peers for cell in (peer, "Ratio"))]
    rows = [heading, ["---"] * len(heading)]
    for title in ours[0]:
        figures = [figures[title] for figures in ours]
        peer_cells = (cell for rounds in peers.values() for cell in _peer_cells(title, figures, rounds))
        rows.append([title, _spread(figures, ",.0f"), *peer_cells])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _peer_cells(title: str, ours: Sequence[float], rounds: Rounds) -> tuple[str, str]:
    """Peers run with no cache, so our cache scenarios are set against their plain request."""
    theirs = [
        figures[name] for figures in rounds if (name := PLAIN.title if title in _WITH_CACHE else title) in figures
    ]
    if not theirs:
        return "", ""
    ratios = _spread([their / our for their, our in zip(theirs, ours, strict=True)], ".3g") if all(ours) else ""
    return "as with cache off" if title in _WITH_CACHE else _spread(theirs, ",.0f"), ratios


def _spread(values: Sequence[float], style: str) -> str:
    return f"{median(values):{style}} ({min(values):{style}} to {max(values):{style}})"
