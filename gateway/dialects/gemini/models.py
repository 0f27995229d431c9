"""This module describes models as Gemini's API does."""

from adapters.jsontext import without_nulls
from adapters.request import Json

_METHODS_BY_KIND = {"chat": ("generateContent", "countTokens"), "embedding": ("embedContent", "batchEmbedContents")}


def write_model(name: str, kind: str, context_length: int | None) -> Json:
    """Build a `Model`. `kind` is `chat`, `embedding`, or a kind that Gemini's API has no methods for."""
    fields = {
        "name": f"models/{name}",
        "displayName": name,
        "inputTokenLimit": context_length,
        "supportedGenerationMethods": _METHODS_BY_KIND.get(kind, ()),
    }
    return without_nulls(fields)
