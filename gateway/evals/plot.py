"""Quality against latency, as SVG."""

import math
from html import escape

from adapters.request import Json

_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 760, 420, 60, 730, 20, 370


def plot_ranking(ranking: list[Json]) -> str:
    """Latency is on a logarithmic axis. Each model's bar is the interval of its quality."""
    shown = [one for one in ranking if one["latency_s"] is not None]
    powers = [math.log10(max(one["latency_s"], 1e-3)) for one in shown] or [0]
    first, last = math.floor(min(powers) - 0.05), math.ceil(max(powers) + 0.05)

    def x(power: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (power - first) / (last - first))

    def y(quality: float) -> int:
        return round(_BOTTOM - (_BOTTOM - _TOP) * quality / 100)

    parts = [f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>']
    for quality in range(0, 101, 20):
        parts += [_line(_LEFT, y(quality), _RIGHT, y(quality)), _text(_LEFT - 8, y(quality) + 4, str(quality), "end")]
    power: float
    for power in range(first, last + 1):
        parts += [_line(x(power), _TOP, x(power), _BOTTOM), _text(x(power), _BOTTOM + 18, f"{10**power:g} s", "middle")]
    parts += [_text(_WIDTH // 2, _HEIGHT - 10, "Median time for a task", "middle")]
    parts += [f'<g transform="rotate(-90)">{_text(-y(50), 18, "Quality", "middle")}</g>']
    for one, power in zip(shown, powers, strict=False):
        (low, high), side = one["quality_interval"], -1 if x(power) > _WIDTH * 0.7 else 1
        parts += [_line(x(power), y(low), x(power), y(high), "#7aa5d2", 3)]
        parts += [f'<circle cx="{x(power)}" cy="{y(one["quality"])}" r="5" fill="#1f5fa8"/>']
        parts += [_text(x(power) + 10 * side, y(one["quality"]) + 4, one["model"][:60], "start" if side > 0 else "end")]
    size = f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    opening = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    return "\n".join([opening, *parts, "</svg>\n"])


def _line(x1: int, y1: int, x2: int, y2: int, colour: str = "#ddd", width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _text(x: int, y: int, text: str, anchor: str) -> str:
    shown = escape("".join(filter(str.isprintable, text)))
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="#222">{shown}</text>'
