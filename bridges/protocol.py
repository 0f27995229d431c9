"""The line protocol between the server and a bridge: one JSON object on each line. See README.md."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct


class Line(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    """Base of every line. Its `type` is the name of the class in lower case."""


class Function(Struct, frozen=True):
    name: str
    description: str
    parameters: dict[str, Any]


class Invocation(Struct, frozen=True):
    name: str
    arguments: dict[str, Any]


class Turn(Struct, frozen=True, omit_defaults=True):
    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: list[Invocation] = []
    name: str = ""
    """In a `tool` turn, the tool that gave it."""


class Setup(Line, frozen=True):
    """The first line, sent only to a bridge that waits for it. Secrets go here, and never on a command line."""

    settings: dict[str, str]


class Chat(Line, frozen=True, kw_only=True):
    id: int
    messages: list[Turn]
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: list[str] = []
    presence_penalty: float = 0
    frequency_penalty: float = 0
    n: int = 1
    logprobs: int | None = None
    """Asks for each token's log probability, with this many alternatives."""
    tools: list[Function] = []
    must_call: bool = False
    single_call: bool = False
    tool_format: str | None = None
    schema: dict[str, Any] | None = None
    """What an answer in text must fit."""


class Embed(Line, frozen=True):
    id: int
    texts: list[str]


class Transcribe(Line, frozen=True):
    id: int
    audio: bytes
    """A whole file, in base64."""
    language: str | None = None
    prompt: str | None = None


class Cancel(Line, frozen=True):
    """Answered with `Done`, unless the request has already ended."""

    id: int


class Ready(Line, frozen=True):
    """The model is loaded. With both limits, the server refuses a huge prompt without sending it."""

    context_tokens: int | None = None
    longest_token: int | None = None
    """The most characters that one token can stand for."""


class Progress(Line, frozen=True):
    """A sign of life during work that has no output yet."""

    stage: str = ""
    fraction: float | None = None


class Logprob(Struct, frozen=True, omit_defaults=True):
    token: str
    logprob: float
    bytes: list[int]
    alternatives: list["Logprob"] = []


class Text(Line, frozen=True):
    id: int
    text: str
    choice: int = 0
    logprobs: list[Logprob] | None = None


class Call(Line, frozen=True):
    """A whole call. One that the token limit cuts off is never sent."""

    id: int
    index: int
    name: str
    arguments: str
    choice: int = 0


class Vectors(Line, frozen=True):
    """The embeddings of the next texts."""

    id: int
    rows: list[list[float]]


class Span(Struct, frozen=True):
    start: float
    end: float
    text: str
    logprob: float
    silence: float
    """How likely it is that its window has no speech."""


class Heard(Line, frozen=True):
    id: int
    spans: list[Span]
    language: str | None
    seconds: float


class Finish(Line, frozen=True):
    id: int
    reason: Literal["stop", "length", "content_filter"]
    choice: int = 0


class Done(Line, frozen=True):
    """The last line for a request. A bridge that cannot count tokens leaves the counts out."""

    id: int
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None


class Error(Line, frozen=True):
    """Ends a request or, with no `id`, the bridge."""

    code: str
    """One of the gateway's error codes, or `context_length_exceeded`."""
    message: str
    id: int | None = None


Question: TypeAlias = Chat | Embed | Transcribe
Answer: TypeAlias = Text | Call | Vectors | Heard | Finish | Done
Command: TypeAlias = Setup | Question | Cancel
Reply: TypeAlias = Ready | Progress | Answer | Error


class BridgeError(Exception):
    """A failure that is sent as an `Error` line. Clients read the message."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def line(self, request_id: int | None = None) -> Error:
        return Error(self.code, str(self), request_id)


def prompt_too_long(size: str, context_tokens: int) -> BridgeError:
    return BridgeError(
        "context_length_exceeded",
        f"The prompt is too long: it has {size}, and the model's context holds {context_tokens} tokens, "
        "reply included. Shorten it, or use another model.",
    )
