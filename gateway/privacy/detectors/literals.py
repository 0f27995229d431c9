"""This module reads a value as code and configuration files write it: in quotes, or bare.

The text around it may have been escaped as JSON, so a value ends before an escaped line break or closing quote.
"""

import re
from typing import NamedTuple

from gateway.privacy.detectors.plausibility import MAX_SAMPLE_CHARACTERS
from gateway.privacy.detectors.scanner import Scanner

_BREAKS = r"\n\r\v\f\x1c-\x1e\x85\u2028\u2029"
_ESCAPE = rf"\\u(?!000[aAdD]|002[27]|202[89])[0-9a-fA-F]{{4}}|\\[^nru{_BREAKS}]|\\u(?=.{{0,3}}[^0-9a-fA-F])"
_BARE_ESCAPE = r"""\\u(?!00[01]|002[27]|202[89])[0-9a-fA-F]{4}|\\(?!\\[nr]|\\\\")[^\snrtu"']"""

_OPENING = re.compile(r"""(?:[bBrRuUfFL@]{1,2})?((?:\\{0,3}["']){3}(?=\w)|\\{0,3}["'`]|\\u002[27])""")
# A double quote before these characters may close a JSON string around the text.
_INNER_QUOTE = r'"(?![,:}\]]|\Z)'
_QUOTED = {
    '"': re.compile(rf'(?:[^"\\{_BREAKS}]++|{_ESCAPE})*+'),
    "'": re.compile(rf"""(?:[^'"\\{_BREAKS}]++|{_ESCAPE}|{_INNER_QUOTE})*+"""),
    "`": re.compile(rf'(?:[^`"\\{_BREAKS}]++|{_ESCAPE}|{_INNER_QUOTE})*+'),
    # Inside escaped quotes, the file's own backslash is doubled, and what it escapes is escaped again.
    '\\"': re.compile(rf"""(?:[^"\\{_BREAKS}]++|\\\\(?:\\["\\]|[^"\\nr{_BREAKS}])|(?!\\["\\])(?:{_ESCAPE}))*+"""),
}
_OTHER_QUOTED = re.compile(rf"""[^"'`\\{_BREAKS}]*+""")
_BARE = re.compile(rf"""(?:[^\s"'`\\\x1b]++|{_BARE_ESCAPE}|["'`](?=[A-Za-z0-9]))*+""")
_IN_QUERY = re.compile(rf"""(?:[^\s"'`\\&#<>)\x1b]++|(?!\\u0026)(?:{_BARE_ESCAPE}))*+""")
_IN_LIST = re.compile(rf"""(?:[^\s"'`\\;\x1b]++|{_BARE_ESCAPE})*+""")
_IN_OBJECT = re.compile(rf"""(?:[^\s"'`\\,;\x1b]++|{_BARE_ESCAPE})*+""")
_BETWEEN_STRINGS = re.compile(r"[,:}\]].*[,:{\[]")
_IN_ELEMENT = re.compile(rf"""(?:[^\s"\\<]++|{_BARE_ESCAPE})*+""")
_BARE_RUNS = {"": _BARE, "&": _IN_QUERY, ";": _IN_LIST, ",": _IN_OBJECT, "<": _IN_ELEMENT}


class Literal(NamedTuple):
    """A literal is judged by its first characters, so that a long one is read to its end only if it is a secret."""

    start: int
    sample: str
    is_quoted: bool
    run: re.Pattern[str]
    is_whole: bool

    def read_end(self, scanner: Scanner) -> int:
        end = self.start + len(self.sample)
        return end if self.is_whole else scanner.read_run(self.run, end)


def read_literal(scanner: Scanner, position: int, terminator: str = "") -> Literal | None:
    """Reads the literal that starts here. A bare one also ends at the terminator: `&`, `;`, `,` or `<`."""
    text = scanner.text
    opening = _OPENING.match(text, position)
    run = _BARE_RUNS[terminator]
    if opening:
        position = opening.end()
        run = _QUOTED.get(opening[1], _OTHER_QUOTED)
    match = run.match(text, position, position + MAX_SAMPLE_CHARACTERS)
    if match is None or not match[0]:
        return None
    sample = match[0]
    is_whole = len(sample) < MAX_SAMPLE_CHARACTERS - len(r"\\u0000")
    if opening and is_whole and not text.startswith(opening[1], match.end()) and " " in sample:
        # The quote closed another string, as in `input("Password: ") or default`.
        return None
    if opening and _BETWEEN_STRINGS.fullmatch(sample):
        return None
    if not opening and is_whole:
        sample = _trim(sample)
    return Literal(position, sample, opening is not None, run, is_whole)


def _trim(value: str) -> str:
    """Takes off the punctuation that belongs to the code around a bare value."""
    value = re.sub(r"\)+:$", ")", value).rstrip(",;")
    for opening, closing in ("()", "[]", "{}", "()"):
        if opening not in value:
            value = value.rstrip(closing + ",;")
    return value
