"""This module finds telephone numbers.

Nearly any run of digits is a valid number somewhere. So a number needs a country code, a layout that only telephone
numbers have, or a word nearby that says what it is.
"""

import re
from collections.abc import Iterator

import phonenumbers

from gateway.privacy.detectors.card import is_issued_number
from gateway.privacy.detectors.numbers import DASHES, SPACES, keep_digits, stands_alone
from gateway.privacy.detectors.scanner import Anchor, Scanner, blank_escapes, read_before, starts_word
from gateway.privacy.findings import Finding

MIN_DIGITS = 7
MIN_UNSEPARATED_DIGITS = 10
MAX_DIGITS = 15
MAX_NUMBER_CHARACTERS = 80
MAX_CUE_DISTANCE_CHARACTERS = 48

_ANCHOR = Anchor(r"\(?\+?\(?[0-9]([ ().?/-]{0,3}[0-9]){6}")
_SEPARATOR = f"[{SPACES}.{DASHES}]"
_NUMBER = re.compile(
    rf"(?P<number>(?:\(\+?[0-9]{{1,5}}\){_SEPARATOR}?|\+)?[0-9]++"
    rf"(?:{_SEPARATOR}?\([0-9]{{1,5}}\){_SEPARATOR}?[0-9]++|{_SEPARATOR}[0-9]++(?!:[0-9])|/[0-9]{{3,}}+)*)"
    r"(?:,? ?(?:x|ext\.?|extension) ?[0-9]{1,6})?"
)
_GROUP = re.compile("[0-9]+")
_NORTH_AMERICAN = re.compile(
    rf"(?:(?:00)?1{_SEPARATOR})?(?:\([2-9][0-9]{{2}}\){_SEPARATOR}?[0-9]{{3}}{_SEPARATOR}"
    rf"|[2-9][0-9]{{2}}([.{DASHES}])[0-9]{{3}}\1)[0-9]{{4}}"
)
_AREA_IN_BRACKETS = re.compile(rf"\([0-9]{{2,5}}\){_SEPARATOR}?[0-9]{{2,5}}(?:{_SEPARATOR}[0-9]{{2,4}}){{1,3}}")
_WITH_TRUNK_PREFIX = re.compile(rf"0[1-9][0-9]{{0,3}}(?:(?:{_SEPARATOR}|/)[0-9]{{2,8}}){{1,4}}")
_ZIP_CODE = re.compile("[0-9]{5}-[0-9]{4}")
_YEAR = "(?:19|20)[0-9]{2}"
_DAY = "[0-3]?[0-9]"
_OTHER_NUMBERS = {
    "a date": rf"(?:{_YEAR}([-./]){_DAY}\1{_DAY}|{_DAY}([-./ ]){_DAY}\2{_YEAR})(?![0-9]).*",
    "a date of any year": "[0-9]{4}-[01][0-9]-[0-3][0-9]",
    "a compact date and time": rf"{_YEAR}(?:0[1-9]|1[0-2])[0-3][0-9](?:[- .]?[0-9]{{4,6}})?",
    "two years": f"{_YEAR}[/ {DASHES}]{_YEAR}",
    "seconds and a time zone": r"[0-9]{2}\.[0-9]{3,9}-[0-9]{2}00",
    "an IP address": r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}(?![0-9.]).*",
    "an SSN": "[0-9]{3}-[0-9]{2}-[0-9]{4}",
    "decimals": r"[0-9]+\.[0-9]+(?:[ -][0-9]+\.[0-9]+)*",
    "a list of digits": "(?:[0-9][ .-]){3}.*",
}
_SOMETHING_ELSE = re.compile("|".join(_OTHER_NUMBERS.values()))
_ROUND_AMOUNT = re.compile(r"[0-9]{1,3}(?:[ .][0-9]{3})*[ .]000")
# Domain registries write `+1.4155552671`, which is no decimal.
_REGISTRY_FORM = re.compile(r"\+[0-9]{1,3}\.[0-9]{9,10}")
_LABEL = (
    r"(?:tele|cell|smart)?phones?|tel|tele?f\w*|téléphone|teléfono|mobile?|móvil|celular|cell|handy|fax|whatsapp|sms"
    r"|hotline|helpline|landline|voicemail|msisdn|телефон|тел"
)
_VERB = r"call(?:s|ed|ing)?|dial(?:l?ed|l?ing)?|ring|text(?:ed|ing)?|messages?|contact(?:ed)?|reach(?:ed)?|answer\w*"
_STRONG_CUE = re.compile(rf"(?<![^\W_])(?:{_LABEL})(?![^\W_])|電話|电话|手机|전화|☎|📞", re.IGNORECASE)
_WEAK_CUE = re.compile(rf"\b(?:{_VERB}|number|office|home|work|desk)\b", re.IGNORECASE)
_ADDRESSED_TO_A_PERSON = re.compile(
    r"\b(?:(?:me|us|him|her|them) (?:at|on)|(?:my|his|her|our|your) number(?: is)?):? \Z", re.IGNORECASE
)
_LABEL_AFTER = re.compile(rf"[ (-]{{1,3}}(?:{_LABEL}|office|home|work)\b(?! ?[:=.]? ?[0-9+(])", re.IGNORECASE)
_OTHER_LABEL = re.compile(
    r"(?:\b|_)(?:id|order|invoice|account|serial|tracking|reference|ref|ticket|case|licen[cs]e|passport|isbn|zip|code"
    r"|version|port|pid|size|bytes|time|timestamp|card|ssn)(?: (?:number|no))?(?: is)?\W{1,5}\Z|[$€£#] ?\Z",
    re.IGNORECASE,
)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_ITALY = 39
# These are the calling codes of large countries whose national numbers begin with a zero.
_TRUNK_COUNTRIES = (44, 49, 33, 61, 81, 91, 86, 31, 32, 41, 43, 46, 39, 27, 82, 90, 62, 64, 353, 358, 380, 234)


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for anchor_start, anchor_end in scanner.find_anchors(_ANCHOR):
        # The anchor may begin with a bracket of the sentence, or with the digits of an escape.
        match = _match_number(text, anchor_start, anchor_end)
        if match is None:
            continue
        scanner.resume_at(match.end())
        end = _find_end(scanner, match)
        if end is not None:
            scanner.resume_at(end)
            yield Finding("phone", match.start(), end)
        elif " " in match[0]:
            # Other numbers may stand next to this one, as a postcode does in an address.
            for inner in _NORTH_AMERICAN.finditer(text, *match.span()):
                if stands_alone(text, *inner.span()):
                    yield Finding("phone", *inner.span())


