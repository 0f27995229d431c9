"""This module counts the requests to models that are refused before they reach the pipeline."""

import time
from contextlib import suppress

from starlette.types import Scope

from adapters.errors import GatewayError
from gateway.accounts.keys.key import OverLimit
from gateway.accounts.usage.masking import mask_client_text
from gateway.accounts.usage.record import RequestRecord
from gateway.api.middleware.keys import get_caller
from gateway.config.logs import log_context
from gateway.dialects import table
from gateway.service.state import State

MAX_MODEL_NAME_CHARACTERS = 1000
IN_PIPELINE = "in_pipeline"
"""A FastAPI route sets this entry of its scope when it hands its request to the pipeline, which then counts it."""
_KIND_BY_PATH = {
    "/v1/completions": "completion",
    "/v1/embeddings": "embeddings",
    "/api/embed": "embeddings",
    "/api/embeddings": "embeddings",
    "/v1/rerank": "rerank",
    "/v2/rerank": "rerank",
    "/v1/audio/speech": "speech",
    "/v1/audio/transcriptions": "transcription",
    "/v1/images/generations": "image",
    "/v1/images/edits": "image",
}
_GEMINI_EMBEDDING_METHODS = (":embedContent", ":batchEmbedContents")


def count_refusal(state: State, scope: Scope, error: GatewayError, model: object = None) -> None:
    """Put a refused request in usage and the request log, if it was for a model and the pipeline has not seen it.

    `model` is that field of the body, unchecked.
    """
    kind = _find_kind(scope)
    if kind is None or scope.get(IN_PIPELINE):
        return
    record = RequestRecord(log_context.get(), kind, _find_model(scope, model), time.time())
    record.code = error.code.value
    record.is_over_limit = isinstance(error, OverLimit)
    # The message of a limit quotes only the key's name, and nothing of the request.
    record.error = error.message if record.is_over_limit else mask_client_text(error.message)
    with suppress(GatewayError):  # The key may have been revoked while the body arrived.
        record.key = state.keyring.key_for(get_caller(scope))
    state.usage_queue.add(record)


def _find_kind(scope: Scope) -> str | None:
    """Return the kind of request that a path takes, or None if the request asks no model."""
    if scope["method"] != "POST":
        return None
    path = scope["path"]
    if path in _KIND_BY_PATH:
        return _KIND_BY_PATH[path]
    if path.startswith("/v1") and path.endswith(_GEMINI_EMBEDDING_METHODS):
        return "embeddings"
    path_match = table.DIALECTS.match(path)
    return "chat" if path_match and path_match.is_chat else None


def _find_model(scope: Scope, model_in_body: object) -> str:
    """Return the model that the path or the body names, or "" if that is not known."""
    model = scope.get("path_params", {}).get("model", model_in_body)
    return model[:MAX_MODEL_NAME_CHARACTERS] if isinstance(model, str) else ""
