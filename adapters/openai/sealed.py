"""This module keeps and restores the signed reasoning that other vendors carry inside the `openai` protocol."""

from adapters.openai import PROTOCOL
from adapters.request import Json, Sealed

# OpenRouter sends a list of reasoning blocks in this field. A stream splits each block into pieces.
_DETAILS_FIELD = "reasoning_details"
# Gemini's OpenAI-style route sends a signature in this field, on the message or on a tool call.
_SIGNATURE_FIELD = "extra_content"
_SEALED_FIELDS = (_DETAILS_FIELD, _SIGNATURE_FIELD)
# The pieces of a reasoning block each hold a part of these fields.
_STREAMED_TEXT_FIELDS = ("text", "summary")


def extract_sealed(message: Json) -> Json | None:
    """Return the fields of a message or delta that must go back to the model, or None if there are none.

    The result is empty if only the tool calls are signed, because each call keeps its own signature.
    """
    if _DETAILS_FIELD in message or _SIGNATURE_FIELD in message:
        fields = {name: message[name] for name in _SEALED_FIELDS if message.get(name)}
        return fields or None
    for call in message.get("tool_calls") or ():
        if _SIGNATURE_FIELD in call:
            return {}
    return None


def restore_sealed_fields(sealed: list[Sealed]) -> Json:
    """Return the signed fields for an assistant message, with the pieces of each reasoning block joined again."""
    fields: Json = {}
    for item in sealed:
        if item.protocol != PROTOCOL:
            continue
        if _SIGNATURE_FIELD in item.data:
            fields[_SIGNATURE_FIELD] = item.data[_SIGNATURE_FIELD]
        for piece in item.data.get(_DETAILS_FIELD, ()):
            blocks = fields.setdefault(_DETAILS_FIELD, [])
            if blocks and _is_continuation(blocks[-1], piece):
                blocks[-1] = _merge_piece(blocks[-1], piece)
            else:
                blocks.append(piece)
    return fields


def _is_continuation(block: Json, piece: Json) -> bool:
    """Return whether a piece adds to a block. A signature closes a block, and encrypted `data` stands alone."""
    is_same_block = block.get("type") == piece.get("type") and block.get("index") == piece.get("index")
    return is_same_block and "data" not in piece and not block.get("signature")


def _merge_piece(block: Json, piece: Json) -> Json:
    """Return a copy of the block with the piece's text appended, and with the piece's other values set."""
    merged = block | {name: value for name, value in piece.items() if value}
    for name in _STREAMED_TEXT_FIELDS:
        if piece.get(name):
            merged[name] = (block.get(name) or "") + piece[name]
    return merged
