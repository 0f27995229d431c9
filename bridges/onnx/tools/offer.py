"""This module chooses which of a request's tools the model is shown."""

import re
from typing import NamedTuple

from bridges.onnx.engine.engine import Work
from bridges.onnx.llm.formats import ToolFormat
from bridges.onnx.llm.model import Model
from bridges.onnx.tools.relevance import Screening, screen_by_likelihood, screen_by_question
from bridges.protocol import Chat, Function, Invocation, Turn

_FAILURE = re.compile(r"\W*(error|failed|failure|exception|traceback)\b", re.IGNORECASE)


def current_round(turns: list[Turn]) -> list[Turn]:
    """Return the user's last message, and the turns that have followed it."""
    starts = [number for number, turn in enumerate(turns) if turn.role == "user"]
    return turns[starts[-1] :] if starts else turns


def calls_in(turns: list[Turn]) -> list[Invocation]:
    return [call for turn in turns for call in turn.calls]


class Offer(NamedTuple):
    """An offer holds the tools that the model is shown."""

    tools: list[Function]
    """If this is empty, the answer is text."""
    is_needed: bool = False
    """This is true if the request itself points to the tools."""
    max_distinct_tools: int | None = None
    """This many different tools may be called, if some are only offered in place of others."""


def choose_tools(model: Model, chat: Chat, tool_format: ToolFormat) -> Work[Offer]:
    """Return the tools to show: all of them, or for a format with a `screen` only those that the request needs."""
    if not chat.tools or not tool_format.screen or (chat.must_call and len(chat.tools) == 1):
        return Offer(chat.tools)
    turns = current_round(chat.messages)
    earlier = chat.messages[: len(chat.messages) - len(turns)]
    request = turns[0].content
    if earlier and earlier[-1].content.rstrip().endswith("?"):  # The user is answering the model's question.
        request = f"{current_round(earlier)[0].content} {request}"
    used = _select_called(chat.tools, calls_in(turns))
    unused = [tool for tool in chat.tools if tool not in used]
    to_retry = []
    if turns[-1].role == "tool" and _FAILURE.match(turns[-1].content):
        to_retry = [tool for tool in used if tool.name == turns[-1].name]

    if unused:
        screen = screen_by_question if tool_format.screen == "question" else screen_by_likelihood
        needed, rivals, best = yield from screen(model, request, unused, used)
    else:
        needed, rivals, best = Screening(needed=[], rivals=[], best=used[0])
    # "And in Rome?" resembles no tool, so the model is shown the last ones again, and left to decide.
    follow_up = [] if used else _select_called(chat.tools, calls_in(current_round(earlier)))
    tools = [*to_retry, *follow_up, *(tool for tool in needed + rivals if tool not in follow_up)]
    if not tools and chat.must_call:
        return Offer([tool for tool in chat.tools if tool in (*used, best)])
    return Offer(tools, is_needed=bool(needed and not used), max_distinct_tools=len(to_retry + needed) or len(tools))


def _select_called(tools: list[Function], calls: list[Invocation]) -> list[Function]:
    """Return the tools that any of the calls names."""
    return [tool for tool in tools if any(call.name == tool.name for call in calls)]
