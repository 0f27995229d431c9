"""Lets a stream's text through until something in it may be a tool call."""

import re

import regex

from adapters.errors import ErrorCode, GatewayError
from adapters.limited import LimitExceeded, run_limited
from adapters.request import Tool, ToolCall
from adapters.translate.tools.forms import FENCE, JSON_START, MAX_GAP_CHARACTERS, TAGS, split_calls

MAX_LEADING_SPACES = 64
"""This much white space before a call is held back with it."""
MAX_OPENING_CHARACTERS = 3 * MAX_GAP_CHARACTERS + 64
"""An opening has at most three gaps, and a few short words."""

_OPENING = re.compile("|".join([*map(re.escape, TAGS), FENCE + JSON_START, JSON_START]))
_PARTIAL_OPENING = regex.compile(_OPENING.pattern)  # Only `regex` finds a match that the end of the text cuts off.
_BEFORE_NAME = re.compile(rf"\s{{0,{MAX_GAP_CHARACTERS}}}\[?")


class Scanner:
    """From a sure opening on, everything is held to the end of the reply.

    `feed` runs on the event loop. It looks again at only a bounded tail of the text, so its time is linear.
    """

    def __init__(self, tools: list[Tool]) -> None:
        self._tools = tools
        self._held: list[str] = []
        self._is_sure = False
        self._has_spoken = False

    def feed(self, piece: str) -> str:
        """The text that is now known to be no call."""
        self._held.append(piece)
        if self._is_sure:
            return ""
        text = "".join(self._held)
        end, self._is_sure = self._find_opening(text)
        self._held = [text[end:]]
        self._has_spoken = self._has_spoken or end > 0
        return text[:end]

    def end(self) -> tuple[str, list[ToolCall]]:
        """The rest of the text, and the calls. The cost is not bounded, so the server calls `finish`."""
        # Some forms count only as the whole of a reply, so a mark stands for what has gone before.
        before = "." if self._has_spoken else ""
        text, calls = split_calls(before + "".join(self._held), self._tools)
        return text[len(before) :], calls

    async def finish(self) -> tuple[str, list[ToolCall]]:
        """`end`, in a limited worker if there may be calls to read."""
        if not self._is_sure:
            return "".join(self._held), []
        try:
            return await run_limited(self.end)
        except RecursionError:
            message = "The tool calls in the model's reply are nested too deeply. Try again, or use a stronger model."
            raise GatewayError(ErrorCode.PARSE_ERROR, message) from None
        except LimitExceeded as error:
            message = f"Reading the tool calls in the model's reply {error}. Try again, or use a stronger model."
            raise GatewayError(ErrorCode.PARSE_ERROR, message) from None

    def _find_opening(self, text: str) -> tuple[int, bool]:
        """Where a call may begin, and whether it surely does."""
        before_name = _BEFORE_NAME.match(text)
        if before_name and not self._has_spoken:  # A call in Python's syntax can only begin the reply.
            name, bracket, _ = text[before_name.end() :].partition("(")
            if bracket and any(tool.name == name for tool in self._tools):
                return 0, True
            if not bracket and any(tool.name.startswith(name) for tool in self._tools):
                return 0, False
        if found := _OPENING.search(text):
            return _with_leading_spaces(text, found.start()), True
        begun = _PARTIAL_OPENING.search(text, max(len(text) - MAX_OPENING_CHARACTERS, 0), partial=True)
        return _with_leading_spaces(text, begun.start() if begun else len(text)), False


def _with_leading_spaces(text: str, start: int) -> int:
    earliest = max(start - MAX_LEADING_SPACES, 0)
    return earliest + len(text[earliest:start].rstrip())
