"""The items of a Responses conversation as our messages."""

from typing import Any

from msgspec.structs import replace

from adapters import jsontext
from adapters.request import (
    AssistantMessage,
    ImagePart,
    Json,
    Message,
    OpaquePart,
    Part,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.responses import PROTOCOL
from gateway.dialects.fields import Fields

CUSTOM_ARGUMENT = "input"
"""A custom tool is given to the model as a function with this one argument."""


def input_items(fields: Fields) -> list[Json]:
    if isinstance(fields.peek("input"), list):
        return [item.rest() for item in fields.objects("input")]
    text = fields.take_either("input", str | list)
    return [] if text is None else [{"role": "user", "content": text}]


def read_items(earlier: list[Json], given: list[Json]) -> list[Message]:
    """Reasoning, text and calls that follow each other are one assistant message. The items are left as they are."""
    messages: list[Message] = []
    for index, item in enumerate(earlier + given, -len(earlier)):
        message = _message(Fields(jsontext.decode(jsontext.encode(item)), f"input[{index}]"))
        if isinstance(message, AssistantMessage) and messages and isinstance(last := messages[-1], AssistantMessage):
            messages[-1] = replace(
                last,
                content="\n\n".join(filter(None, [last.text, message.text])) or None,
                reasoning="\n\n".join(filter(None, [last.reasoning, message.reasoning])) or None,
                tool_calls=last.tool_calls + message.tool_calls,
            )
        else:
            messages.append(message)
    return [one for one in messages if not isinstance(one, AssistantMessage) or one.content or one.tool_calls]


def _message(item: Fields) -> Message:
    match item.take("type", str) or "message":
        case "message":
            return _said(item)
        case "function_call":
            return _call(item, (item.take("arguments", str) or "").strip() or "{}")
        case "custom_tool_call":
            return _call(item, jsontext.to_text({CUSTOM_ARGUMENT: item.require("input", str)}))
        case "function_call_output" | "custom_tool_call_output":
            return ToolMessage(call_id=item.require("call_id", str), content=_content(item, "output"))
        case "reasoning":
            texts = [part.take("text", str) for name in ("summary", "content") for part in item.objects(name)]
            return AssistantMessage(reasoning="\n\n".join(filter(None, texts)) or None)
        case kind:
            raise item.error("type", f"is '{kind[:50]}', and Hobgate takes only messages, reasoning, calls and outputs")


def _said(item: Fields) -> Message:
    role: Any = item.require("role", str)
    if item.peek("content") is None:
        raise item.error("content", "is required")
    if role == "user":
        return UserMessage(content=_content(item, "content"))
    if role == "assistant":
        return AssistantMessage(content=AssistantMessage(content=_content(item, "content")).text)
    if role not in ("system", "developer"):
        raise item.error("role", "must be system, developer, user or assistant")
    return SystemMessage(role=role, content=_content(item, "content"))


def _call(item: Fields, arguments: str) -> Message:
    return AssistantMessage(tool_calls=[ToolCall(item.require("call_id", str), item.require("name", str), arguments)])


def _content(item: Fields, name: str) -> str | list[Part]:
    if not isinstance(item.peek(name), list):
        return item.take_either(name, str | list) or ""
    parts = [_part(part) for part in item.objects(name)]
    return parts[0].text if len(parts) == 1 and isinstance(parts[0], TextPart) else parts or ""


def _part(part: Fields) -> Part:
    whole = {PROTOCOL: part.rest()}
    match part.require("type", str):
        case "input_text" | "output_text" | "text":
            return TextPart(part.require("text", str))
        case "refusal":
            return TextPart(part.require("refusal", str))
        case "input_image" if part.peek("image_url") is not None:
            return ImagePart(part.require("image_url", str), part.take("detail", str))
        case "input_file" if part.peek("file_url") is None:
            return OpaquePart("file", {"file": part.rest()}, whole)
        case kind:
            return OpaquePart(kind, native=whole)
