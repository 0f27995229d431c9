"""Anthropic's Messages, as clients speak it to us."""

from typing import Any

from adapters.request import CallOptions, ChatRequest
from gateway.dialects.anthropic.reply import MessageWriter
from gateway.dialects.anthropic.request import read_request
from gateway.dialects.base import Header, Writer


async def read(body: Any, options: CallOptions, header: Header) -> tuple[ChatRequest, Writer]:
    request = read_request(body, options, header(b"anthropic-beta"))
    return request, MessageWriter(streams=request.options.stream)