def _match_number(text: str, start: int, end: int) -> re.Match[str] | None:
    for position in range(start, min(end, start + 5)):
        match = _NUMBER.match(text, position, position + MAX_NUMBER_CHARACTERS)
        if match and starts_word(text, position):
            return match
    return None


def _find_end(scanner: Scanner, match: re.Match[str]) -> int | None:
    """Returns where the telephone number ends, or None if the match is none."""
    text, number = scanner.text, match["number"]
    digits = keep_digits(number)
    if len(digits) < MIN_DIGITS or not stands_alone(text, *match.span()):
        return None
    if "+" in number and _is_international(number):
        return match.end()
    # Another number may follow a telephone number after a space.
    if "+" in number:
        for space in reversed(list(re.finditer(" ", number))):
            scanner.checkpoint()
            if _is_international(number[: space.start()]):
                return match.start() + space.start()
    # What is left of a plus is the mark of a diff.
    number = number.removeprefix("+")
    if len(digits) > MAX_DIGITS or len(set(digits)) == 1 or _SOMETHING_ELSE.fullmatch(number):
        return None
    if is_issued_number(digits):
        return None
    before = _CAMEL_CASE.sub(" ", read_before(text, match.start(), MAX_CUE_DISTANCE_CHARACTERS))
    after = blank_escapes(text[match.end() : match.end() + 20])
    if _OTHER_LABEL.search(before):
        return None
    return match.end() if _has_cue(number, before, after) or _has_national_layout(scanner, number) else None


def _is_international(number: str) -> bool:
    digits = keep_digits(number)
    if not MIN_DIGITS < len(digits) <= MAX_DIGITS + 1:
        return False
    if number[1:].isdigit() or _REGISTRY_FORM.fullmatch(number):
        # A signed number looks the same, so this one must be in a range that is in use.
        return len(digits) >= MIN_UNSEPARATED_DIGITS and _is_in_use(number)
    if _SOMETHING_ELSE.fullmatch(number[1:]):
        return False
    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE


def _has_cue(number: str, before: str, after: str) -> bool:
    if _STRONG_CUE.search(before) or _LABEL_AFTER.match(after) or _ADDRESSED_TO_A_PERSON.search(before):
        return True
    groups = _GROUP.findall(number)
    is_grouped = len(groups) > 1 and min(map(len, groups[1:])) > 1 and not _ROUND_AMOUNT.fullmatch(number)
    return is_grouped and _WEAK_CUE.search(before) is not None


def _has_national_layout(scanner: Scanner, number: str) -> bool:
    if _NORTH_AMERICAN.fullmatch(number) or _AREA_IN_BRACKETS.fullmatch(number):
        return True
    digits = keep_digits(number)
    if number.startswith("00") and not number.isdigit():
        return len(digits) > 10 and len(_GROUP.findall(number)[0]) in (4, 5) and _is_in_use("+" + digits[2:])
    if not 9 <= len(digits) <= 12 or not _WITH_TRUNK_PREFIX.fullmatch(number) or _ZIP_CODE.fullmatch(number):
        return False
    for country in _TRUNK_COUNTRIES:
        scanner.checkpoint()
        # Only Italy keeps the zero after its calling code.
        national = phonenumbers.PhoneNumber(country, int(digits), italian_leading_zero=country == _ITALY)
        if phonenumbers.is_valid_number(national):
            return True
    return False


def _is_in_use(number: str) -> bool:
    try:
        return phonenumbers.is_valid_number(phonenumbers.parse(number))
    except phonenumbers.NumberParseException:
        return False
