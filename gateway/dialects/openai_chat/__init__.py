"""OpenAI's Chat Completions, as clients speak it to us."""

from typing import Any

from adapters.request import CallOptions, ChatRequest
from gateway.dialects.base import Header, Writer
from gateway.dialects.openai_chat.request import read_request
from gateway.dialects.openai_chat.stream import ChatWriter


async def read(body: Any, options: CallOptions, header: Header) -> tuple[ChatRequest, Writer]:
    request, include_usage = read_request(body, options)
    return request, ChatWriter(include_usage)
