"""This package serves clients that speak Anthropic's Messages."""

from adapters.request import ChatRequest
from gateway.dialects.anthropic.errors import error_body
from gateway.dialects.anthropic.reply import MessageWriter
from gateway.dialects.anthropic.request import read_request
from gateway.dialects.base import ClientRequest, Writer

__all__ = ["error_body", "read"]


async def read(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a Messages request, and return it with the writer of its reply."""
    beta_header = client_request.get_header(b"anthropic-beta")
    version = client_request.get_header(b"anthropic-version")
    request = read_request(client_request.body, client_request.options, beta_header, version)
    return request, MessageWriter(streams=request.options.stream, history=request.messages)
