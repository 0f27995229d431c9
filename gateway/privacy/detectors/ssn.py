"""This module finds Social Security numbers of the United States."""

import re
from collections.abc import Iterator

from stdnum.us import ssn

from gateway.privacy.detectors.numbers import DASHES, SPACES, keep_digits, stands_alone
from gateway.privacy.detectors.scanner import Anchor, Scanner, read_before
from gateway.privacy.findings import Finding

_ANCHOR = Anchor(r"[0-9]{3}[ .?-][0-9]{2}[ .?-][0-9]{4}|[0-9]{9}")
_DASHED = re.compile(rf"[0-9]{{3}}[{DASHES}][0-9]{{2}}[{DASHES}][0-9]{{4}}")
_OTHER_FORM = re.compile(rf"[0-9]{{3}}([{SPACES}.]?)[0-9]{{2}}\1[0-9]{{4}}")
_CUE = re.compile(r"(?<![a-z])ssn|social.?security|\bss ?#", re.IGNORECASE)


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    for start, end in scanner.find_anchors(_ANCHOR):
        if not stands_alone(text, start, end):
            continue
        number = text[start:end]
        # Nine digits without dashes could be anything, so they need a label.
        is_labelled = _OTHER_FORM.fullmatch(number) and _CUE.search(read_before(text, start, 50))
        if (_DASHED.fullmatch(number) or is_labelled) and ssn.is_valid(keep_digits(number)):
            yield Finding("ssn", start, end)
