"""This module finds the figures that an answer states, and tells whether a text holds each of them."""

import re
from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass

_DIGITS = r"\d{1,30}"
_EXPONENT = r"(?:[eE](?P<exponent>[-+]?\d{1,3})\b)?"
_SIGN = r"(?P<sign>(?<![\w)%])[-\u2212])?"
_STATED_FIGURE = re.compile(
    rf"{_SIGN}[$€£]?(?<![\w.])(?P<whole>\d{{1,3}}(?:,\d{{3}}){{1,9}}(?!\d)|{_DIGITS})(?:\.(?P<fraction>{_DIGITS}))?{_EXPONENT}"
    r"(?: ?(?P<unit>%|(?:percent|thousand|million|billion|trillion|[kKMB])\b))?"
)
_PLAIN_NUMBER = re.compile(rf"{_SIGN}[$€£]?(?P<digits>{_DIGITS}(?:\.{_DIGITS})?|\.{_DIGITS}){_EXPONENT}")
_LONG_FIGURE = re.compile(r"(?P<whole>-?[1-9]\d{5,14})\.(?P<fraction>\d+)")
"""A small model that copies a long number may put its point too early. Six equal digits are not a coincidence."""
_FRACTION = re.compile(r"\d+\.\d{2,}")
_THOUSANDS_MARK = re.compile(r"(?<=\d),(?=\d{3}(?!\d))")
_DECIMAL_COMMA = re.compile(r"(?<![\d,])(\d{1,3}(?:\.\d{3}){1,9}|\d{1,30}),(\d{1,30})(?![\d,]\d)")
_NOT_STATEMENTS = re.compile(r"(?ims)```.*?```|\]\([^\s()]{1,500}\)|^[ \t#*>]{0,20}(?:step )?\d{1,3}[.):](?= +\S)")
"""A block of code, a link's address and the number of a list's item state no figure."""
_WORDS_FOR_A_MINUS = re.compile(r"(?i)\b(negativ|minus|decreas|declin|drop|fell|fall|loss|lost|down|below)")
_SCALES = {
    "%": 0.01,
    "percent": 0.01,
    "k": 1e3,
    "K": 1e3,
    "thousand": 1e3,
    "M": 1e6,
    "million": 1e6,
    "B": 1e9,
    "billion": 1e9,
    "trillion": 1e12,
}
_FLOAT_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Figure:
    """This class is a number as an answer wrote it."""

    text: str
    ranges: list[tuple[float, float]]
    """Each is a range of the values that could have been rounded or scaled to give the figure."""


class Numbers:
    """This class holds all the numbers of some texts, in each way that they can be read."""

    def __init__(self, texts: Iterable[str]) -> None:
        values: set[float] = set()
        for text in texts:
            readings = {text, _THOUSANDS_MARK.sub("", text), _DECIMAL_COMMA.sub(_write_decimal_point, text)}
            for reading in readings:
                values.update(map(_read_plain_number, _PLAIN_NUMBER.finditer(reading)))
        self._values = sorted(values)

    def has(self, figure: Figure) -> bool:
        """Return whether one of the numbers gives the figure when it is rounded."""
        for low, high in figure.ranges:
            index = bisect_left(self._values, low)
            if index < len(self._values) and self._values[index] <= high:
                return True
        return False

    def correct(self, figure: Figure) -> str | None:
        """Return the figure with its minus or its decimal point put back, if a number shows that it was lost."""
        if _FRACTION.fullmatch(figure.text) and self.has(find_figures(f"-{figure.text}")[0]):
            return f"-{figure.text}"
        match = _LONG_FIGURE.fullmatch(figure.text)
        if not match:
            return None
        start = re.compile(rf"{match['whole']}\d")
        originals = [value for value in self._values if start.match(f"{value:f}")]
        if len(originals) != 1:
            return None
        return f"{originals[0]:.{len(match['fraction'])}f}"


def find_figures(answer: str) -> list[Figure]:
    """Return the answer's figures, each once."""
    answer = _NOT_STATEMENTS.sub(" ", answer)
    may_omit_minus = bool(_WORDS_FOR_A_MINUS.search(answer))
    figures = {match[0]: _read_figure(match, may_omit_minus) for match in _STATED_FIGURE.finditer(answer)}
    return list(figures.values())


def replace_figures(text: str, replacements: dict[str, str]) -> str:
    """Return the text with each of these figures, as `find_figures` gave them, replaced."""
    return _STATED_FIGURE.sub(lambda match: replacements.get(match[0], match[0]), text)


def _read_figure(match: re.Match[str], may_omit_minus: bool) -> Figure:
    fraction = match["fraction"] or ""
    exponent = int(match["exponent"] or 0)
    size = float(f"{match['whole'].replace(',', '')}.{fraction}0e{exponent}")
    margin = float(f"0.5e{exponent - len(fraction)}") + size * _FLOAT_TOLERANCE
    values = [-size] if match["sign"] else [size]
    if may_omit_minus:
        values.append(-size)
    scales = [1.0, _SCALES.get(match["unit"], 1.0)]
    ranges = [((value - margin) * scale, (value + margin) * scale) for value in values for scale in scales]
    return Figure(match[0], ranges)


def _read_plain_number(match: re.Match[str]) -> float:
    size = float(f"{match['digits']}e{match['exponent'] or 0}")
    return -size if match["sign"] else size


def _write_decimal_point(match: re.Match[str]) -> str:
    """Rewrite a number such as 1.234,5 as 1234.5."""
    return f"{match[1].replace('.', '')}.{match[2]}"
