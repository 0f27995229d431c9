"""This module draws a bakeoff's ranking as an SVG plot of quality against latency."""

import math
from html import escape
from typing import NamedTuple

from adapters.request import Json

_WIDTH = 760
_HEIGHT = 420
# These four are the edges of the area inside the axes, in pixels.
_LEFT = 60
_RIGHT = 730
_TOP = 20
_BOTTOM = 370
_MIN_LATENCY_SECONDS = 0.001
_AXIS_MARGIN = 0.05
"""The margin, in powers of ten, keeps points off the edges of the latency axis."""
_MAX_LABEL_CHARACTERS = 60


class _LatencyAxis(NamedTuple):
    """The latency axis is logarithmic, and runs from `10**first_power` to `10**last_power` seconds."""

    first_power: int
    last_power: int

    def to_x(self, power: float) -> int:
        return round(_LEFT + (_RIGHT - _LEFT) * (power - self.first_power) / (self.last_power - self.first_power))


def plot_ranking(ranking: list[Json]) -> str:
    """Return an SVG image with a point for each model that answered, and a bar for the interval of its quality."""
    entries = [entry for entry in ranking if entry["latency_s"] is not None]
    powers = [_log_latency(entry) for entry in entries] or [0]
    axis = _LatencyAxis(math.floor(min(powers) - _AXIS_MARGIN), math.ceil(max(powers) + _AXIS_MARGIN))

    size = f'width="{_WIDTH}" height="{_HEIGHT}" viewBox="0 0 {_WIDTH} {_HEIGHT}"'
    elements = [
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">',
        f'<rect width="{_WIDTH}" height="{_HEIGHT}" fill="#fff"/>',
        *_draw_axes(axis),
    ]
    for entry in entries:
        elements += _draw_model(entry, axis)
    elements.append("</svg>\n")
    return "\n".join(elements)


def _log_latency(entry: Json) -> float:
    return math.log10(max(entry["latency_s"], _MIN_LATENCY_SECONDS))


def _quality_to_y(quality: float) -> int:
    return round(_BOTTOM - (_BOTTOM - _TOP) * quality / 100)


def _draw_axes(axis: _LatencyAxis) -> list[str]:
    """Return the grid lines, their labels and the titles of both axes."""
    elements = []
    for quality in range(0, 101, 20):
        y = _quality_to_y(quality)
        elements.append(_draw_line(_LEFT, y, _RIGHT, y))
        elements.append(_draw_text(_LEFT - 8, y + 4, str(quality), "end"))
    for power in range(axis.first_power, axis.last_power + 1):
        x = axis.to_x(power)
        elements.append(_draw_line(x, _TOP, x, _BOTTOM))
        elements.append(_draw_text(x, _BOTTOM + 18, f"{10**power:g} s", "middle"))
    elements.append(_draw_text(_WIDTH // 2, _HEIGHT - 10, "Median time for a task", "middle"))
    quality_title = _draw_text(-_quality_to_y(50), 18, "Quality", "middle")
    elements.append(f'<g transform="rotate(-90)">{quality_title}</g>')
    return elements


def _draw_model(entry: Json, axis: _LatencyAxis) -> list[str]:
    """Return one model's bar, point and label."""
    x = axis.to_x(_log_latency(entry))
    y = _quality_to_y(entry["quality"])
    low, high = entry["quality_interval"]
    name = entry["model"][:_MAX_LABEL_CHARACTERS]
    is_near_right_edge = x > _WIDTH * 0.7
    label = _draw_text(x - 10, y + 4, name, "end") if is_near_right_edge else _draw_text(x + 10, y + 4, name, "start")
    return [
        _draw_line(x, _quality_to_y(low), x, _quality_to_y(high), "#7aa5d2", 3),
        f'<circle cx="{x}" cy="{y}" r="5" fill="#1f5fa8"/>',
        label,
    ]


def _draw_line(x1: int, y1: int, x2: int, y2: int, colour: str = "#ddd", width: int = 1) -> str:
    return f'<path d="M{x1} {y1}L{x2} {y2}" stroke="{colour}" stroke-width="{width}"/>'


def _draw_text(x: int, y: int, text: str, anchor: str) -> str:
    printable = "".join(filter(str.isprintable, text))  # XML cannot hold most control characters, even escaped.
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}" fill="#222">{escape(printable)}</text>'
