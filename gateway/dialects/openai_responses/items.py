"""This module translates the items of a Responses conversation into Hobgate's messages."""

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

CUSTOM_TOOL_ARGUMENT = "input"
"""A custom tool takes free text. The model is given it as a function with this one argument."""
MAX_QUOTED_TYPE_CHARS = 50


def take_input_items(fields: Fields) -> list[Json]:
    """Take the request's `input` as a list of items. A plain string is one message from the user."""
    if isinstance(fields.peek("input"), list):
        return [item.remaining() for item in fields.take_objects("input")]
    text = fields.take_either("input", str | list)
    if text is None:
        return []
    return [{"role": "user", "content": text}]


def read_items(earlier_items: list[Json], new_items: list[Json]) -> list[Message]:
    """Translate the items of the stored conversation and of the request into messages, without changing the items.

    Reasoning, text and tool calls that follow each other become one assistant message.
    """
    messages: list[Message] = []
    # The earlier items get negative indexes, so that an error names a new item by its place in `input`.
    for index, item in enumerate(earlier_items + new_items, -len(earlier_items)):
        item_copy = jsontext.decode(jsontext.encode(item))  # Reading empties an item, and the original will be stored.
        message = _read_item(Fields(item_copy, f"input[{index}]"))
        previous = messages[-1] if messages else None
        if isinstance(message, AssistantMessage) and isinstance(previous, AssistantMessage):
            messages[-1] = _merge_assistant_messages(previous, message)
        else:
            messages.append(message)
    return [message for message in messages if not _is_empty_assistant_message(message)]


def _merge_assistant_messages(first: AssistantMessage, second: AssistantMessage) -> AssistantMessage:
    return replace(
        first,
        content=_join_paragraphs([first.text, second.text]),
        reasoning=_join_paragraphs([first.reasoning, second.reasoning]),
        tool_calls=first.tool_calls + second.tool_calls,
    )


def _join_paragraphs(texts: list[str | None]) -> str | None:
    """Join the texts that are not empty with blank lines, or return None if there are none."""
    return "\n\n".join(text for text in texts if text) or None


def _is_empty_assistant_message(message: Message) -> bool:
    """Tell whether this is an assistant's message with neither text nor calls, as reasoning on its own is."""
    return isinstance(message, AssistantMessage) and not message.content and not message.tool_calls


def _read_item(item: Fields) -> Message:
    item_type = item.take("type", str) or "message"
    match item_type:
        case "message":
            return _read_message(item)
        case "function_call":
            arguments = item.take("arguments", str) or ""
            return _read_tool_call(item, arguments.strip() or "{}")
        case "custom_tool_call":
            return _read_tool_call(item, jsontext.to_text({CUSTOM_TOOL_ARGUMENT: item.require("input", str)}))
        case "function_call_output" | "custom_tool_call_output":
            return ToolMessage(call_id=item.require("call_id", str), content=_read_content(item, "output"))
        case "reasoning":
            return _read_reasoning(item)
        case _:
            quoted_type = item_type[:MAX_QUOTED_TYPE_CHARS]
            problem = f"is '{quoted_type}', and Hobgate takes only messages, reasoning, calls and outputs"
            raise item.error("type", problem)


def _read_message(item: Fields) -> Message:
    role: Any = item.require("role", str)
    if item.peek("content") is None:
        raise item.error("content", "is required")
    if role == "user":
        return UserMessage(content=_read_content(item, "content"))
    if role == "assistant":
        # Only the text of an assistant's parts is kept, joined into one string.
        text = AssistantMessage(content=_read_content(item, "content")).text
        return AssistantMessage(content=text)
    if role not in ("system", "developer"):
        raise item.error("role", "must be system, developer, user or assistant")
    return SystemMessage(role=role, content=_read_content(item, "content"))


def _read_tool_call(item: Fields, arguments: str) -> AssistantMessage:
    call = ToolCall(item.require("call_id", str), item.require("name", str), arguments)
    return AssistantMessage(tool_calls=[call])


def _read_reasoning(item: Fields) -> AssistantMessage:
    texts = []
    for field_name in ("summary", "content"):
        for part in item.take_objects(field_name):
            texts.append(part.take("text", str))
    return AssistantMessage(reasoning=_join_paragraphs(texts))


def _read_content(item: Fields, name: str) -> str | list[Part]:
    """Read a field that holds a string or a list of parts. A list with one text in it becomes a string."""
    if not isinstance(item.peek(name), list):
        return item.take_either(name, str | list) or ""
    parts = [_read_part(part) for part in item.take_objects(name)]
    if not parts:
        return ""
    if len(parts) == 1 and isinstance(parts[0], TextPart):
        return parts[0].text
    return parts


def _read_part(part: Fields) -> Part:
    """Read one part of an item. A part that has no counterpart in Hobgate is kept as it came, for a Responses API."""
    original_part = {PROTOCOL: part.remaining()}
    part_type = part.require("type", str)
    match part_type:
        case "input_text" | "output_text" | "text":
            return TextPart(part.require("text", str))
        case "refusal":
            return TextPart(part.require("refusal", str))
        case "input_image" if part.peek("image_url") is not None:
            return ImagePart(part.require("image_url", str), part.take("detail", str))
        case "input_file" if part.peek("file_url") is None:
            return OpaquePart("file", {"file": part.remaining()}, original_part)
        case _:
            return OpaquePart(part_type, native=original_part)
