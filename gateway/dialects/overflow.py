"""This module words a context overflow as each vendor does, since clients compact a conversation only on those words.

The figures come from the provider's own message, which follows the vendor's words unchanged.
"""

import re
from collections.abc import Callable, Iterator

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, GatewayError

Wording = Callable[[int | None, int | None], str]
"""A wording takes the request's tokens and the model's limit. The first is known only if the second is."""


def _compile_figure_patterns(*patterns: str) -> list[re.Pattern[str]]:
    """Compile patterns in which `#` stands for the figure."""
    figure = r"\b(\d{1,3}(?:,\d{3}){1,3}|\d{1,12})\b"
    return [re.compile(pattern.replace("#", figure), re.IGNORECASE) for pattern in patterns]


_LIMIT_PATTERNS = _compile_figure_patterns(
    r"# maximum",
    r"context limit: \d+ \+ \d+ > #",
    r"(?:context|prompt|input|model) (?:length|window|size|limit)(?: is| of|:)?(?: only)? \(?#",
    r"(?:tokens allowed|limit|max input tokens|max size|context holds|cannot exceed)(?: is| of|:)? \(?#",
    r"(?:must be <=|must have less than|should be \[1,) #",
)
_REQUEST_PATTERNS = _compile_figure_patterns(
    r"# tokens >",
    r"prompt \(length #",
    r"(?:token count|current length|requested|resulted in|received|given)(?: is| of| about|:)? \(?#",
    r"(?:contains|has|passed|have|request|input|prompt)(?: at least)? \(?# (?:input )?tokens",
)


def client_message(error: GatewayError, wording: Wording) -> str:
    """Return an error's message. That of a context overflow begins with the vendor's words."""
    if error.type != CONTEXT_LENGTH_EXCEEDED:
        return error.message
    limit = next(_find_figures(_LIMIT_PATTERNS, error.message), None)
    # A message may count the prompt, the reply and their sum.
    tokens = max(_find_figures(_REQUEST_PATTERNS, error.message), default=None)
    # A prompt that fits may still leave no room for the reply. A client could not subtract one figure from the other.
    if limit is None or tokens is None or tokens <= limit:
        tokens = None
    return f"{wording(tokens, limit)} {error.message}"


def _find_figures(patterns: list[re.Pattern[str]], message: str) -> Iterator[int]:
    for pattern in patterns:
        for figure in pattern.findall(message):
            yield int(figure.replace(",", ""))


def is_overflow_for_codex(error: GatewayError, get_header: Callable[[bytes], str | None]) -> bool:
    """Return whether the error is an overflow and the client is Codex, which knows one only as `response.failed`."""
    return error.type == CONTEXT_LENGTH_EXCEEDED and (get_header(b"originator") or "").lower().startswith("codex")


def anthropic_wording(tokens: int | None, limit: int | None) -> str:
    """Return Anthropic's words. Claude Code reads the figures, to learn how much it must leave out."""
    if tokens is None:
        return "prompt is too long."
    return f"prompt is too long: {tokens} tokens > {limit} maximum."


def openai_wording(tokens: int | None, limit: int | None) -> str:
    """Return the words of both of OpenAI's APIs. LiteLLM and aider know the first sentence, and opencode the last."""
    size = f"{limit} tokens" if limit else "too small"
    sentences = [f"This model's maximum context length is {size}."]
    if tokens is not None:
        sentences.append(f"However, your messages resulted in {tokens} tokens.")
    sentences.append("Your input exceeds the context window.")
    return " ".join(sentences)


def gemini_wording(tokens: int | None, limit: int | None) -> str:
    """Return Google's words."""
    if tokens is None:
        return "The input token count exceeds the maximum number of tokens allowed."
    return f"The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit})."


def ollama_wording(tokens: int | None, limit: int | None) -> str:
    """Return Ollama's words, which have no figures of their own."""
    figures = "" if tokens is None else f" ({tokens} tokens > {limit} maximum)"
    return f"the input length exceeds the context length{figures}."
