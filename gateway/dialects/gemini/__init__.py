"""This package serves clients that speak Google's Gemini API."""

from urllib.parse import parse_qsl

from msgspec.structs import replace

from adapters.request import ChatRequest
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.framing import SSE_CONTENT_TYPE
from gateway.dialects.gemini.errors import error_body
from gateway.dialects.gemini.reply import ResponseWriter
from gateway.dialects.gemini.request import read_request
from gateway.dialects.gemini.stream import ArrayWriter, EventStreamWriter

__all__ = ["choose_content_type", "error_body", "method_paths", "read", "read_streamed"]


def method_paths(method: str) -> tuple[str, ...]:
    """Return the paths of one of a model's methods, such as `generateContent`, in both versions of the API."""
    return tuple(f"/{version}/models/{{model:path}}:{method}" for version in ("v1beta", "v1"))


async def read(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a `generateContent` request, and return it with the writer of its reply."""
    request = read_request(client_request.path_params["model"], client_request.body, client_request.options)
    return request, ArrayWriter(ResponseWriter(request))


async def read_streamed(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a `streamGenerateContent` request, and return it with the writer of its reply."""
    options = replace(client_request.options, stream=True)
    request = read_request(client_request.path_params["model"], client_request.body, options)
    responses = ResponseWriter(request)
    if not _asks_for_events(client_request.query_string):
        return request, ArrayWriter(responses)
    client_name = client_request.get_header(b"x-goog-api-client") or ""
    return request, EventStreamWriter(responses, is_google_sdk="google-genai-sdk" in client_name)


def choose_content_type(query_string: bytes) -> bytes:
    """Return the content type of a stream, which is server-sent events with `alt=sse`, and otherwise a JSON array."""
    return SSE_CONTENT_TYPE if _asks_for_events(query_string) else b"application/json"


def _asks_for_events(query_string: bytes) -> bool:
    parameters = parse_qsl(query_string.decode("latin-1"))
    return ("alt", "sse") in parameters or ("$alt", "sse") in parameters
