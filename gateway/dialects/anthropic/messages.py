"""This module translates Anthropic's messages and content blocks into Hobgate's messages and parts."""

from base64 import b64encode
from collections.abc import Iterator

from adapters import jsontext
from adapters.anthropic import PROTOCOL
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Json,
    Message,
    Native,
    OpaquePart,
    Part,
    Sealed,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL
from adapters.translate.media import to_data_url
from gateway.dialects.anthropic.stand_ins import write_stand_in
from gateway.dialects.fields import Fields


def read_messages(fields: Fields) -> Iterator[Message]:
    """Read the request's `system` prompt and its `messages`."""
    system_parts = _read_parts(fields, "system")
    if system_parts:
        yield SystemMessage(content=_simplify_content(system_parts))
    for message in fields.take_objects("messages"):
        role = message.require("role", str)
        if message.peek("content") is None:
            raise message.error("content", "is required")
        if role == "assistant":
            yield _read_assistant_message(message)
        elif role == "user":
            yield from _read_user_message(message)
        elif role == "system":
            yield SystemMessage(content=_simplify_content(_read_parts(message, "content")))
        else:
            raise message.error("role", "must be user or assistant")


def native_fields(fields: Fields, **nested: Fields) -> Native:
    """Return the fields that have not been read, such as `cache_control`, marked as being for Anthropic's API only."""
    remaining = fields.remaining(**nested)
    return {PROTOCOL: remaining} if remaining else {}


def _read_user_message(message: Fields) -> Iterator[Message]:
    """Yield a tool message for each `tool_result` block, and then one user message with all the other blocks."""
    parts: list[Part] = []
    has_tool_results = False
    for block in _take_blocks(message, "content"):
        if block.peek("type") == "tool_result":
            yield _read_tool_result(block)
            has_tool_results = True
        else:
            parts.append(_read_part(block))
    if parts or not has_tool_results:
        yield UserMessage(content=_simplify_content(parts))


def _read_assistant_message(message: Fields) -> AssistantMessage:
    """Sort an assistant's blocks into content, tool calls and reasoning."""
    parts: list[Part] = []
    tool_calls: list[ToolCall] = []
    reasoning_texts: list[str] = []
    signed_reasoning: list[Sealed] = []
    non_blank_parts = 0
    for block in _take_blocks(message, "content"):
        block_type = block.peek("type")
        if block_type == "tool_use":
            tool_calls.append(_read_tool_use(block))
        elif block_type in ("thinking", "redacted_thinking"):
            text = block.take("thinking", str) or ""
            signature = block.take("signature", str) or ""
            redacted_data = block.take("data", str) or ""
            reasoning_texts.append(text)
            # Another vendor's reasoning has neither a signature nor redacted data, and Claude would refuse it.
            if signature or redacted_data:
                thinking = {"text": text, "signature": signature, "redacted": redacted_data}
                # Claude must get the block back in its place among the others.
                position = {"calls_before": len(tool_calls), "parts_before": non_blank_parts}
                signed_reasoning.append(Sealed(CLAUDE_PROTOCOL, {**thinking, **position}))
        else:
            part = _read_part(block)
            parts.append(part)
            if not isinstance(part, TextPart) or part.text.strip():
                non_blank_parts += 1

    content: str | list[Part] | None = _simplify_content(parts)
    if tool_calls and not content:
        content = None
    reasoning = "".join(reasoning_texts) or None
    return AssistantMessage(content=content, tool_calls=tool_calls, reasoning=reasoning, sealed=signed_reasoning)


def _read_tool_use(block: Fields) -> ToolCall:
    block.take("type", str)  # The type is taken so that it is not among the native fields.
    call_id = block.require("id", str)
    name = block.require("name", str)
    arguments = jsontext.to_text(block.take("input", dict) or {})
    return ToolCall(call_id, name, arguments, native=native_fields(block))


def _read_tool_result(block: Fields) -> ToolMessage:
    block.take("type", str)  # The type is taken so that it is not among the native fields.
    call_id = block.require("tool_use_id", str)
    content = _simplify_content(_read_parts(block, "content"))
    native = native_fields(block)  # `is_error` stays among these fields too, as stored requests have it there.
    is_error = bool(block.take("is_error", bool))
    return ToolMessage(call_id=call_id, content=content, is_error=is_error, native=native)


def _take_blocks(fields: Fields, name: str) -> Iterator[Fields]:
    """Return the blocks of a field that holds either a list of blocks or a string, which is one text block."""
    if isinstance(fields.peek(name), list):
        return fields.take_objects(name)
    text = fields.take_either(name, str | list)
    blocks = [Fields({"type": "text", "text": text})] if text else []
    return iter(blocks)


def _read_parts(fields: Fields, name: str) -> list[Part]:
    return [_read_part(block) for block in _take_blocks(fields, name)]


def _simplify_content(parts: list[Part]) -> str | list[Part]:
    """Return content as a string where that loses nothing, since some servers accept only a string."""
    if not parts:
        return ""
    if len(parts) == 1 and isinstance(parts[0], TextPart) and not parts[0].native:
        return parts[0].text
    return parts


def _read_part(block: Fields) -> Part:
    """Read one content block. A block that has no counterpart in Hobgate is kept as it came, for Anthropic's API."""
    block_type = block.require("type", str)
    if block_type == "text":
        return TextPart(block.require("text", str), native=native_fields(block))
    if block_type not in ("image", "document"):
        return _keep_block({"type": block_type} | block.remaining())

    source = block.require_object("source")
    source_type = source.require("type", str)
    match block_type, source_type:
        case _, "base64":
            url = to_data_url(source.require("media_type", str), source.require("data", str))
        case _, "url":
            url = source.require("url", str)
        case "document", "text":
            source.take("media_type", str)  # A text source can have no media type but `text/plain`.
            url = to_data_url("text/plain", b64encode(source.require("data", str).encode()).decode())
        case _:
            whole_source = {"type": source_type} | source.remaining()
            return _keep_block({"type": block_type, "source": whole_source} | block.remaining())
    if block_type == "image":
        return ImagePart(url, native=native_fields(block, source=source))
    title = block.take("title", str)
    return DocumentPart(url, title, native=native_fields(block, source=source))


def _keep_block(block: Json) -> OpaquePart:
    return OpaquePart(block["type"], native={PROTOCOL: block}, as_text=write_stand_in(block))
