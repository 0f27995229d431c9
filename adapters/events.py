"""This module defines the events that an adapter yields.

A reply is one `Start`, any number of deltas, one `Finish` for each choice, and then `Usage` if that is known.
A choice is one of the alternative answers that `ChatRequest.n` asks for. Each event's `choice` counts them from 0.
A reply to a request other than chat has the events of `Product`, such as `Vectors`, in place of the deltas.
"""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr

from adapters.counts import MAX_COUNT_TOKENS, optional_count, token_count
from adapters.request import Json, Native, Node, Sealed, ToolKind

CacheStatus: TypeAlias = Literal["hit", "miss", "bypass", "replay"]
"""A reply came from the cache (`hit`), from a recording (`replay`), or from the provider.

A provider's reply is a `miss` if the cache was searched first, and otherwise a `bypass`.
"""
FinishReason: TypeAlias = Literal["stop", "length", "tool_calls", "content_filter", "function_call"]
"""This type lists the reasons why a choice ends, with the meanings that Chat Completions gives them."""


class Start(Node, frozen=True, kw_only=True):
    """This event opens a reply. An adapter gives what it knows, and the layers above it fill in the rest."""

    id: str = ""
    """This is the provider's id for the reply."""
    model: str = ""
    """This is the provider's own name for the model that answered."""
    created: int = 0
    """This is the time of the reply, in seconds since the Unix epoch."""
    dropped: list[str] = []
    """This list holds the request's parameters that the model could not take. `x-hobgate-dropped` reports them."""
    limits: dict[str, str] = {}
    """This mapping holds the provider's rate-limit headers."""
    target: str = ""
    """The gateway sets this to the model that answered, as `prefix:model`."""
    cache: CacheStatus = "bypass"
    """The gateway sets this to say where the reply came from."""
    native: Native = {}
    """This mapping holds the other fields that open the reply, for a client of the provider's own protocol."""
    hidden: str = ""
    """The gateway sets this to the counts of the values that it replaced, which `x-hobgate-hidden` reports."""


class Candidate(Struct, frozen=True):
    """This class holds a token that the model could have written, with the natural logarithm of its probability."""

    token: str
    logprob: float
    bytes: list[int] | None = None
    """This list holds the token's UTF-8 bytes, which matter when a token is only part of a character."""


class TokenLogprob(Candidate, frozen=True):
    """This class holds a token that the model wrote, and the likeliest candidates for its place."""

    top_logprobs: list[Candidate] = []


class TextDelta(Node, frozen=True):
    """This event carries the next piece of the answer's text."""

    text: str
    choice: int = 0
    logprobs: list[TokenLogprob] | None = None
    """This list holds the tokens of `text`, if the request asked for `logprobs`."""


class RefusalDelta(Node, frozen=True):
    """This event carries the next piece of a refusal, from a provider that sends refusals apart from answers."""

    text: str
    choice: int = 0
    logprobs: list[TokenLogprob] | None = None


class ReasoningDelta(Node, frozen=True):
    """This event carries the next piece of the model's reasoning, which is not part of the answer."""

    text: str
    choice: int = 0


class ToolCallStart(Node, frozen=True):
    """This event opens a tool call. `ToolCallDelta` events with the same `index` then carry its arguments."""

    index: int
    """This counts the calls of the choice from 0."""
    id: str
    """This is the provider's id for the call. The gateway replaces an id that is empty or repeated."""
    name: str
    choice: int = 0
    kind: ToolKind = "function"
    extra: Json = {}
    """This mapping holds the call's Chat Completions fields that the adapter does not know."""
    native: Native = {}
    """This mapping does the same for the other protocols."""


class ToolCallDelta(Node, frozen=True):
    """This event carries the next piece of a tool call's arguments. A piece need not be valid JSON by itself."""

    index: int
    """This is the `index` of the call's `ToolCallStart`, which must have come earlier."""
    arguments: str
    choice: int = 0


class Extra(Node, frozen=True):
    """This event carries fields that the adapter does not know. Only a client of the same protocol gets them."""

    protocol: str
    level: Literal["reply", "choice", "message"]
    """This names the object of the reply that the fields belong to."""
    fields: Json
    choice: int = 0


class NativeBlock(Node, frozen=True):
    """This event describes a block of the reply in its provider's own terms, for a client of the same protocol.

    A block is one of Anthropic's content blocks, or an output item of Responses. The text and reasoning deltas between
    its `start` and its `end` belong to it, and `data` never repeats their text. A block that has no deltas of ours,
    such as a hosted tool's result, is all in `data`. A call to one of the client's tools uses `ToolCallStart.native`.
    """

    protocol: str
    stage: Literal["start", "delta", "end"]
    """A `delta` is a piece of the open block that no other event can express, such as a citation."""
    data: Json
    choice: int = 0


class WebPage(Struct, frozen=True):
    """This class holds a page that a web search found. A page with no title has its address for one."""

    url: str
    title: str

    @classmethod
    def of(cls, url: object, title: object) -> "WebPage | None":
        """Return the page that a provider's unchecked values describe, or None if they give no address."""
        return cls(str(url), str(title or url)) if url else None


