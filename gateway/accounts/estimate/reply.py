"""This module estimates the tokens of a reply whose provider gave no count, as when the reply was cut off."""

from adapters import tokens
from adapters.events import Event, ReasoningDelta, TextDelta, ToolCallDelta


def count_output_characters(event: Event) -> int:
    """Return how many characters of the model's output an event carries."""
    if isinstance(event, TextDelta | ReasoningDelta):
        return len(event.text)
    if isinstance(event, ToolCallDelta):
        return len(event.arguments)
    return 0


def estimate_output(characters: int) -> int:
    """Return about how many tokens a model took to write this many characters."""
    return tokens.likely(tokens.Size(characters), tokens.DENSE_BYTES_PER_TOKEN)
