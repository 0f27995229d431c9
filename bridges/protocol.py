"""This module defines the protocol between the server and a bridge: one JSON object on each line. See README.md."""

from typing import Any, Literal, TypeAlias

from msgspec import Struct


class Line(Struct, frozen=True, omit_defaults=True, tag=str.lower):
    """This is the base of every line. A line's `type` is the name of its class in lower case."""


class Function(Struct, frozen=True):
    """This class describes a tool that the model may call."""

    name: str
    description: str
    parameters: dict[str, Any]


class Invocation(Struct, frozen=True):
    """This class holds a tool call that the model made in an earlier turn."""

    name: str
    arguments: dict[str, Any]


class Image(Struct, frozen=True, omit_defaults=True):
    """This class holds an image in a message."""

    data: bytes
    """This is a whole file, which is sent in base64."""
    position: int
    """The image stands after this many characters of the message's text."""
    detail: str | None = None


class Turn(Struct, frozen=True, omit_defaults=True):
    """This class holds one message of the conversation."""

    role: Literal["system", "user", "assistant", "tool"]
    content: str
    calls: list[Invocation] = []
    name: str = ""
    """In a `tool` turn, this names the tool that gave the result."""
    images: list[Image] = []


class Setup(Line, frozen=True):
    """This is the first line, for a bridge that waits for it. Secrets go here, and never on a command line."""

    settings: dict[str, str]


class Generate(Line, frozen=True, kw_only=True):
    """This base class holds what the lines that ask for text have in common."""

    id: int
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: list[str] = []
    presence_penalty: float = 0
    frequency_penalty: float = 0
    logprobs: int | None = None
    """This asks for each token's log probability, with this many alternatives."""


class Chat(Generate, frozen=True, kw_only=True):
    """This line asks for the next turn of a conversation."""

    messages: list[Turn]
    n: int = 1
    tools: list[Function] = []
    must_call: bool = False
    single_call: bool = False
    tool_format: str | None = None
    schema: dict[str, Any] | None = None
    """An answer in text must fit this JSON Schema."""
    max_reasoning_tokens: int | None = None
    """A positive number asks a model that can reason to do so first. With None, it does so only if it always does."""


class Complete(Generate, frozen=True, kw_only=True):
    """This line asks for one continuation of a text or of token ids, with no chat template."""

    prompt: str | list[int]
    suffix: str | None = None
    """The answer is to fill the gap between the prompt and this text."""


class Embed(Line, frozen=True):
    """This line asks for an embedding of each text."""

    id: int
    texts: list[str]
    truncate: bool = False
    """True cuts a text that is too long for the model, and False refuses it."""


class Transcribe(Line, frozen=True):
    """This line asks for the transcript of a sound file."""

    id: int
    audio: bytes
    """This is a whole file, which is sent in base64."""
    language: str | None = None
    prompt: str | None = None


class Rerank(Line, frozen=True):
    """This line asks how relevant each document is to a query."""

    id: int
    query: str
    documents: list[str]
    max_document_tokens: int | None = None
    """Each document is cut to this length. None leaves the length to the bridge."""


class Speak(Line, frozen=True):
    """This line asks for a text to be read aloud."""

    id: int
    text: str
    format: str
    """This is a `response_format` of OpenAI's Speech API, such as `mp3`."""
    speed: float = 1


class FindNames(Line, frozen=True):
    """This line asks where people's names are in each text."""

    id: int
    texts: list[str]


class Cancel(Line, frozen=True):
    """This line stops a request. The bridge answers with `Done`, unless the request has already ended."""

    id: int


class Ready(Line, frozen=True):
    """This line says that the model is loaded. With both limits, the server refuses a huge prompt unsent."""

    context_tokens: int | None = None
    longest_token: int | None = None
    """One token stands for at most this many characters."""


class Progress(Line, frozen=True):
    """This line shows that the bridge is alive, during work that has no output yet."""

    stage: str = ""
    fraction: float | None = None


class Logprob(Struct, frozen=True, omit_defaults=True):
    """This class holds a token's log probability, and those of its likeliest alternatives."""

    token: str
    logprob: float
    bytes: list[int]
    alternatives: list["Logprob"] = []


class Text(Line, frozen=True):
    """This line carries the next piece of an answer's text."""

    id: int
    text: str
    choice: int = 0
    logprobs: list[Logprob] | None = None


class Reasoning(Line, frozen=True):
    """This line carries the next piece of the reasoning that comes before an answer."""

    id: int
    text: str
    choice: int = 0


class Call(Line, frozen=True):
    """This line carries a whole tool call. A call that the token limit cuts off is never sent."""

    id: int
    index: int
    name: str
    arguments: str
    choice: int = 0


class Vectors(Line, frozen=True):
    """This line carries the embeddings of the next texts."""

    id: int
    rows: list[list[float]]


class Span(Struct, frozen=True):
    """This class holds one segment of a transcript, with its times in seconds."""

    start: float
    end: float
    text: str
    logprob: float
    silence: float
    """This is the probability that the segment's window has no speech."""


class Heard(Line, frozen=True):
    """This line carries a whole transcript, and the length of the audio."""

    id: int
    spans: list[Span]
    language: str | None
    seconds: float


class Scores(Line, frozen=True):
    """This line carries the relevance of every document, from 0 to 1, in the order of the documents."""

    id: int
    scores: list[float]


class Audio(Line, frozen=True):
    """This line carries the next bytes of a sound file, which are sent in base64."""

    id: int
    data: bytes


class Names(Line, frozen=True):
    """This line carries the next names, each as its text's index and its start and end in characters."""

    id: int
    spans: list[tuple[int, int, int]]


class Finish(Line, frozen=True):
    """This line says why one choice of an answer ended."""

    id: int
    reason: Literal["stop", "length", "content_filter"]
    choice: int = 0


class Done(Line, frozen=True):
    """This is the last line for a request. A bridge that cannot count tokens leaves the counts out."""

    id: int
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class Error(Line, frozen=True):
    """This line ends a request or, with no `id`, the bridge."""

    code: str
    """This is one of the gateway's error codes, or `context_length_exceeded`."""
    message: str
    id: int | None = None


Question: TypeAlias = Chat | Complete | Embed | Transcribe | Rerank | Speak | FindNames
Answer: TypeAlias = Text | Reasoning | Call | Vectors | Heard | Scores | Audio | Names | Finish | Done
Command: TypeAlias = Setup | Question | Cancel
Reply: TypeAlias = Ready | Progress | Answer | Error


class BridgeError(Exception):
    """This exception is sent as an `Error` line. Clients read its message."""

    def __init__(self, code: str, message: str) -> None:
        super().__init__(message)
        self.code = code

    def line(self, request_id: int | None = None) -> Error:
        return Error(self.code, str(self), request_id)


def prompt_too_long(size: str, context_tokens: int) -> BridgeError:
    """Return the error for a prompt that exceeds the context. `size` is a phrase such as "9000 tokens"."""
    return BridgeError(
        "context_length_exceeded",
        f"The prompt is too long: it has {size}, and the model's context holds {context_tokens} tokens, "
        "reply included. Shorten it, or use another model.",
    )
