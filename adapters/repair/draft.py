"""This module defines the state that the steps of a repair share."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from adapters.profile import Profile
from adapters.repair.protocols import Traits
from adapters.request import AssistantMessage, ChatRequest, Message, Native, Part, TextPart, ToolCall

MAX_DROPPED_NAME_CHARACTERS = 100


class Draft(Struct):
    """This class holds a request while it is repaired, and what the client must be told or given back afterwards."""

    request: ChatRequest
    profile: Profile
    protocol: str
    traits: Traits
    dropped: dict[str, None] = {}
    """This ordered set holds the names for `x-hobgate-dropped`."""
    original_names: dict[str, str] = {}
    """This maps each tool's name that was replaced to the name that the client gave."""
    custom_tools: set[str] = set()
    """The client knows the functions with these names as custom tools, which take free text."""

    def update(self, **fields: Any) -> None:
        """Set fields of the request."""
        self.request = replace(self.request, **fields)

    def report(self, name: str) -> None:
        """Name something that does not reach the model as the client sent it."""
        self.dropped[name[:MAX_DROPPED_NAME_CHARACTERS]] = None

    def carries(self, name: str) -> bool:
        """Return whether the writer translates another protocol's native field of this name."""
        for setting, field in self.traits.foreign_fields_by_setting.items():
            if field == name and getattr(self.profile, setting):
                return True
        return name in self.traits.foreign_fields

    def keep_carried(self, native: Native) -> Native:
        """Return those of a part's native fields that the writer translates, for the text that replaces the part."""
        kept: Native = {}
        for protocol, fields in native.items():
            for name in filter(self.carries, fields):
                kept.setdefault(protocol, {})[name] = fields[name]
        return kept

    def map_parts(self, kind: type[Part], change: Callable[[Any, Message], Part | None]) -> None:
        """Replace each part of one class by what `change(part, its message)` returns. None removes the part."""
        messages = []
        for message in self.request.messages:
            if isinstance(message.content, list) and kind in map(type, message.content):
                changed = [change(part, message) if type(part) is kind else part for part in message.content]
                message = with_parts(message, [part for part in changed if part is not None])
            messages.append(message)
        self.update(messages=messages)

    def list_calls(self) -> list[ToolCall]:
        """Return the tool calls of the history."""
        replies = [message for message in self.request.messages if isinstance(message, AssistantMessage)]
        return [call for reply in replies for call in reply.tool_calls]

    def map_calls(self, change: Callable[[ToolCall], ToolCall]) -> None:
        """Replace each tool call of the history by what `change` returns."""
        messages = []
        for message in self.request.messages:
            if isinstance(message, AssistantMessage) and message.tool_calls:
                message = replace(message, tool_calls=[change(call) for call in message.tool_calls])
            messages.append(message)
        self.update(messages=messages)


def with_parts(message: Message, parts: list[Part]) -> Message:
    """Return the message with these parts. One plain text, or none, becomes a string, which every server takes."""
    if not parts:
        return replace(message, content="")
    first = parts[0]
    if len(parts) == 1 and isinstance(first, TextPart) and not first.extra and not first.native:
        return replace(message, content=first.text)
    return replace(message, content=parts)
