"""This module reads and writes Gemini's `embedContent` and `batchEmbedContents`."""

from typing import Any

from adapters.errors import invalid_input
from adapters.events import Event, Start
from adapters.kinds import EmbeddingRequest
from adapters.reply import collect_vectors
from adapters.request import Json
from gateway.dialects.fields import Fields
from gateway.dialects.gemini.parts import to_native
from gateway.dialects.gemini.request import check_model_name
from gateway.dialects.gemini.spelling import read_body
from gateway.dialects.openai_embeddings import MAX_INPUTS

MAX_NATIVE_FIELDS = 32


def read_single_request(model: str, body: Any) -> EmbeddingRequest:
    """Translate an `embedContent` request. `model` is the name in its path."""
    return _build_request(model, [read_body(body)])


def read_batch_request(model: str, body: Any) -> EmbeddingRequest:
    """Translate a `batchEmbedContents` request. `model` is the name in its path."""
    fields = read_body(body)
    items = list(fields.take_objects("requests"))
    if not 0 < len(items) <= MAX_INPUTS:
        raise fields.error("requests", f"must hold from 1 to {MAX_INPUTS} requests")
    return _build_request(model, items)


def write_single_reply(start: Start, events: list[Event]) -> Json:
    return {"embedding": {"values": collect_vectors(events)[0]}}


def write_batch_reply(start: Start, events: list[Event]) -> Json:
    return {"embeddings": [{"values": vector} for vector in collect_vectors(events)]}


def _build_request(model: str, items: list[Fields]) -> EmbeddingRequest:
    """Return one request for all the items. Each native field, such as `taskType`, lists its value for each item."""
    inputs: list[str | list[int]] = []
    dimensions = set()
    native_fields: Json = {}
    for index, item in enumerate(items):
        if item.take("model", str) not in (None, model, f"models/{model}"):
            raise item.error("model", "must be the model that the path names")
        inputs.append(_read_text(item.require_object("content")))
        config = item.take_object("embedContentConfig")
        dimensions.add(item.take_integer("outputDimensionality", 1) or config.take_integer("outputDimensionality", 1))
        for name, value in item.remaining(embedContentConfig=config).items():
            if name not in native_fields:
                native_fields[name] = [None] * len(items)
            native_fields[name][index] = value
            if len(native_fields) > MAX_NATIVE_FIELDS:
                raise invalid_input(f"The request has over {MAX_NATIVE_FIELDS} fields that Hobgate does not know.")
    if len(dimensions) > 1:
        raise invalid_input("Hobgate takes one `outputDimensionality` for a whole batch.", "outputDimensionality")
    return EmbeddingRequest(
        model=check_model_name(model),
        inputs=inputs,
        dimensions=dimensions.pop(),
        truncate=True,  # Gemini cuts a text that is too long, and its clients count on that.
        native=to_native(native_fields),
    )


def _read_text(content: Fields) -> str:
    """Return the texts of a content's parts, each on its own line."""
    texts = []
    for part in content.take_objects("parts"):
        text = part.take("text", str)
        if text is None:
            raise part.error("text", "is required, since Hobgate embeds only text")
        texts.append(text)
    if not any(texts):
        raise content.error("parts", "must hold some text")
    return "\n".join(texts)
