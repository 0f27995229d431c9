"""This module translates the messages of a Chat Completions request into Hobgate's messages."""

from typing import Any

from adapters import jsontext
from adapters.openai import FILE_HEADER_NOTE, PROTOCOL
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Message,
    Native,
    OpaquePart,
    Part,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.media import get_file_header, to_document_url
from gateway.dialects.fields import Fields

_MESSAGE_CLASSES_BY_ROLE: dict[str, type[Message]] = {
    "user": UserMessage,
    "assistant": AssistantMessage,
    "system": SystemMessage,
}


def read_messages(fields: Fields) -> list[Message]:
    """Read the request's `messages`."""
    messages = []
    for index, item in enumerate(fields.take("messages", list) or ()):
        # A long conversation has thousands of messages, and most hold only a role and a text. Those skip `Fields`.
        if type(item) is dict and len(item) == 2:
            role = item.get("role")
            content = item.get("content")
            if type(role) is str and type(content) is str and role in _MESSAGE_CLASSES_BY_ROLE:
                messages.append(_MESSAGE_CLASSES_BY_ROLE[role](content=content))
                continue
        messages.append(read_message(Fields(item, f"messages[{index}]")))
    return messages


def read_message(fields: Fields) -> Message:
    """Read one message of any role."""
    role: Any = fields.require("role", str)
    name = fields.take("name", str)
    content = _read_content(fields)
    if role == "assistant":
        return AssistantMessage(
            content=content,
            name=name,
            tool_calls=[_read_tool_call(call) for call in fields.take_objects("tool_calls")],
            reasoning=fields.take("reasoning_content", str),
            extra=fields.remaining(),
        )
    if role in ("tool", "function"):
        # The role `function` is the older form of `tool`, and its messages have no call id.
        call_id = fields.require("tool_call_id", str) if role == "tool" else None
        return ToolMessage(content=content or "", name=name, call_id=call_id, extra=fields.remaining())
    if role not in ("user", "system", "developer"):
        raise fields.error("role", "must be system, developer, user, assistant or tool")
    if content is None:
        raise fields.error("content", "is required")
    if role == "user":
        return UserMessage(content=content, name=name, extra=fields.remaining())
    return SystemMessage(role=role, content=content, name=name, extra=fields.remaining())


def _read_content(message: Fields) -> str | list[Part] | None:
    if isinstance(message.peek("content"), list):
        return [_read_part(part) for part in message.take_objects("content")]
    text: str | None = message.take_either("content", str | list)
    return text


def _read_part(fields: Fields) -> Part:
    """Read one part of a message's content. A part that is no text, image or document is kept as it came."""
    part_type = fields.require("type", str)
    if part_type == "text":
        return TextPart(fields.require("text", str), fields.remaining())
    if part_type == "file" and _has_file_data(fields):
        return _read_document(fields)
    if part_type != "image_url":
        return OpaquePart(part_type, fields.remaining())
    if isinstance(fields.peek("image_url"), str):
        return ImagePart(fields.require("image_url", str), extra=fields.remaining())
    image = fields.require_object("image_url")
    return ImagePart(image.require("url", str), image.take("detail", str), fields.remaining(image_url=image))


def _read_document(part: Fields) -> DocumentPart:
    file = part.require_object("file")
    name = file.take("filename", str)
    file_data = file.require("file_data", str)
    url = to_document_url(file_data, name)
    native: Native = {}
    if url != file_data:
        # Recordings are matched by the text that the client sent.
        native = {PROTOCOL: {FILE_HEADER_NOTE: get_file_header(file_data)}}
    return DocumentPart(url, name, part.remaining(file=file), native)


def _has_file_data(part: Fields) -> bool:
    """Return whether a `file` part holds the file itself, and not only its id at the provider."""
    file = part.peek("file")
    if not isinstance(file, dict):
        return False
    if file.get("file_data") == "" and not file.get("file_id"):
        raise part.error("file.file_data", "is empty")
    return bool(file.get("file_data"))


def _read_tool_call(fields: Fields) -> ToolCall:
    """Read a tool call of an earlier assistant message. Its arguments may be JSON text, an object, or empty."""
    call_id = fields.require("id", str)
    fields.take_integer("index", 0)  # A client that assembled the call from a stream leaves this field in it.
    if fields.take("type", str) == "custom":
        custom = fields.require_object("custom")
        name = custom.require("name", str)
        return ToolCall(call_id, name, custom.require("input", str), "custom", fields.remaining())
    function = fields.require_object("function")
    arguments = function.take_either("arguments", str | dict) or ""
    if not isinstance(arguments, str):
        arguments = jsontext.to_text(arguments)
    if not arguments.strip():
        arguments = "{}"
    return ToolCall(call_id, function.require("name", str), arguments, extra=fields.remaining())
