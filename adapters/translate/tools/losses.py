"""This module lists what a request loses when its tools, calls and results become the text of a prompt."""

from collections.abc import Iterable, Iterator

from adapters.request import (
    AssistantMessage,
    ChatRequest,
    Message,
    Native,
    Part,
    SystemMessage,
    TextPart,
    Tool,
    ToolCall,
    ToolMessage,
)
from adapters.translate.native_fields import list_reportable_fields


def note_losses(request: ChatRequest) -> Native:
    """Return the request's native fields, with the name of each loss as a field of a protocol that no provider speaks.

    The repair that follows names those in `x-hobgate-dropped`, as it does all fields of another protocol.
    """
    lost_names = dict.fromkeys(_list_losses(request), True)
    return request.native | {"prompted_tools": lost_names} if lost_names else request.native


def _list_losses(request: ChatRequest) -> Iterator[str]:
    yield from _name_fields("tools", request.callable_tools)
    first = request.messages[0] if request.messages else None
    if isinstance(first, SystemMessage) and request.callable_tools:
        yield from _name_fields("messages", first.parts)
    for message in request.messages:
        if isinstance(message, ToolMessage):
            texts = [part for part in message.parts if isinstance(part, TextPart)]
            yield from _name_fields("messages", [message, *texts])
        elif isinstance(message, AssistantMessage) and message.tool_calls:
            yield from _name_fields("messages", [message, *message.tool_calls])
            for part in message.parts:
                if isinstance(part, TextPart):
                    yield from _name_fields("messages", [part])
                else:
                    yield "messages.content"
            if message.sealed:
                yield "messages.reasoning"


def _name_fields(place: str, holders: Iterable[Message | Part | Tool | ToolCall]) -> Iterator[str]:
    for holder in holders:
        for fields in (holder.extra, *holder.native.values()):
            for name in list_reportable_fields(fields):
                yield f"{place}.{name}"
