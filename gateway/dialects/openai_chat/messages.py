"""A client's messages in our vocabulary."""

from typing import Any

from adapters import jsontext
from adapters.request import (
    AssistantMessage,
    ImagePart,
    Message,
    OpaquePart,
    Part,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from gateway.dialects.fields import Fields

_PLAIN: dict[str, type[Message]] = {"user": UserMessage, "assistant": AssistantMessage, "system": SystemMessage}


def read_messages(fields: Fields) -> list[Message]:
    """Most are a role and a text, and a long conversation has thousands."""
    messages = []
    for number, given in enumerate(fields.take("messages", list) or ()):
        is_plain = (
            type(given) is dict and len(given) == 2 and type(given.get("content")) is type(given.get("role")) is str
        )
        kind = _PLAIN.get(given["role"]) if is_plain else None
        messages.append(kind(content=given["content"]) if kind else read_message(Fields(given, f"messages[{number}]")))
    return messages


def read_message(fields: Fields) -> Message:
    role = fields.require("role", str)
    name = fields.take("name", str)
    content: str | list[Part] | None
    if isinstance(fields.peek("content"), list):
        content = [_part(part) for part in fields.objects("content")]
    else:
        content = fields.take_either("content", str | list)
    if role == "assistant":
        calls = [_tool_call(call) for call in fields.objects("tool_calls")]
        reasoning = fields.take("reasoning_content", str)
        return AssistantMessage(content=content, name=name, tool_calls=calls, reasoning=reasoning, extra=fields.rest())
    if role in ("tool", "function"):
        call_id = fields.require("tool_call_id", str) if role == "tool" else None
        return ToolMessage(content=content or "", name=name, call_id=call_id, extra=fields.rest())
    if role not in ("user", "system", "developer"):
        raise fields.error("role", "must be system, developer, user, assistant or tool")
    if content is None:
        raise fields.error("content", "is required")
    if role == "user":
        return UserMessage(content=content, name=name, extra=fields.rest())
    spelling: Any = role
    return SystemMessage(role=spelling, content=content, name=name, extra=fields.rest())


def _part(fields: Fields) -> Part:
    kind = fields.require("type", str)
    if kind == "text":
        return TextPart(fields.require("text", str), fields.rest())
    if kind != "image_url":
        return OpaquePart(kind, fields.rest())
    if isinstance(fields.peek("image_url"), str):
        return ImagePart(fields.require("image_url", str), extra=fields.rest())
    image = fields.object("image_url")
    return ImagePart(image.require("url", str), image.take("detail", str), fields.rest(image_url=image))


def _tool_call(fields: Fields) -> ToolCall:
    call_id = fields.require("id", str)
    fields.integer("index", 0)  # Left over in calls that a client put together from a stream.
    if fields.take("type", str) == "custom":
        custom = fields.object("custom")
        return ToolCall(call_id, custom.require("name", str), custom.require("input", str), "custom", fields.rest())
    function = fields.object("function")
    arguments = function.take_either("arguments", str | dict) or ""
    text = arguments if isinstance(arguments, str) else jsontext.to_text(arguments)
    return ToolCall(call_id, function.require("name", str), text if text.strip() else "{}", extra=fields.rest())
