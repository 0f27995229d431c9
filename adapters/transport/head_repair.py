"""This module rewrites a response's head that the strict parser refuses, but that RFC 9112 lets a client accept."""

import re

_END_OF_HEAD = re.compile(rb"\n\r?\n")
_INTERIM_STATUS_LINE = re.compile(rb"HTTP/1\.[01] 1\d\d")
_LINE_FOLD = re.compile(rb"\r?\n[ \t]++")


def repair_head(received: bytes) -> bytes | None:
    """Return the start of a response with its head in the strict form, or None if more of the head must arrive."""
    start = 0
    for end in _END_OF_HEAD.finditer(received):
        if not _INTERIM_STATUS_LINE.match(received, start):
            return _rewrite(received[start : end.start()]) + received[end.end() :]
        start = end.end()
    return None


def _rewrite(head: bytes) -> bytes:
    """Unfold the headers, end each line with CRLF, and leave one statement of the body's length.

    Lengths that disagree are all kept, so that the parser refuses them.
    """
    lines = []
    lengths: set[bytes] = set()
    has_transfer_encoding = False
    for line in _LINE_FOLD.sub(b" ", head).splitlines():
        name, _, value = line.lower().partition(b":")
        if name == b"content-length":
            lengths.update(length.strip() for length in value.split(b","))
            continue
        if name == b"transfer-encoding":
            has_transfer_encoding = True
        lines.append(line)
    if not has_transfer_encoding:
        lines += [b"content-length: " + length for length in lengths]
    # If the server meant another length, the rest of its body must not be read as the next request's reply.
    lines.append(b"connection: close")
    return b"\r\n".join(lines) + b"\r\n\r\n"
