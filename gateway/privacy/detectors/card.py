"""This module finds the numbers of payment cards."""

import re
from collections.abc import Iterator

from stdnum import luhn

from gateway.privacy.detectors.numbers import DASHES, SPACES, keep_digits, stands_alone
from gateway.privacy.detectors.scanner import Anchor, Scanner, read_before
from gateway.privacy.findings import Finding

_ANCHOR = Anchor(r"[0-9]{12}|[0-9]{4}[ ?-][0-9]{4,6}[ ?-][0-9]{4}")
_SEPARATOR = f"[{SPACES}{DASHES}]"
# An expiry date or a security code may follow, so the longest form is only the first to be tried.
_FORMS = [
    re.compile(r"[0-9]{12,19}"),
    re.compile(rf"[0-9]{{4}}({_SEPARATOR})[0-9]{{6}}\1[0-9]{{4,5}}"),
    re.compile(rf"[0-9]{{4}}({_SEPARATOR})[0-9]{{4}}\1[0-9]{{4}}\1[0-9]{{1,4}}"),
    re.compile(rf"[0-9]{{4}}({_SEPARATOR})[0-9]{{4}}\1[0-9]{{4}}\1[0-9]{{4}}\1[0-9]{{3}}"),
    re.compile(rf"[0-9]{{4}}({_SEPARATOR})[0-9]{{4}}\1[0-9]{{4}}(?!\1[0-9])"),
]
# Each network has its first digits and its lengths.
_NETWORKS = {
    "Visa": ("4", (13, 16, 19)),
    "Mastercard and Mir": ("5[1-5]|2[2-7]", (16,)),
    "American Express": ("3[47]", (15,)),
    "Diners Club": ("30[0-59]|3[689]", (14, 16)),
    "JCB": ("35", (16, 19)),
    "JCB, formerly": ("1800|2131", (15,)),
    "Maestro, Discover, UnionPay and RuPay": ("5[06-8]|6", range(12, 20)),
    "UnionPay, RuPay and Troy": ("8[12]|9792", (16,)),
}
_ZERO_FRACTION = re.compile(r"(?:\.0(?![0-9]))?")
_CUE = re.compile(r"card|\b(?:cc|pan|visa|amex|maestro|credit|debit|karte|carte|tarjeta)\b", re.IGNORECASE)
_OTHER_LABEL = re.compile(r"(?:(?:\b|_)(?i:id|ts|time|timestamp|size|bytes|seed|rng|ns)|[a-z]Id)\W{1,5}\Z|::\Z")


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, _ in scanner.find_anchors(_ANCHOR):
        for form in _FORMS:
            number = form.match(text, start)
            if number and _is_whole(text, number) and _is_card(text, start, keep_digits(number[0])):
                scanner.resume_at(number.end())
                yield Finding("card", start, number.end())
                break
        else:
            if not text[start + 4].isdigit():
                scanner.resume_at(start + 5)


def is_issued_number(digits: str) -> bool:
    """Says whether a network issues numbers like this one, and whether its check digit is right."""
    is_in_range = any(len(digits) in lengths and re.match(first, digits) for first, lengths in _NETWORKS.values())
    return is_in_range and luhn.is_valid(digits)


def _is_whole(text: str, number: re.Match[str]) -> bool:
    """Says whether the number stands alone. A table's export writes `.0` after it if its column has an empty cell."""
    fraction = _ZERO_FRACTION.match(text, number.end())
    return stands_alone(text, number.start(), fraction.end() if fraction else number.end())


def _is_card(text: str, start: int, digits: str) -> bool:
    if len(set(digits)) == 1 or not luhn.is_valid(digits):
        return False
    before = read_before(text, start, 40)
    if _OTHER_LABEL.search(before) or (before.endswith("+") and before[-2:-1] in (" ", '"', "'")):
        return False
    return is_issued_number(digits) or _CUE.search(before) is not None
