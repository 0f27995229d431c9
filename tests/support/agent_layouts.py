"""This module lays a file's text out as coding agents send it."""

import json
from collections.abc import Callable


def _prefix_lines(prefix: str) -> Callable[[str], str]:
    return lambda text: "".join(prefix.format(n) + line for n, line in enumerate(text.splitlines(True), start=8))


LAYOUTS: dict[str, Callable[[str], str]] = {
    "plain": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "arrows": _prefix_lines("{:6}→"),
    "tabs": _prefix_lines("{:6}\t"),
    "bars": _prefix_lines("{:05}| "),
    "grep": _prefix_lines("deploy/production/eu1/Secrets2/app.conf:{}:"),
    "added": _prefix_lines("+"),
    "removed": _prefix_lines("-"),
}


def escape(text: str) -> str:
    """Returns the text as it stands inside a JSON string."""
    return json.dumps(text)[1:-1]