class WebSearch(Node, frozen=True):
    """This event reports a search that the provider has made, for a client of another protocol."""

    queries: list[str]
    pages: list[WebPage]
    choice: int = 0


class Citation(Struct, frozen=True):
    """This class says that a page backs a passage. The offsets count characters from the start of the whole answer."""

    page: WebPage
    start: int
    end: int


class Citations(Node, frozen=True):
    """This event follows a run of text with its citations. Like `WebSearch`, it is for clients of other protocols."""

    citations: list[Citation]
    choice: int = 0


class Finish(Node, frozen=True):
    """This event ends a choice. The gateway treats a reply with no `Finish` as one that was cut off."""

    reason: FinishReason
    choice: int = 0


class Usage(Node, frozen=True):
    """This event gives the token counts of the whole reply.

    An adapter may pass a provider's values unchecked. A value that is no possible count becomes 0 in the first two
    fields and None in the others, where None means that the count is not known.
    """

    prompt_tokens: int
    """This counts all input, including what was read from or written to the provider's prompt cache."""
    completion_tokens: int
    """This counts all output, including reasoning."""
    cached_tokens: int | None = None
    """This is the part of `prompt_tokens` that was read from the provider's prompt cache."""
    cache_write_tokens: int | None = None
    """This is the part of `prompt_tokens` that was written to the provider's prompt cache."""
    reasoning_tokens: int | None = None
    """This is the part of `completion_tokens` that the model spent on reasoning."""
    extra: Json = {}
    """This mapping holds the Chat Completions usage fields that the adapter does not know."""

    def __post_init__(self) -> None:
        force_setattr(self, "prompt_tokens", token_count(self.prompt_tokens))
        force_setattr(self, "completion_tokens", token_count(self.completion_tokens))
        if self.cached_tokens is not None:
            force_setattr(self, "cached_tokens", optional_count(self.cached_tokens))
        if self.cache_write_tokens is not None:
            force_setattr(self, "cache_write_tokens", optional_count(self.cache_write_tokens))
        if self.reasoning_tokens is not None:
            force_setattr(self, "reasoning_tokens", optional_count(self.reasoning_tokens))
        if not isinstance(self.extra, dict):
            force_setattr(self, "extra", {})

    def __add__(self, other: "Usage") -> "Usage":
        """Return the usage of two calls together. `extra` is left out, since its fields may not be counts."""
        return Usage(
            _add_counts(self.prompt_tokens, other.prompt_tokens),
            _add_counts(self.completion_tokens, other.completion_tokens),
            _add_optional(self.cached_tokens, other.cached_tokens),
            _add_optional(self.cache_write_tokens, other.cache_write_tokens),
            _add_optional(self.reasoning_tokens, other.reasoning_tokens),
        )


def _add_counts(first: int, second: int) -> int:
    """Return the sum, but no more than the largest possible count, since `Usage` would turn a larger one into 0."""
    return min(first + second, MAX_COUNT_TOKENS)


def _add_optional(first: int | None, second: int | None) -> int | None:
    """Return the sum of the counts that are known, or None if neither is."""
    if first is None and second is None:
        return None
    return _add_counts(first or 0, second or 0)


class Vectors(Node, frozen=True):
    """This event carries the embeddings of the next inputs, one row for each, in the order of the inputs."""

    rows: list[list[float]]


class Segment(Struct, frozen=True):
    """This class holds a passage of a transcript. Its times are in seconds from the start of the recording."""

    start: float
    end: float
    text: str
    extra: Json = {}
    """This mapping holds the provider's other fields for the passage."""


class Transcript(Node, frozen=True):
    """This event carries the whole text of a recording."""

    text: str
    segments: list[Segment] = []
    """This list holds the passages with their times, if the model gave them."""
    language: str | None = None
    seconds: float | None = None
    """This is the length of the recording, if it is known."""


class Picture(Node, frozen=True):
    """This event carries one generated image, either as data in `base64` or as a `url` at the provider."""

    base64: str | None = None
    url: str | None = None
    revised_prompt: str | None = None
    """This is the prompt that the provider really used, if it rewrote the client's."""


class Relevance(Struct, frozen=True, omit_defaults=True):
    """This class holds one document's score. A higher score is a better match, on a scale of the model's own."""

    index: int
    """This is the document's place in the request, from 0."""
    score: float
    extra: Json = {}
    """This mapping holds the provider's other fields for the document."""


class Ranking(Node, frozen=True):
    """This event carries the scores of all the documents, or at least of the `top_n` best, in any order."""

    results: list[Relevance]


class Audio(Node, frozen=True):
    """This event carries the next bytes of a sound file, in the format that the request asked for."""

    data: bytes


Product: TypeAlias = Vectors | Transcript | Picture | Ranking | Audio
"""A product is an event that answers a request other than chat."""
Delta: TypeAlias = TextDelta | RefusalDelta | ReasoningDelta | ToolCallStart | ToolCallDelta
"""A delta is an event that carries part of a chat model's output."""
Event: TypeAlias = Start | Delta | Sealed | Extra | NativeBlock | WebSearch | Citations | Product | Finish | Usage
