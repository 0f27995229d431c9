"""OpenAI's Embeddings, as clients speak it to us."""

import base64
import struct
from typing import Any

from adapters.events import Event, Start, Usage, Vectors
from adapters.kinds import EmbeddingRequest
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import read_model_name

MOST_INPUTS = 2048


def read_request(body: Any) -> tuple[EmbeddingRequest, bool]:
    """The request, and whether the client wants base64."""
    fields = Fields(body)
    model, given = read_model_name(fields), fields.take_either("input", str | list)
    inputs = [given] if isinstance(given, str) or _is_tokens(given) else given or []
    if not 0 < len(inputs) <= MOST_INPUTS:
        raise fields.error("input", f"must hold from 1 to {MOST_INPUTS} texts")
    if not all(item and (isinstance(item, str) or _is_tokens(item)) for item in inputs):
        raise fields.error("input", "must be a string or an array of strings, none of them empty")
    encoding = fields.take("encoding_format", str) or "float"
    if encoding not in ("float", "base64"):
        raise fields.error("encoding_format", "must be 'float' or 'base64'")
    dimensions = fields.integer("dimensions", 1)
    return EmbeddingRequest(
        model=model, inputs=inputs, dimensions=dimensions, extra=fields.rest()
    ), encoding == "base64"


def write_reply(start: Start, events: list[Event], as_base64: bool) -> Json:
    rows = [row for event in events if isinstance(event, Vectors) for row in event.rows]
    tokens = sum(event.prompt_tokens for event in events if isinstance(event, Usage))
    data = [
        {"object": "embedding", "index": index, "embedding": _packed(row) if as_base64 else row}
        for index, row in enumerate(rows)
    ]
    usage = {"prompt_tokens": tokens, "total_tokens": tokens}
    return {"object": "list", "data": data, "model": start.model, "usage": usage}


def _is_tokens(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {int}


def _packed(row: list[float]) -> str:
    return base64.b64encode(struct.pack(f"<{len(row)}f", *row)).decode()
