"""Anthropic's messages and content blocks in our vocabulary."""

from collections.abc import Iterator
from copy import deepcopy

from adapters import jsontext
from adapters.anthropic import PROTOCOL
from adapters.request import (
    AssistantMessage,
    ImagePart,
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
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE
from gateway.dialects.fields import Fields


def read_messages(fields: Fields) -> Iterator[Message]:
    if system := _parts(fields, "system"):
        yield SystemMessage(content=_plainest(system))
    for message in fields.objects("messages"):
        role = message.require("role", str)
        if message.peek("content") is None:
            raise message.error("content", "is required")
        if role == "assistant":
            yield _assistant(message)
        elif role == "user":
            yield from _user(message)
        elif role == "system":
            yield SystemMessage(content=_plainest(_parts(message, "content")))
        else:
            raise message.error("role", "must be user or assistant")


def native(fields: Fields) -> Native:
    """What has not been read, such as `cache_control`."""
    return {PROTOCOL: rest} if (rest := fields.rest()) else {}


def _user(message: Fields) -> Iterator[Message]:
    parts, has_results = list[Part](), False
    for block in _blocks(message, "content"):
        if block.peek("type") == "tool_result":
            block.take("type", str)
            call_id, content = block.require("tool_use_id", str), _plainest(_parts(block, "content"))
            yield ToolMessage(call_id=call_id, content=content, native=native(block))
            has_results = True
        else:
            parts.append(_part(block))
    if parts or not has_results:
        yield UserMessage(content=_plainest(parts))


def _assistant(message: Fields) -> AssistantMessage:
    parts, calls, thoughts, sealed = list[Part](), list[ToolCall](), list[str](), list[Sealed]()
    written = 0
    for block in _blocks(message, "content"):
        kind = block.peek("type")
        if kind == "tool_use":
            block.take("type", str)
            call_id, name = block.require("id", str), block.require("name", str)
            calls.append(
                ToolCall(call_id, name, jsontext.to_text(block.take("input", dict) or {}), native=native(block))
            )
        elif kind in ("thinking", "redacted_thinking"):
            text, signature, redacted = (block.take(name, str) or "" for name in ("thinking", "signature", "data"))
            thoughts.append(text)
            if signature or redacted:  # Another vendor's reasoning has neither, and Claude would refuse it.
                place = {"calls_before": len(calls), "parts_before": written}
                sealed.append(Sealed(CLAUDE, {"text": text, "signature": signature, "redacted": redacted, **place}))
        else:
            parts.append(part := _part(block))
            written += not isinstance(part, TextPart) or bool(part.text.strip())
    content = _plainest(parts) or (None if calls else "")
    return AssistantMessage(content=content, tool_calls=calls, reasoning="".join(thoughts) or None, sealed=sealed)


def _blocks(fields: Fields, name: str) -> Iterator[Fields]:
    if isinstance(fields.peek(name), list):
        return fields.objects(name)
    text = fields.take_either(name, str | list)
    return iter([Fields({"type": "text", "text": text})] if text else [])


def _parts(fields: Fields, name: str) -> list[Part]:
    return [_part(block) for block in _blocks(fields, name)]


def _plainest(parts: list[Part]) -> str | list[Part]:
    """Some servers take only a string."""
    if len(parts) == 1 and isinstance(parts[0], TextPart) and not parts[0].native:
        return parts[0].text
    return parts or ""


def _part(block: Fields) -> Part:
    whole, kind = {PROTOCOL: block.rest()}, block.require("type", str)
    if kind == "text":
        return TextPart(block.require("text", str), native=native(block))
    if kind not in ("image", "document"):
        return OpaquePart(kind, native=whole)
    whole = deepcopy(whole)  # Reading the source empties it.
    source = block.object("source")
    match kind, source.require("type", str):
        case "image", "base64":
            return ImagePart(_data_url(source), native=native(block))
        case "image", "url":
            return ImagePart(source.require("url", str), native=native(block))
        case "document", "base64":
            file = {"filename": block.take("title", str) or "document.pdf", "file_data": _data_url(source)}
            return OpaquePart("file", {"file": file}, whole)
        case _:
            return OpaquePart(kind, native=whole)


def _data_url(source: Fields) -> str:
    return f"data:{source.require('media_type', str)};base64,{source.require('data', str)}"
