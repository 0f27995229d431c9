"""Lets a stream's text through until something in it may be a tool call."""

import regex

from adapters.request import Tool, ToolCall
from adapters.tools.forms import FENCE, JSON_START, TAGS, split_calls

_OPENING = regex.compile(rf"\s{{0,64}}(?:{'|'.join(map(regex.escape, TAGS))}|(?:{FENCE})?{JSON_START})")


class Scanner:
    """From a sure opening on, everything is held to the end of the reply."""

    def __init__(self, tools: list[Tool]) -> None:
        self._tools = tools
        self._python = regex.compile(r"\s*\[?\L<names>\(", names=[tool.name for tool in tools])
        self._held: list[str] = []
        self._is_sure = False
        self._has_spoken = False

    def feed(self, piece: str) -> str:
        """The text that is now known to be no call."""
        self._held.append(piece)
        if self._is_sure:
            return ""
        text = "".join(self._held)
        found = None if self._has_spoken else self._python.match(text, partial=True)
        found = found or _OPENING.search(text) or _OPENING.search(text, partial=True)
        end = found.start() if found else len(text)
        self._is_sure, self._held = bool(found and not found.partial), [text[end:]]
        self._has_spoken = self._has_spoken or end > 0
        return text[:end]

    def end(self) -> tuple[str, list[ToolCall]]:
        """The rest of the text, and the calls."""
        # Some forms count only as the whole of a reply, so a mark stands for what has gone before.
        before = "." * self._has_spoken
        text, calls = split_calls(before + "".join(self._held), self._tools)
        return text[len(before) :], calls
