"""This module parses numbers as people write them: with thousands marks, either decimal mark, and currency signs."""

import re
from collections.abc import Sequence
from unicodedata import normalize

_SPREADSHEET_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!")
MISSING = {"", "na", "n/a", "nan", "null", "none", "-", "--", "\u2013", "\u2014", "?", *_SPREADSHEET_ERRORS}
"""A text in this set, in upper or lower case, stands for a missing number or date."""
MAX_DIGITS = 18
PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})(\.\d+)?([eE][-+]?\d+)?")
VERSION_NAME = re.compile(r"(?<![a-z])(version|ver|release|firmware|build)$", re.IGNORECASE)
# A price has cents such as .05 and .99, which a version or a section seldom has.
_VERSION = re.compile(r"\d{1,3}(\.[12]?\d)?")
_PHONE_NUMBER = re.compile(r"\+\d{10,15}")
_UNIT = r"R\$|US\$|[$€£¥₹%]|USD|EUR|GBP|CHF|BRL|kr"
# A sign may stand before the unit, before the digits or after them. Accountants write a loss in brackets.
_AMOUNT = re.compile(rf"([-+(]?) ?({_UNIT})? ?([-+]?)([\d.,' ]*\d\.?(?:[eE][-+]?\d{{1,3}})?) ?({_UNIT})?([-)]?)")
_DIGITS_BY_DECIMAL_MARK = {
    ".": re.compile(r"([1-9]\d{0,2}((,\d\d)*,\d{3}|(,\d{3})+|([ ']\d{3})+)|0|[1-9]\d*|)(\.\d*)?([eE].+)?"),
    ",": re.compile(r"([1-9]\d{0,2}((\.\d{3})+|([ ']\d{3})+)|0|[1-9]\d*|)(,\d+)?([eE].+)?"),
}
_TO_PYTHON_BY_DECIMAL_MARK = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TO_ASCII_SIGNS = str.maketrans("\u2212\u2013\u2019", "--'")


def read_numbers(texts: Sequence[str]) -> tuple[dict[str, list[int | float]], set[str]]:
    """Return the texts as numbers under each decimal mark with which they can all be read, and the units among them.

    Digits with a leading zero, very many digits, and an international phone number are codes.
    """
    readings: dict[str, list[int | float]] = {".": [], ",": []}
    units = set()
    for text in texts:
        amount = _AMOUNT.fullmatch(text if text.isascii() else normalize("NFKC", text).translate(_TO_ASCII_SIGNS))
        if not amount or _PHONE_NUMBER.fullmatch(text):
            return {}, set()
        opening, unit_before, inner_sign, digits, unit_after, closing = amount.groups()
        if (opening == "(") != (closing == ")"):
            return {}, set()
        units.add(unit_before or unit_after)
        is_negative = opening == "(" or "-" in (opening, inner_sign, closing)
        for mark in list(readings):
            number = _parse_digits(digits, mark)
            if number is None:
                del readings[mark]
            else:
                readings[mark].append(-number if is_negative else number)
        if not readings:
            break
    return readings, set(filter(None, units))


def look_like_versions(name: str, texts: Sequence[str]) -> bool:
    """Return whether a column's last zeros matter: it has 3.10, and also 3.1, 3.9 or a name such as version."""
    is_named = bool(VERSION_NAME.search(name))
    if not is_named and not all(map(_VERSION.fullmatch, texts)):
        return False
    shortened = {text[:-1] for text in texts if re.fullmatch(r"\d+\.\d+0", text)}
    ninths = {text.removesuffix("10") + "9" for text in texts if text.endswith(".10")}
    return bool(shortened) if is_named else not (shortened | ninths).isdisjoint(texts)


def _parse_digits(digits: str, decimal_mark: str) -> int | float | None:
    """Return the number that the digits stand for under a decimal mark, or None if they stand for none."""
    if not _DIGITS_BY_DECIMAL_MARK[decimal_mark].fullmatch(digits):
        return None
    literal = digits.translate(_TO_PYTHON_BY_DECIMAL_MARK[decimal_mark])
    if not literal.isdigit():
        return float(literal)
    return int(literal) if len(literal) <= MAX_DIGITS else None
