"""This module reads the token counts that providers report. An odd count must not cost the client its reply."""

from typing import Any

MAX_COUNT_TOKENS = 1_000_000_000
"""No single call comes near this, so a larger count is the provider's mistake."""


def optional_count(value: object) -> int | None:
    """Return the count that a number or a numeric string stands for, or None if it is no possible count."""
    if type(value) is int and 0 <= value <= MAX_COUNT_TOKENS:
        return value
    if value is None or isinstance(value, bool):
        return None
    try:
        number = float(value)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return round(number) if 0 <= number <= MAX_COUNT_TOKENS else None


def token_count(value: object) -> int:
    """Return the count that `value` gives, or 0 if it gives none."""
    return optional_count(value) or 0


def usage_fields(value: object) -> dict[str, Any]:
    """Return a copy of a usage object without its nulls. Anything that is not an object has no fields."""
    if not isinstance(value, dict):
        return {}
    return {name: field for name, field in value.items() if field is not None}
