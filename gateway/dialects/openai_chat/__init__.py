"""This package serves clients that speak OpenAI's Chat Completions."""

from adapters.request import ChatRequest
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_chat.request import read_request
from gateway.dialects.openai_chat.stream import ChatWriter

__all__ = ["error_body", "read"]


async def read(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a Chat Completions request, and return it with the writer of its reply."""
    request, include_usage = read_request(client_request.body, client_request.options)
    return request, ChatWriter(include_usage)
