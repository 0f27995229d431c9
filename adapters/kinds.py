"""This module defines the requests other than chat, and the table of all kinds of request.

To add a kind, define its request type, and add that to `Request` and to `KINDS`. Then write its route, and give its
method to each backend that serves it.

Its result goes in `adapters/events.py`, and mypy then names each `match` that must pass over the new event.
`gateway/dialects/openai_embeddings.py` and `gateway/api/routes/embeddings.py` are examples to follow.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.events import Event, Finish, Start, Usage, Vectors
from adapters.request import CallOptions, ChatRequest, Json, Native, Node
from adapters.tokens import Size, measure_chat


class EmbeddingRequest(Node, frozen=True, kw_only=True):
    """This request asks for one vector for each input. A backend's `embed` answers it with `Vectors`."""

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    inputs: list[str | list[int]]
    """Each input is a text, or a list of token ids from the provider's own tokenizer."""
    dimensions: int | None = None
    """Each vector must have this length. None leaves the length to the model."""
    truncate: bool = False
    """True lets a backend cut an input that is too long for the model, which it would otherwise refuse."""
    extra: Json = {}
    """This mapping holds the fields of the client's request that Hobgate does not know."""
    native: Native = {}
    """This mapping does the same for a client of another protocol than OpenAI's."""
    options: CallOptions = CallOptions()

    @property
    def texts(self) -> list[str]:
        """Return the inputs for a backend that takes only text. Raise `GatewayError` if any input is token ids."""
        texts = [text for text in self.inputs if isinstance(text, str)]
        if len(texts) < len(self.inputs):
            remedy = "Send text. In LangChain, set check_embedding_ctx_length=False."
            raise invalid_input(f"The model '{self.model}' cannot take another model's tokens. {remedy}", "input")
        return texts


class CompletionRequest(Node, frozen=True, kw_only=True):
    """This request asks a model to continue a text, with no chat template. A backend's `complete` answers as to a chat.

    A field with no description here means what it does in OpenAI's Completions.
    """

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    prompts: list[str | list[int]]
    """Each prompt is a text or a list of token ids. The `n` choices of one prompt come before those of the next."""
    suffix: str | None = None
    """The model writes what belongs between the prompt and this text. It is never empty."""
    max_tokens: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    stop: list[str] | None = None
    presence_penalty: float | None = None
    frequency_penalty: float | None = None
    n: int = 1
    best_of: int | None = None
    echo: bool = False
    logprobs: int | None = None
    """This asks for each token's log probability, with this many alternatives."""
    extra: Json = {}
    """This mapping holds the fields of the client's request that Hobgate does not know."""
    native: Native = {}
    """This mapping does the same for a client of another protocol than OpenAI's."""
    options: CallOptions = CallOptions()

    @property
    def choice_count(self) -> int:
        """Return the number of texts in the reply."""
        return len(self.prompts) * self.n


class Upload(Node, frozen=True):
    """This class holds a file that the client uploaded."""

    name: str
    """This is the file's name, as the client gave it."""
    kind: str
    """This is the file's media type, such as `image/png`."""
    data: bytes


class TranscriptionRequest(Node, frozen=True, kw_only=True):
    """This request asks for the words in a recording. A backend's `transcribe` answers it with a `Transcript`."""

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    audio: Upload
    language: str | None = None
    """This is the code of the spoken language, such as `en`. None lets the model detect it."""
    prompt: str | None = None
    """This text guides the model's spelling and style."""
    timestamps: bool = False
    """True asks for `Transcript.segments`, which say when each passage was spoken."""
    extra: Json = {}
    """This mapping holds the fields of the client's request that Hobgate does not know."""
    options: CallOptions = CallOptions()


class ImageRequest(Node, frozen=True, kw_only=True):
    """This request asks for new or edited images. A backend's `paint` answers it with a `Picture` for each."""

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    prompt: str
    images: list[Upload] = []
    """This list holds the images to edit. If there are none, the model makes a new image."""
    mask: Upload | None = None
    """This image marks the area that an edit may change."""
    extra: Json = {}
    """This mapping holds the other fields of the client's request, such as `size` and `n`."""
    options: CallOptions = CallOptions()


class RerankRequest(Node, frozen=True, kw_only=True):
    """This request asks how relevant each document is to a query. A backend's `rerank` answers with a `Ranking`."""

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    query: str
    documents: list[str | Json]
    """Each document is a text, or an object with no text that a provider may understand, such as Jina's images."""
    top_n: int | None = None
    """The client wants only this many of the best documents. A backend may give more."""
    max_tokens_per_doc: int | None = None
    """Each document is cut to this length. None leaves the length to the model."""
    extra: Json = {}
    """This mapping holds the fields of the client's request that Hobgate does not know."""
    options: CallOptions = CallOptions()

    @property
    def texts(self) -> list[str]:
        """Return the documents for a backend that takes only text. Raise `GatewayError` if any is an object."""
        texts = [document for document in self.documents if isinstance(document, str)]
        if len(texts) < len(self.documents):
            remedy = "Give each document a `text`, or name the fields to read in `rank_fields`."
            raise invalid_input(f"The model '{self.model}' reads only text. {remedy}", "documents")
        return texts


SPEECH_MEDIA_TYPES = {
    "mp3": "audio/mpeg",
    "opus": "audio/ogg",
    "aac": "audio/aac",
    "flac": "audio/flac",
    "wav": "audio/wav",
    "pcm": "audio/pcm",
}
"""This table gives the media type of each format of OpenAI's Speech API."""


