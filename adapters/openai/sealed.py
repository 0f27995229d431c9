"""Signed reasoning that other vendors carry inside the `openai` protocol."""

from adapters.request import Json, Sealed

PROTOCOL = "openai"
_DETAILS = "reasoning_details"  # OpenRouter
_SIGNATURE = "extra_content"  # Gemini's OpenAI-style route, on the message or on a call
_PIECES = ("text", "summary")


def extract_sealed(message: Json) -> Json | None:
    """What a message or a delta holds that must go back. Empty if it is all on the calls, which keep their own."""
    if _DETAILS in message or _SIGNATURE in message:
        return {name: message[name] for name in (_DETAILS, _SIGNATURE) if message.get(name)} or None
    return {} if any(_SIGNATURE in call for call in message.get("tool_calls") or ()) else None


def restore_sealed_fields(sealed: list[Sealed]) -> Json:
    """The fields of an assistant message, with the pieces of each streamed detail joined again."""
    fields: Json = {}
    for data in (item.data for item in sealed if item.protocol == PROTOCOL):
        if _SIGNATURE in data:
            fields[_SIGNATURE] = data[_SIGNATURE]
        for piece in data.get(_DETAILS, ()):
            details = fields.setdefault(_DETAILS, [])
            if details and _continues(details[-1], piece):
                last = details[-1]
                joined = {name: (last.get(name) or "") + piece[name] for name in _PIECES if piece.get(name)}
                details[-1] = last | {name: value for name, value in piece.items() if value} | joined
            else:
                details.append(piece)
    return fields


def _continues(last: Json, piece: Json) -> bool:
    same_block = all(last.get(name) == piece.get(name) for name in ("type", "index"))
    return same_block and "data" not in piece and not last.get("signature")
