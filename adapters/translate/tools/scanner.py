"""This module lets a streamed reply's text through to the client until something in it may be a tool call."""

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
_BEFORE_PYTHON_CALL = re.compile(rf"\s{{0,{MAX_GAP_CHARACTERS}}}\[?")


class Scanner:
    """This class separates the text of one streamed reply from the tool calls that are written in it.

    An opening is a tag or other mark with which a call begins. Text that may be the start of an opening is held back
    until the next pieces decide it. After a complete opening, everything is held back to the end of the reply.

    `feed` runs on the event loop. It searches only a bounded tail of the text again, so its total time is linear.
    """

    def __init__(self, tools: list[Tool]) -> None:
        self._tools = tools
        self._held_pieces: list[str] = []
        self._has_opening = False
        self._has_released_text = False

    @property
    def held_text(self) -> str:
        """Return the text that `feed` has held back, unchanged."""
        return "".join(self._held_pieces)

    def feed(self, piece: str) -> str:
        """Take the next piece of the reply, and return the text that is now known not to be part of a call."""
        self._held_pieces.append(piece)
        if self._has_opening:
            return ""
        text = "".join(self._held_pieces)
        hold_from, self._has_opening = self._find_opening(text)
        self._held_pieces = [text[hold_from:]]
        if hold_from > 0:
            self._has_released_text = True
        return text[:hold_from]

    def end(self) -> tuple[str, list[ToolCall]]:
        """Return the held text without its calls, and the calls. This has no time limit, so a server calls `finish`."""
        # Some forms count as calls only if they are the whole reply, so a full stop stands for the released text.
        placeholder = "." if self._has_released_text else ""
        text, calls = split_calls(placeholder + self.held_text, self._tools)
        return text[len(placeholder) :], calls

    async def finish(self) -> tuple[str, list[ToolCall]]:
        """Return what `end` returns. If there may be calls to parse, a worker with limits does the parsing."""
        if not self._has_opening:
            return self.held_text, []
        try:
            return await run_limited(self.end)
        except RecursionError:
            message = "The tool calls in the model's reply are nested too deeply. Try again, or use a stronger model."
            raise GatewayError(ErrorCode.PARSE_ERROR, message) from None
        except LimitExceeded as error:
            message = f"Reading the tool calls in the model's reply {error}. Try again, or use a stronger model."
            raise GatewayError(ErrorCode.PARSE_ERROR, message) from None

    def _find_opening(self, text: str) -> tuple[int, bool]:
        """Return the position from which the text must be held back, and whether a complete opening is there."""
        before_call = _BEFORE_PYTHON_CALL.match(text)
        if before_call and not self._has_released_text:  # A call in Python's syntax can only begin the reply.
            name, parenthesis, _ = text[before_call.end() :].partition("(")
            if parenthesis and any(tool.name == name for tool in self._tools):
                return 0, True
            if not parenthesis and any(tool.name.startswith(name) for tool in self._tools):
                return 0, False
        opening = _OPENING.search(text)
        if opening:
            return _include_leading_spaces(text, opening.start()), True
        tail_start = max(len(text) - MAX_OPENING_CHARACTERS, 0)
        partial_opening = _PARTIAL_OPENING.search(text, tail_start, partial=True)
        start = partial_opening.start() if partial_opening else len(text)
        return _include_leading_spaces(text, start), False


def _include_leading_spaces(text: str, start: int) -> int:
    """Return `start` moved back over the white space before it, by at most `MAX_LEADING_SPACES`."""
    earliest = max(start - MAX_LEADING_SPACES, 0)
    return earliest + len(text[earliest:start].rstrip())
