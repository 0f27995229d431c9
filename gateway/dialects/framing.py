"""Frames the events of a streamed reply."""

# JSON may hold these raw, but clients that read with `iter_lines()` would split an event at them.
_LINE_SEPARATORS = [(chr(code).encode(), b"\\u%04x" % code) for code in (0x85, 0x2028, 0x2029)]


def escape_line_separators(data: bytes) -> bytes:
    if not data.isascii():
        for separator, escaped in _LINE_SEPARATORS:
            data = data.replace(separator, escaped)
    return data
