"""This module finds international bank account numbers."""

import re
from collections.abc import Iterator
from functools import cache

from stdnum import iban, numdb

from gateway.privacy.detectors.numbers import SPACES
from gateway.privacy.detectors.scanner import Anchor, Scanner, starts_word
from gateway.privacy.findings import Finding

_ANCHOR = Anchor(r"[A-Za-z]{2}[0-9]{2}([ ?-]?[A-Za-z0-9]){11}")
_REGISTRY = numdb.get("iban")


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, _ in scanner.find_anchors(_ANCHOR):
        scanner.resume_at(start + 4)
        form = _compile_form(text[start : start + 2].upper())
        if form is None or not starts_word(text, start):
            continue
        number = form.match(text, start)
        # A bank's own check digits are not checked: a mistake in the library's copy of them would let a number out.
        if number and iban.is_valid(re.sub("[^A-Za-z0-9]", "", number[0]), check_country=False):
            scanner.resume_at(number.end())
            yield Finding("iban", start, number.end())


@cache
def _compile_form(country: str) -> re.Pattern[str] | None:
    """Returns the pattern for a country's length. There are at most 676 pairs of letters to remember."""
    structure = _REGISTRY.info(country)[0][1].get("bban")
    if structure is None:
        return None
    length = sum(map(int, re.findall("[0-9]+", structure)))
    return re.compile(rf".{{4}}(?:[{SPACES}-]?[A-Za-z0-9]){{{length}}}(?![A-Za-z0-9])")
