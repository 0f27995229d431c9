"""Numbers as people write them."""

import re
from collections.abc import Sequence
from unicodedata import normalize

MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "\u2013", "\u2014", "?", "#n/a", "#div/0!", "#value!"}
_UNIT = r"R\$|US\$|[$€£¥₹%]|USD|EUR|GBP|CHF|BRL|kr"
_AROUND = re.compile(rf"([-+(]?) ?({_UNIT})? ?([-+]?)([\d.,' ]*\d\.?(?:[eE][-+]?\d{{1,3}})?) ?({_UNIT})?([-)]?)")
_FORMS = {
    ".": re.compile(r"([1-9]\d{0,2}((,\d\d)*,\d{3}|(,\d{3})+|([ ']\d{3})+)|0|[1-9]\d*|)(\.\d*)?([eE].+)?"),
    ",": re.compile(r"([1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+)|0|[1-9]\d*|)(,\d+)?([eE].+)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")
_MOST_DIGITS = 18


def read_numbers(texts: Sequence[str]) -> tuple[dict[str, list[int | float]], set[str]]:
    """The texts under each decimal mark with which they can all be read, and the units beside them.

    A figure with a leading zero or very many digits is a code, and no number.
    """
    readings: dict[str, list[int | float]] = {".": [], ",": []}
    units = set()
    for text in texts:
        found = _AROUND.fullmatch(text if text.isascii() else normalize("NFKC", text).translate(_SIGNS))
        if not found or (found[1] == "(") != (found[6] == ")"):
            return {}, set()
        first, before, second, figure, after, last = found.groups()
        units.add(before or after)
        sign = -1 if "-" in (first, second, last) or first == "(" else 1
        for mark in list(readings):
            plain = figure.translate(_TO_PLAIN[mark])
            if _FORMS[mark].fullmatch(figure) and not (plain.isdigit() and len(plain) > _MOST_DIGITS):
                readings[mark].append(sign * (int(plain) if plain.isdigit() else float(plain)))
            else:
                del readings[mark]
        if not readings:
            break
    return readings, set(filter(None, units))
