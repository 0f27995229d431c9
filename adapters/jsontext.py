"""JSON, read as programs really write it and written strictly."""

import json
from typing import Any

import msgspec

encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder().decode


def decode(data: bytes | str) -> Any:
    """Parse JSON, or raise `ValueError`.

    Takes byte-order marks and UTF-16 too. Half a surrogate pair, which is what remains of an emoji in a string
    that JavaScript has cut, becomes U+FFFD.
    """
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        pass
    try:
        text = json.dumps(json.loads(data), ensure_ascii=False)
        return json.loads(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))
    except RecursionError:
        raise ValueError("nested too deeply") from None


def decode_object(text: str) -> dict[str, Any] | None:
    """None if the text is no JSON object."""
    try:
        value = decode(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def to_text(value: Any) -> str:
    return encode(value).decode()


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}
