"""This module reads JSON leniently, as programs really write it, and writes it strictly."""

import json
from typing import Any

import msgspec

encode = msgspec.json.Encoder().encode
_decode_strictly = msgspec.json.Decoder().decode


class NestedTooDeeply(ValueError):
    """Some JSON has more levels than Python can parse."""


def decode(data: bytes | str) -> Any:
    """Parse JSON, or raise `ValueError`.

    Byte-order marks and UTF-16 are accepted. Half a surrogate pair becomes U+FFFD. Such a half is what remains of an
    emoji when JavaScript cuts a string in the middle of it.
    """
    try:
        return _decode_strictly(data)
    except (ValueError, RecursionError):
        pass
    try:
        text = json.dumps(json.loads(data), ensure_ascii=False)
        without_half_pairs = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return json.loads(without_half_pairs)
    except RecursionError:
        raise NestedTooDeeply("nested too deeply") from None


def decode_object(text: str) -> dict[str, Any] | None:
    """Parse a JSON object. Return None if the text is not JSON, or is JSON of another type."""
    try:
        value = decode(text)
    except ValueError:
        return None
    return value if isinstance(value, dict) else None


def to_text(value: Any) -> str:
    """Return a value as compact JSON text."""
    return encode(value).decode()


def without_nulls(fields: dict[str, Any]) -> dict[str, Any]:
    """Return a copy of the fields without those whose value is None."""
    return {name: value for name, value in fields.items() if value is not None}