class SpeechRequest(Node, frozen=True, kw_only=True):
    """This request asks for a text to be read aloud. A backend's `speak` answers it with `Audio` events."""

    model: str
    """A backend gets the provider's own name for the model, with no prefix."""
    text: str
    voice: str | Json | None = None
    """This is the name of a voice, or an object that identifies a custom one."""
    format: str = "mp3"
    """This is a `response_format` of OpenAI's Speech API."""
    speed: float | None = None
    wants_usage: bool = False
    """True means that the client reads events, whose last has the token counts. Plain audio has no room for those."""
    extra: Json = {}
    """This mapping holds the other fields of the client's request, such as `instructions`."""
    options: CallOptions = CallOptions()


TextRequest: TypeAlias = ChatRequest | CompletionRequest
"""A model answers these requests by writing text, so their replies can be streamed and cached."""
Request: TypeAlias = (
    TextRequest | EmbeddingRequest | TranscriptionRequest | ImageRequest | RerankRequest | SpeechRequest
)


@dataclass(frozen=True, slots=True)
class Kind:
    """This row holds what the gateway needs to know about one kind of request."""

    name: str
    """The request log stores this name."""
    method: str
    """A backend that serves the kind has a method of this name, which takes the request and yields events."""
    advice: str
    """The client gets this message if its provider's backend lacks the method."""
    count_tokens: Callable[[Any, Callable[[Size], int]], int] | None = None
    """This function takes a request and either `tokens.likely` or `tokens.at_most`, and estimates the input tokens.

    It is None for a kind that is not priced by the token.
    """


def _count_chat_tokens(request: ChatRequest, estimate: Callable[[Size], int]) -> int:
    return estimate(measure_chat(request))


def _count_completion_tokens(request: CompletionRequest, estimate: Callable[[Size], int]) -> int:
    """Count each prompt once for each of its choices, since some providers must be called for each."""
    text_bytes = sum(len(jsontext.encode([prompt, request.suffix])) for prompt in request.prompts)
    return estimate(Size(text_bytes)) * request.n


def _count_embedding_tokens(request: EmbeddingRequest, estimate: Callable[[Size], int]) -> int:
    text_bytes = sum(len(jsontext.encode(text)) for text in request.inputs)
    return estimate(Size(text_bytes))


def _count_rerank_tokens(request: RerankRequest, estimate: Callable[[Size], int]) -> int:
    """Count the query once for each document, since the model reads the two together."""
    query_bytes = len(jsontext.encode(request.query)) * len(request.documents)
    return estimate(Size(query_bytes + len(jsontext.encode(request.documents))))


KINDS: dict[type, Kind] = {
    ChatRequest: Kind(
        name="chat",
        method="chat",
        advice="Hobgate has no chat for this provider. Use another.",
        count_tokens=_count_chat_tokens,
    ),
    CompletionRequest: Kind(
        name="completion",
        method="complete",
        advice="This provider has no route for text completions. Use chat, or another.",
        count_tokens=_count_completion_tokens,
    ),
    EmbeddingRequest: Kind(
        name="embeddings",
        method="embed",
        advice="Hobgate has no embeddings for this provider. Use local:minilm, or another.",
        count_tokens=_count_embedding_tokens,
    ),
    TranscriptionRequest: Kind(
        name="transcription",
        method="transcribe",
        advice="Hobgate has no transcription for this provider. Use local:whisper-tiny, or another.",
    ),
    ImageRequest: Kind(
        name="image",
        method="paint",
        advice="Hobgate has no images for this provider. Use one that speaks OpenAI's Images.",
    ),
    RerankRequest: Kind(
        name="rerank",
        method="rerank",
        advice="Hobgate has no reranking for this provider. Use local:minilm-rerank, or another.",
        count_tokens=_count_rerank_tokens,
    ),
    SpeechRequest: Kind(
        name="speech",
        method="speak",
        advice="Hobgate has no text to speech for this provider. Use local:piper-ljspeech, or another.",
    ),
}
"""This table gives the row for each type of request."""


def _optional_methods() -> dict[type, str]:
    return {request_type: kind.method for request_type, kind in KINDS.items() if request_type is not ChatRequest}


METHODS: dict[type, str] = _optional_methods()
"""This table names the optional methods of a backend, by the type of request that each takes.

Each method yields `Start`, then its `TextDelta` or `Product` events, then `Finish`, and last `Usage` if that is known.
"""


def embedding_events(
    request: EmbeddingRequest, start: Start, rows: list[list[float]], tokens: int | None
) -> Iterator[Event]:
    """Yield the events of a whole reply to an embedding request.

    `rows` holds the vectors in the order of the inputs, and `tokens` is the provider's count of the input, if it gave
    one. Raise `ValueError` unless there is one vector of numbers for each input, and `GatewayError` if the vectors do
    not have the length that the request asked for.
    """
    if len(rows) != len(request.inputs) or not all(map(_is_vector, rows)):
        raise ValueError(f"it does not have {len(request.inputs)} vectors")
    if request.dimensions and len(rows[0]) != request.dimensions:
        message = f"The model '{request.model}' gives {len(rows[0])} dimensions, and no other number."
        raise invalid_input(message, "dimensions")
    yield start
    yield Vectors(rows)
    yield Finish("stop")
    if tokens is not None:
        yield Usage(tokens, 0)


embedded = embedding_events
"""This is the name that `embedding_events` had in version 0.1.0, which plugins may still use."""


def _is_vector(row: list[float]) -> bool:
    return bool(row) and set(map(type, row)) <= {float, int}
