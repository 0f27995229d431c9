"""This module finds email addresses."""

import re
from collections.abc import Iterator

from gateway.privacy.detectors.scanner import Anchor, Scanner
from gateway.privacy.findings import Finding

MAX_LOCAL_CHARACTERS = 128
MAX_DOMAIN_CHARACTERS = 255

_ANCHOR = Anchor(r"[A-Za-z0-9_?+-](@|%40)[A-Za-z0-9?\\-]+\.[A-Za-z0-9?\\]")
# Latin, Greek and Cyrillic letters count. Scripts without spaces do not, or an address would take in its sentence.
_LETTER = r"(?:[A-Za-z0-9À-ÖØ-öø-ԯ]|\\u0(?:0[c-fC-F]|[1-4][0-9a-fA-F])[0-9a-fA-F])"
_DOMAIN = re.compile(
    rf"(?:{_LETTER}(?:{_LETTER}|-)*+\.)+(xn--[a-z0-9-]+|[a-z]{{2,24}}|[A-Z][A-Za-z]{{1,23}}|рф)(?![A-Za-z0-9_(])"
)
_LOCAL_OR_ESCAPE = re.compile(
    rf"(?P<local>(?:{_LETTER}|_)(?:{_LETTER}|[_+-]|[.'](?![.'])|%2[bB])*+)"
    r"|(?:\x1b|\\u001[bB])\[[0-9;]*[mK]|\\u[0-9a-fA-F]{4}|\\.|%[0-9A-F]{2}"
)
_STRING_PREFIX = re.compile(r"[bfru]{1,2}'")
_URL_USER = re.compile(r"""://(?:[^\s/"'<>,?\\]*+|[^\s/:]*+:(?![0-9]+[/?])[^\s"'<>,\\]*+)\Z""")
_STOCK_PASSWORD = re.compile(r":(?:pass|passwd|password|pwd|secret)\Z")
_REMOTE_PATH = re.compile(r":(?:[0-9]{2,5}\b|[~/]|[\w.-]+/)")
# These are endings of files and units, as in `icon@2x.png` and `getty@tty1.service`, and no top-level domains.
_FILE_ENDINGS = {
    *("png", "jpg", "jpeg", "gif", "svg", "webp", "avif", "ico", "js", "mjs", "ts", "tsx", "jsx", "css", "json"),
    *("html", "txt", "yml", "yaml", "service", "socket", "timer", "patch", "tgz", "gz"),
}


def find(scanner: Scanner) -> Iterator[Finding]:
    text = scanner.text
    previous_end = 0
    for start, _ in scanner.find_anchors(_ANCHOR):
        at = start + 1
        domain_start = at + len("@" if text[at] == "@" else "%40")
        scanner.resume_at(domain_start)
        domain = _DOMAIN.match(text, domain_start, domain_start + MAX_DOMAIN_CHARACTERS)
        if domain is None or domain[1].lower() in _FILE_ENDINGS:
            continue
        first = _find_local_start(text, max(previous_end, at - MAX_LOCAL_CHARACTERS), at)
        if first is None or _is_login(text, first, at, domain.end()):
            continue
        previous_end = domain.end()
        yield Finding("email", first, domain.end())


def _find_local_start(text: str, limit: int, at: int) -> int | None:
    """Returns where the part before the at sign starts. It reads forwards, since only so can escapes be told."""
    limit = max(limit, text.rfind(" ", limit, at))
    tokens = list(_LOCAL_OR_ESCAPE.finditer(text, limit, at))
    if not tokens or tokens[-1].end() != at or tokens[-1].lastgroup != "local":
        return None
    prefix = _STRING_PREFIX.match(text, tokens[-1].start(), at)
    return prefix.end() if prefix else tokens[-1].start()


def _is_login(text: str, start: int, at: int, end: int) -> bool:
    """Says whether this is a user or a password before a host, as in a URL or in `git@host:path`."""
    before = text[max(0, start - MAX_LOCAL_CHARACTERS) : at]
    if text[at] != "@":
        return False
    if text[start:at] == "git" or _REMOTE_PATH.match(text, end, end + 64) or _STOCK_PASSWORD.search(before):
        return True
    return _URL_USER.search(before) is not None
