"""This module holds what the dialects share for framing a streamed reply."""

SSE_CONTENT_TYPE = b"text/event-stream; charset=utf-8"

# JSON may hold these characters unescaped, but a client that reads with `iter_lines()` would split an event at them.
_LINE_SEPARATOR_ESCAPES = (
    ("\u0085".encode(), b"\\u0085"),
    ("\u2028".encode(), b"\\u2028"),
    ("\u2029".encode(), b"\\u2029"),
)


def escape_line_separators(data: bytes) -> bytes:
    """Escape Unicode's line separators in encoded JSON, so that every client reads it as one line."""
    if not data.isascii():
        for separator, escape in _LINE_SEPARATOR_ESCAPES:
            data = data.replace(separator, escape)
    return data
