"""The kinds of request beside chat: embeddings, transcription and images."""

from collections.abc import Iterator
from typing import TypeAlias

from adapters.errors import invalid_input
from adapters.events import Event, Finish, Start, Usage, Vectors
from adapters.request import CallOptions, ChatRequest, Json, Node


class EmbeddingRequest(Node, frozen=True, kw_only=True):
    model: str
    inputs: list[str | list[int]]
    """Texts, or tokens of the provider's own tokenizer."""
    dimensions: int | None = None
    extra: Json = {}
    options: CallOptions = CallOptions()

    @property
    def texts(self) -> list[str]:
        """The inputs, for a backend that does not take tokens."""
        texts = [text for text in self.inputs if isinstance(text, str)]
        if len(texts) < len(self.inputs):
            remedy = "Send text. In LangChain, set check_embedding_ctx_length=False."
            raise invalid_input(f"The model '{self.model}' cannot take another model's tokens. {remedy}", "input")
        return texts


class Upload(Node, frozen=True):
    name: str
    kind: str
    """Its media type."""
    data: bytes


class TranscriptionRequest(Node, frozen=True, kw_only=True):
    model: str
    audio: Upload
    language: str | None = None
    prompt: str | None = None
    timestamps: bool = False
    extra: Json = {}
    options: CallOptions = CallOptions()


class ImageRequest(Node, frozen=True, kw_only=True):
    model: str
    prompt: str
    images: list[Upload] = []
    """To edit. With none, an image is made afresh."""
    mask: Upload | None = None
    extra: Json = {}
    options: CallOptions = CallOptions()


Request: TypeAlias = ChatRequest | EmbeddingRequest | TranscriptionRequest | ImageRequest
METHODS: dict[type, str] = {EmbeddingRequest: "embed", TranscriptionRequest: "transcribe", ImageRequest: "paint"}
"""What a backend has beside `chat`, if it serves that kind.

Each takes the request, and yields `Start`, its `Vectors`, `Transcript` or `Picture`s, `Finish`, and `Usage` if known.
"""


def embedded(request: EmbeddingRequest, start: Start, rows: list[list[float]], tokens: int | None) -> Iterator[Event]:
    """The events for a provider's whole reply. Raises `ValueError` for a wrong one."""
    if len(rows) != len(request.inputs) or not all(row and {*map(type, row)} <= {float, int} for row in rows):
        raise ValueError(f"it does not have {len(request.inputs)} vectors")
    if request.dimensions and len(rows[0]) != request.dimensions:
        message = f"The model '{request.model}' gives {len(rows[0])} dimensions, and no other number."
        raise invalid_input(message, "dimensions")
    yield from (start, Vectors(rows), Finish("stop"))
    if tokens is not None:
        yield Usage(tokens, 0)
