"""This module reads and writes Ollama's `/api/embed`, and its older `/api/embeddings`."""

import time
from typing import Any

from adapters.events import Event, Usage
from adapters.kinds import EmbeddingRequest
from adapters.reply import collect_vectors
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.ollama.request import collect_native_fields
from gateway.dialects.openai_chat.request import read_model_name
from gateway.dialects.openai_embeddings import MAX_INPUTS


def read_embed_request(body: Any) -> EmbeddingRequest:
    """Translate a request to `/api/embed`. One with no inputs asks to load or unload its model."""
    fields = Fields(body)
    value = fields.take_either("input", str | list) or []
    inputs = [value] if isinstance(value, str) else value
    if len(inputs) > MAX_INPUTS or not all(isinstance(text, str) for text in inputs):
        raise fields.error("input", f"must be a string, or an array of up to {MAX_INPUTS} strings")
    return _build_request(fields, inputs)


def read_older_request(body: Any) -> EmbeddingRequest:
    """Translate a request to `/api/embeddings`, which has one text."""
    fields = Fields(body)
    prompt = fields.take("prompt", str)
    return _build_request(fields, [prompt] if prompt else [])


def write_embed_reply(model: str, began_ns: int, events: list[Event]) -> Json:
    return {
        "model": model,
        "embeddings": collect_vectors(events),
        "total_duration": time.perf_counter_ns() - began_ns,
        "load_duration": 0,
        "prompt_eval_count": sum(event.prompt_tokens for event in events if isinstance(event, Usage)),
    }


def write_older_reply(events: list[Event]) -> Json:
    vectors = collect_vectors(events)
    return {"embedding": vectors[0] if vectors else []}


def _build_request(fields: Fields, inputs: list[Any]) -> EmbeddingRequest:
    model = read_model_name(fields)
    dimensions = fields.take_integer("dimensions", 0) or None
    # Ollama cuts an input that is too long unless it is told not to, and its clients count on that.
    # The field stays among the native ones, so that it is named as dropped for a provider that decides for itself.
    truncate = fields.peek("truncate") is not False
    native = collect_native_fields(fields, fields.take_object("options"), {})
    return EmbeddingRequest(model=model, inputs=inputs, dimensions=dimensions, truncate=truncate, native=native)
