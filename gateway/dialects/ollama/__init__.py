"""This package serves clients that speak Ollama's API."""

from adapters.kinds import TextRequest
from adapters.request import ChatRequest
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.ollama.lines import NDJSON_CONTENT_TYPE, error_body
from gateway.dialects.ollama.reply import ChatWriter, GenerateWriter
from gateway.dialects.ollama.request import read_chat_request, read_generate_request

__all__ = ["NDJSON_CONTENT_TYPE", "error_body", "read_chat", "read_generate"]


async def read_chat(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a request to `/api/chat`, and return it with the writer of its reply."""
    request = read_chat_request(client_request.body, client_request.options)
    return request, ChatWriter(request.model)


async def read_generate(client_request: ClientRequest) -> tuple[TextRequest, Writer]:
    """Translate a request to `/api/generate`, and return it with the writer of its reply."""
    request = read_generate_request(client_request.body, client_request.options)
    return request, GenerateWriter(request.model)
