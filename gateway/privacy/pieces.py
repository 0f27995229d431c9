"""This module finds the events that are pieces of a longer text, since two of them may share a placeholder."""

from collections.abc import Hashable
from typing import TypeAlias

from msgspec.structs import replace

from adapters.events import Event, Extra, NativeBlock, ReasoningDelta, RefusalDelta, TextDelta, ToolCallDelta
from adapters.request import Json

Piece: TypeAlias = TextDelta | RefusalDelta | ReasoningDelta | ToolCallDelta | Extra | NativeBlock
"""An `Extra` may hold a piece of the older `function_call`, and a `NativeBlock` one of a hosted tool's input."""


def as_piece(event: Event) -> Piece | None:
    """Return the event if it is a piece of a text."""
    match event:
        case TextDelta() | RefusalDelta() | ReasoningDelta() | ToolCallDelta():
            return event
        case Extra(level="message", fields={"function_call": {"arguments": str()}}):
            return event
        case NativeBlock(data={"type": "response.audio.delta"}):
            return None  # Each such piece is base64 that must stay whole.
        case NativeBlock(stage="delta", data={"delta": str() | {"partial_json": str()}}):
            return event
        case _:
            return None


def identify_text(piece: Piece) -> Hashable:
    """Return what the pieces of one text have in common, within their choice."""
    match piece:
        case ToolCallDelta():
            return piece.index
        case NativeBlock():
            return str(piece.data.get("type")), str(piece.data.get("output_index"))
        case _:
            return type(piece)


def has_json_arguments(piece: Extra | NativeBlock) -> bool:
    """Return False for a piece of plain text, such as the code that a hosted tool runs."""
    if isinstance(piece, Extra) or isinstance(piece.data["delta"], dict):
        return True
    return "arguments" in str(piece.data.get("type"))


def get_text(piece: Piece) -> str:
    match piece:
        case ToolCallDelta():
            return piece.arguments
        case Extra():
            return str(piece.fields["function_call"]["arguments"])
        case NativeBlock():
            delta: str | Json = piece.data["delta"]
            return delta if isinstance(delta, str) else str(delta["partial_json"])
        case _:
            return piece.text


def with_text(piece: Piece, text: str) -> Piece:
    """Return the piece with this text in place of its own."""
    match piece:
        case ToolCallDelta():
            return replace(piece, arguments=text)
        case Extra():
            call = piece.fields["function_call"] | {"arguments": text}
            return replace(piece, fields=piece.fields | {"function_call": call})
        case NativeBlock():
            delta = piece.data["delta"]
            delta = text if isinstance(delta, str) else delta | {"partial_json": text}
            return replace(piece, data=piece.data | {"delta": delta})
        case _:
            return replace(piece, text=text)


def continue_text(piece: Piece, text: str) -> Piece:
    """Return a further piece of the same text, which repeats nothing that this one has said."""
    match piece:
        case TextDelta() | RefusalDelta():
            return replace(piece, text=text, logprobs=None)
        case Extra():
            return replace(piece, fields={"function_call": {"arguments": text}})
        case _:
            return with_text(piece, text)
