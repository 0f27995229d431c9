"""This module reads and writes OpenAI's Embeddings for clients."""

import base64
import struct
from typing import Any

from adapters.events import Event, Start, Usage, Vectors
from adapters.kinds import EmbeddingRequest
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import read_model_name

MAX_INPUTS = 2048


def read_request(body: Any) -> tuple[EmbeddingRequest, bool]:
    """Translate an Embeddings request. Return it, and whether the client wants its vectors in base64."""
    fields = Fields(body)
    model = read_model_name(fields)
    inputs = _read_inputs(fields)
    encoding_format = fields.take("encoding_format", str) or "float"
    if encoding_format not in ("float", "base64"):
        raise fields.error("encoding_format", "must be 'float' or 'base64'")
    dimensions = fields.take_integer("dimensions", 1)
    request = EmbeddingRequest(model=model, inputs=inputs, dimensions=dimensions, extra=fields.remaining())
    return request, encoding_format == "base64"


def write_reply(start: Start, events: list[Event], *, as_base64: bool) -> Json:
    """Build the list of embeddings from the reply's events."""
    vectors: list[list[float]] = []
    prompt_tokens = 0
    for event in events:
        if isinstance(event, Vectors):
            vectors += event.rows
        elif isinstance(event, Usage):
            prompt_tokens += event.prompt_tokens

    data = []
    for index, vector in enumerate(vectors):
        embedding = _encode_base64(vector) if as_base64 else vector
        data.append({"object": "embedding", "index": index, "embedding": embedding})
    usage = {"prompt_tokens": prompt_tokens, "total_tokens": prompt_tokens}
    return {"object": "list", "data": data, "model": start.model, "usage": usage}


def _read_inputs(fields: Fields) -> list[Any]:
    """Read `input`, which is a text, a list of token ids, or a list of either, and return it as a list of inputs."""
    value = fields.take_either("input", str | list)
    inputs = [value] if is_one_input(value) else value or []
    if not 0 < len(inputs) <= MAX_INPUTS:
        raise fields.error("input", f"must hold from 1 to {MAX_INPUTS} texts")
    if not all(item and is_one_input(item) for item in inputs):
        raise fields.error("input", "must be a string or an array of strings, none of them empty")
    return inputs


def is_one_input(value: Any) -> bool:
    """Tell whether a value is a text, or a list of one or more token ids."""
    if isinstance(value, list):
        return set(map(type, value)) == {int}
    return isinstance(value, str)


def _encode_base64(vector: list[float]) -> str:
    """Encode a vector as OpenAI does: little-endian 32-bit floats, in base64."""
    return base64.b64encode(struct.pack(f"<{len(vector)}f", *vector)).decode()
