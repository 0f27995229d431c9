"""This module writes what all of Ollama's routes share: a line of a stream, an error and a time."""

from datetime import UTC, datetime

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.request import Json
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.overflow import client_message, ollama_wording

NDJSON_CONTENT_TYPE = b"application/x-ndjson"


def encode_line(document: Json) -> bytes:
    return escape_line_separators(jsontext.encode(document)) + b"\n"


def error_body(error: GatewayError) -> Json:
    """Return Ollama's error object. Its clients look for the words "not found" to tell that a model is missing."""
    if error.status == 404 and "not found" not in error.message:
        return {"error": f"not found: {error.message}"}
    return {"error": client_message(error, ollama_wording)}


def write_time(epoch_seconds: float) -> str:
    """Return a time in the form of RFC 3339."""
    return datetime.fromtimestamp(epoch_seconds, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
