"""What an adapter yields.

A reply is one `Start`, any number of deltas, one `Finish` for each choice, and `Usage` if it is known.
"""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from adapters.counts import optional_count, token_count
from adapters.request import Json, Node, Sealed, ToolKind

CacheStatus: TypeAlias = Literal["hit", "miss", "bypass", "replay"]
FinishReason: TypeAlias = Literal["stop", "length", "tool_calls", "content_filter", "function_call"]


class Start(Node, frozen=True, kw_only=True):
    """Opens a reply. An adapter gives what it knows, and the layers above it fill in the rest."""

    id: str = ""
    model: str = ""
    """The provider's own name for the model that answered."""
    created: int = 0
    dropped: list[str] = []
    """Parameters of the request that the target could not take."""
    limits: dict[str, str] = {}
    """The provider's rate-limit headers."""
    target: str = ""
    """Who answered, as `prefix:model`."""
    cache: CacheStatus = "bypass"


class Candidate(Struct, frozen=True):
    token: str
    logprob: float
    bytes: list[int] | None = None


class TokenLogprob(Candidate, frozen=True):
    top_logprobs: list[Candidate] = []


class TextDelta(Node, frozen=True):
    text: str
    choice: int = 0
    logprobs: list[TokenLogprob] | None = None


class RefusalDelta(Node, frozen=True):
    text: str
    choice: int = 0
    logprobs: list[TokenLogprob] | None = None


class ReasoningDelta(Node, frozen=True):
    text: str
    choice: int = 0


class ToolCallStart(Node, frozen=True):
    index: int
    """Counts the calls of this choice from 0."""
    id: str
    name: str
    choice: int = 0
    kind: ToolKind = "function"
    extra: Json = {}


class ToolCallDelta(Node, frozen=True):
    index: int
    arguments: str
    choice: int = 0


class Extra(Node, frozen=True):
    """Fields that the adapter did not know, for a client that speaks the same protocol."""

    protocol: str
    level: Literal["reply", "choice", "message"]
    fields: Json
    choice: int = 0


class Finish(Node, frozen=True):
    reason: FinishReason
    choice: int = 0


class Usage(Node, frozen=True):
    """Token counts. Whatever an adapter passes, each becomes a possible count, or else 0 or None."""

    prompt_tokens: int
    """All input, with what was read from or written to the provider's prompt cache."""
    completion_tokens: int
    """All output, with reasoning."""
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    extra: Json = {}

    def __post_init__(self) -> None:
        force_setattr(self, "prompt_tokens", token_count(self.prompt_tokens))
        force_setattr(self, "completion_tokens", token_count(self.completion_tokens))
        for name in ("cached_tokens", "cache_write_tokens", "reasoning_tokens"):
            if (given := getattr(self, name)) is not None:
                force_setattr(self, name, optional_count(given))
        if not isinstance(self.extra, dict):
            force_setattr(self, "extra", {})

    def __add__(self, other: "Usage") -> "Usage":
        """Return the usage of two calls together. `extra` is left out, since its fields may not be counts."""
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.completion_tokens + other.completion_tokens,
            _add_optional(self.cached_tokens, other.cached_tokens),
            _add_optional(self.cache_write_tokens, other.cache_write_tokens),
            _add_optional(self.reasoning_tokens, other.reasoning_tokens),
        )


def _add_optional(first: int | None, second: int | None) -> int | None:
    """Return the sum of the counts that are known, or None if neither is."""
    if first is None and second is None:
        return None
    return (first or 0) + (second or 0)


class Vectors(Node, frozen=True):
    """The embeddings of the next inputs."""

    rows: list[list[float]]


class Segment(Struct, frozen=True):
    start: float
    end: float
    text: str
    extra: Json = {}


class Transcript(Node, frozen=True):
    text: str
    segments: list[Segment] = []
    language: str | None = None
    seconds: float | None = None


class Picture(Node, frozen=True):
    base64: str | None = None
    url: str | None = None
    revised_prompt: str | None = None


Product: TypeAlias = Vectors | Transcript | Picture
"""What answers a request that is no chat."""
Delta: TypeAlias = TextDelta | RefusalDelta | ReasoningDelta | ToolCallStart | ToolCallDelta
Event: TypeAlias = Start | Delta | Sealed | Extra | Product | Finish | Usage
