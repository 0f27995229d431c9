"""This module finds the lines of private keys: PEM, OpenSSH, PGP and PuTTY."""

import re
from collections.abc import Iterator

from gateway.privacy.detectors.plausibility import looks_random
from gateway.privacy.detectors.scanner import MAX_STEP_CHARACTERS, Anchor, Scanner, starts_word
from gateway.privacy.findings import Finding

MIN_FULL_LINE_CHARACTERS = 40
MAX_HEADER_LINES = 8
MAX_SHORT_LINES = 2
MAX_LINE_CHARACTERS = 400
"""This is how much of a line is searched for the start of its base64. The base64 itself may be of any length."""

_ANCHOR = Anchor(r"---- ?(BEGIN|END) [A-Z0-9 ]{0,24}(PRIVATE|SECRET) KEY( BLOCK)? ?-----?|Private-Lines: [0-9]+")
_LINE_BREAK = re.compile(r"\r\n?|\n|(?:\\{1,4}r)?\\{1,4}n|&#(?:10|xA);|<br ?/?>")
_BASE64_UNIT = r"[A-Za-z0-9+/=]++|\\/|\\u00(?:2[bB]|3[dD])"
_BASE64 = re.compile(rf"(?:{_BASE64_UNIT})*+")
_TOKEN = re.compile(rf"(?P<base64>(?:{_BASE64_UNIT})++)|\\u[0-9a-fA-F]{{4}}|\\.")
# A file's name before a line, as grep prints it, is followed by something else.
_AFTER_BASE64 = re.compile(r"""[\s"'`\\<&,;)\]…]|\Z|----|\.\.\.""")
_HEADER = re.compile(r"(?:Proc-Type|DEK-Info|Version|Comment|Charset|Hash): ")
_LAST_LINE = re.compile(r"---- ?END |Private-MAC")
_CHECKSUM = re.compile(r"(?<![\w=])=[A-Za-z0-9+/]{4}\W*\Z|\\(?:[nt]|u2192)=[A-Za-z0-9+/]{4}\Z")
_LINE_PREFIX = re.compile(r"(?:\S*[:-][0-9]+[:-]|\S+:)?(?:\\t|\\u[0-9a-f]{4}|\\n|[\W0-9])*")


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    read_until = 0
    for start, end in scanner.find_anchors(_ANCHOR):
        if "END " in text[start : start + 9]:
            spans = _read_backwards(scanner, max(read_until, start - MAX_STEP_CHARACTERS), start)
        else:
            spans = _read_forwards(scanner, end)
        is_in_added_lines = text[max(0, start - 2) : start].rstrip("-").endswith("+")
        read_until = end
        for number, (first, last) in enumerate(spans):
            scanner.checkpoint()
            # The plus of a diff is also a character of base64. Keys have lines of 64, 70 or 76 characters.
            if text[first] == "+" and last - first > 1 and (is_in_added_lines or last - first in (65, 71, 77)):
                first += 1
            yield Finding("secrets", first, last, is_continuation=number > 0)
            read_until = max(read_until, last)
        scanner.resume_at(read_until)


def _read_forwards(scanner: Scanner, position: int) -> Iterator[tuple[int, int]]:
    """Yields the base64 that follows a BEGIN line, until a line holds something else."""
    text = scanner.text
    has_begun = False
    other_lines = 0
    while position < len(text) and other_lines <= MAX_HEADER_LINES:
        scanner.checkpoint()
        end, next_line = _find_line_end(text, position)
        last_line = _LAST_LINE.search(text, position, end)
        if last_line:
            end = last_line.start()
        tokens = [] if _HEADER.search(text, position, end) else _list_tokens(scanner, position, end)
        full = next((token for token in tokens if _is_full_line(text, token)), None)
        if full:
            yield full
            has_begun = True
            other_lines = 0
            position = full[1]
            continue
        other_lines += 1
        if tokens and has_begun and _is_short_line(text, position, tokens[-1], next_line):
            yield tokens[-1]
        elif tokens and _LINE_PREFIX.fullmatch(text, position, end) is None and (has_begun or other_lines > 2):
            return
        if last_line:
            return
        position = next_line


def _read_backwards(scanner: Scanner, limit: int, position: int) -> Iterator[tuple[int, int]]:
    """Yields the base64 before an END line whose BEGIN line is cut off, as in the tail of a file."""
    text = scanner.text
    lines = []
    for line_break in _LINE_BREAK.finditer(text, limit, position):
        scanner.checkpoint()
        lines.append((limit, line_break.start()))
        limit = line_break.end()
    spans: list[tuple[int, int]] = []
    has_full_line = False
    for start, end in reversed(lines):
        scanner.checkpoint()
        if end - start > MAX_LINE_CHARACTERS:
            break
        tokens = _list_tokens(scanner, start, end)
        if not tokens and _LINE_PREFIX.fullmatch(text, start, end):
            continue
        if tokens and _is_full_line(text, tokens[-1]):
            has_full_line = True
        elif not tokens or has_full_line or len(spans) == MAX_SHORT_LINES:
            break
        spans.append(tokens[-1])
    if has_full_line:
        yield from reversed(spans)


def _find_line_end(text: str, position: int) -> tuple[int, int]:
    """Returns where the line ends, and where the next one starts."""
    limit = min(len(text), position + MAX_LINE_CHARACTERS)
    line_break = _LINE_BREAK.search(text, position, limit)
    return line_break.span() if line_break else (limit, limit)


def _list_tokens(scanner: Scanner, start: int, end: int) -> list[tuple[int, int]]:
    """Lists the runs of base64 that start in a line, without line numbers, file names and operators."""
    text = scanner.text
    tokens: list[tuple[int, int]] = []
    for token in _TOKEN.finditer(text, start, end):
        run = token["base64"]
        if run is None or run in ("+", "//") or not starts_word(text, token.start()):
            continue
        last = token.end()
        if last >= start + MAX_LINE_CHARACTERS - len(r"\u002b") and looks_random(run):
            last = scanner.read_run(_BASE64, last)
            return [*tokens, (token.start(), last)]
        if not run.isdigit() and _AFTER_BASE64.match(text, last):
            tokens.append((token.start(), last))
    return tokens


def _is_full_line(text: str, token: tuple[int, int]) -> bool:
    start, end = token
    return end - start >= MIN_FULL_LINE_CHARACTERS or (end - start >= 16 and looks_random(text[start:end]))


def _is_short_line(text: str, line_start: int, token: tuple[int, int], next_line: int) -> bool:
    """Says whether a short token is the key's last line or PGP's checksum, rather than a word after a cut-off key."""
    start, end = token
    if _LINE_PREFIX.fullmatch(text, line_start, start) is None:
        return False
    run = text[start:end]
    if "=" in run or looks_random(run):
        return True
    limit = _find_line_end(text, next_line)[0]
    return bool(_LAST_LINE.search(text, end, limit) or _CHECKSUM.search(text, end, limit))
