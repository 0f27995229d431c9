"""This module estimates the tokens of a reply whose provider gave no count, as when the reply was cut off."""

from msgspec.structs import replace

from adapters import tokens
from adapters.events import Event, ReasoningDelta, TextDelta, ToolCallDelta, Usage
from adapters.kinds import KINDS, Request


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


def estimate_missing_counts(usage: Usage | None, request: Request, output_characters: int) -> Usage | None:
    """Estimate each count that the provider did not give, as when a reply is cut short or its usage makes no sense."""
    count_tokens = KINDS[type(request)].count_tokens
    if count_tokens is None:
        return usage
    usage = usage or Usage(0, 0)
    if not usage.prompt_tokens:
        usage = replace(usage, prompt_tokens=count_tokens(request, tokens.likely))
    if not usage.completion_tokens:
        usage = replace(usage, completion_tokens=estimate_output(output_characters))
    return usage
