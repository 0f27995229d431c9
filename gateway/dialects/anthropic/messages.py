"""This module translates Anthropic's messages and content blocks into Hobgate's messages and parts."""

from base64 import b64encode
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from adapters import jsontext
from adapters.anthropic import BLOCKS_NOTE, ENCLOSING_MESSAGE_FIELD, POSITION_NOTE, PROTOCOL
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
from gateway.dialects.anthropic.web_search import has_own_citations, is_own_block
from gateway.dialects.fields import Fields

_NOTE_NAMES = (BLOCKS_NOTE, POSITION_NOTE, ENCLOSING_MESSAGE_FIELD)


def read_messages(fields: Fields) -> Iterator[Message]:
    """Read the request's `system` prompt and its `messages`."""
    system_parts = _read_parts(fields, "system")
    if system_parts:
        yield SystemMessage(content=_simplify_content(system_parts))
    for message in fields.take_objects("messages"):
        role = message.require("role", str)
        # A system message may hold only settings, such as the effort of the turns that follow it.
        if message.peek("content") is None and not (role == "system" and message.remaining()):
            raise message.error("content", "is required")
        if role == "assistant":
            yield _read_assistant_message(message)
        elif role == "user":
            yield from _read_user_message(message)
        elif role == "system":
            notes = _note_form(message)
            content = _read_content(message)
            yield SystemMessage(content=content, native=_with_notes(message, notes))
        else:
            raise message.error("role", "must be user, assistant or system")


def native_fields(fields: Fields, **nested: Fields) -> Native:
    """Return the fields that have not been read, such as `cache_control`, marked as being for Anthropic's API only."""
    remaining = fields.remaining(**nested)
    return {PROTOCOL: remaining} if remaining else {}


def is_one_text_block(content: Any) -> bool:
    """Return whether content that has not been read yet is a list of one block of text."""
    if not isinstance(content, list) or len(content) != 1:
        return False
    return isinstance(content[0], dict) and content[0].get("type") == "text"


def _note_form(holder: Fields) -> Json:
    """Return a note on the form of the `content` that is about to be read, if reading it would lose that form."""
    return {BLOCKS_NOTE: True} if is_one_text_block(holder.peek("content")) else {}


def _with_notes(fields: Fields, notes: Json) -> Native:
    """Return the fields that have not been read, together with the notes. A client cannot set the notes itself."""
    remaining = fields.remaining()
    for name in _NOTE_NAMES:
        remaining.pop(name, None)
    remaining |= notes
    return {PROTOCOL: remaining} if remaining else {}


def _read_user_message(message: Fields) -> Iterator[Message]:
    """Yield a tool message for each `tool_result` block, and then one user message with all the other blocks."""
    notes = _note_form(message)
    parts: list[Part] = []
    result_blocks: list[Fields] = []
    for block in _take_blocks(message, "content"):
        if block.peek("type") == "tool_result":
            result_blocks.append(block)
        else:
            parts.append(_read_part(block))
    enclosing_fields = {} if parts else message.remaining()
    for position, block in enumerate(result_blocks):
        yield _read_tool_result(block, position, enclosing_fields if position == 0 else {})
    if parts or not result_blocks:
        yield UserMessage(content=_simplify_content(parts), native=_with_notes(message, notes))


def _read_assistant_message(message: Fields) -> AssistantMessage:
    """Sort an assistant's blocks into content, tool calls and reasoning, each of which remembers its place."""
    notes = _note_form(message)
    parts: list[Part] = []
    calls_with_places: list[tuple[ToolCall, int]] = []
    reasoning_texts: list[str] = []
    signed_reasoning: list[Sealed] = []
    non_blank_parts = 0
    for block in _take_blocks(message, "content"):
        block_type = block.peek("type")
        if block_type == "tool_use":
            calls_with_places.append((_read_tool_use(block), non_blank_parts))
        elif block_type in ("thinking", "redacted_thinking"):
            thinking = _read_thinking(block)
            reasoning_texts.append(thinking["text"])
            # Another vendor's reasoning has neither a signature nor redacted data, and Claude would refuse it.
            if thinking["signature"] or thinking["redacted"]:
                position = {"calls_before": len(calls_with_places), "parts_before": non_blank_parts}
                signed_reasoning.append(Sealed(CLAUDE_PROTOCOL, thinking | position))
        else:
            part = _read_part(block)
            parts.append(part)
            if not isinstance(part, TextPart) or part.text.strip():
                non_blank_parts += 1

    tool_calls = []
    for call, parts_before in calls_with_places:
        parts_after = non_blank_parts - parts_before
        tool_calls.append(replace(call, parts_after=parts_after) if parts_after else call)
    content: str | list[Part] | None = _simplify_content(parts)
    if tool_calls and not content:
        content = None
    return AssistantMessage(
        content=content,
        tool_calls=tool_calls,
        reasoning="".join(reasoning_texts) or None,
        sealed=signed_reasoning,
        native=_with_notes(message, notes if content else {}),
    )


def _read_thinking(block: Fields) -> Json:
    """Read a `thinking` or `redacted_thinking` block as the data of a `Sealed`."""
    block.take("type", str)  # The type is taken so that it is not among the native fields.
    thinking: Json = {
        "text": block.take("thinking", str) or "",
        "signature": block.take("signature", str) or "",
        "redacted": block.take("data", str) or "",
    }
    if block.remaining():
        thinking["native"] = native_fields(block)
    return thinking


def _read_tool_use(block: Fields) -> ToolCall:
    block.take("type", str)  # The type is taken so that it is not among the native fields.
    call_id = block.require("id", str)
    name = block.require("name", str)
    arguments = jsontext.to_text(block.take("input", dict) or {})
    return ToolCall(call_id, name, arguments, native=native_fields(block))


def _read_tool_result(block: Fields, position: int, enclosing_fields: Json) -> ToolMessage:
    block.take("type", str)  # The type is taken so that it is not among the native fields.
    call_id = block.require("tool_use_id", str)
    notes = _note_form(block)
    if position:
        notes[POSITION_NOTE] = position
    if enclosing_fields:
        notes[ENCLOSING_MESSAGE_FIELD] = enclosing_fields
    content = _read_content(block)
    native = _with_notes(block, notes)  # `is_error` stays among these fields too, as stored requests have it there.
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


def _read_content(fields: Fields) -> str | list[Part]:
    if isinstance(fields.peek("content"), str):
        return fields.require("content", str)
    return _simplify_content(_read_parts(fields, "content"))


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
        if has_own_citations(block.peek("citations")):
            block.take("citations", list)
        return TextPart(block.require("text", str), native=native_fields(block))
    if block_type not in ("image", "document"):
        return _keep_block({"type": block_type} | block.remaining_with_nulls())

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


def _keep_block(block: Json) -> Part:
    if is_own_block(block):
        return TextPart(write_stand_in(block) or "")
    return OpaquePart(block["type"], native={PROTOCOL: block}, as_text=write_stand_in(block))
