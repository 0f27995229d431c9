"""OpenAI's Responses, as clients speak it to us."""

from collections.abc import Callable
from functools import partial
from typing import Any

from adapters.request import CallOptions, ChatRequest, Json
from gateway.dialects.base import Header, Writer
from gateway.dialects.fields import Fields
from gateway.dialects.openai_responses.items import input_items
from gateway.dialects.openai_responses.reply import ResponseWriter
from gateway.dialects.openai_responses.request import echoed_fields, read_request
from gateway.dialects.openai_responses.store import ResponseStore


async def read(stored: ResponseStore, body: Any, options: CallOptions, header: Header) -> tuple[ChatRequest, Writer]:
    fields = Fields(body)
    echoed = echoed_fields(fields)
    given = await stored.dereferenced(options.caller, input_items(fields))
    previous = fields.take("previous_response_id", str)
    earlier = await stored.conversation(options.caller, previous) if previous else []
    request = read_request(fields, earlier, given, options)
    keep: Callable[[Json], None] | None = (
        partial(stored.save, options.caller, earlier + given) if echoed["store"] else None
    )
    return request, ResponseWriter(echoed, keep, streams=request.options.stream)
