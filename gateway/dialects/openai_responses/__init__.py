"""This package serves clients that speak OpenAI's Responses."""

from collections.abc import Callable
from functools import partial

from adapters.request import ChatRequest, Json
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.fields import Fields
from gateway.dialects.openai_responses.items import take_input_items
from gateway.dialects.openai_responses.reply import ResponseWriter
from gateway.dialects.openai_responses.request import copy_echoed_fields, read_request
from gateway.dialects.openai_responses.store import ResponseStore


async def read(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a Responses request with the stored conversation that it continues, and make its reply's writer."""
    store = ResponseStore(client_request.response_store)
    caller = client_request.options.caller
    fields = Fields(client_request.body)
    echoed = copy_echoed_fields(fields)
    new_items = await store.resolve_references(caller, take_input_items(fields))
    previous_id = fields.take("previous_response_id", str)
    earlier_items = await store.load_conversation(caller, previous_id) if previous_id else []
    request, tools = read_request(fields, earlier_items, new_items, client_request.options)

    save: Callable[[Json], None] | None = None
    if echoed["store"]:
        save = partial(store.save, caller, earlier_items + new_items)
    return request, ResponseWriter(echoed, tools, save, streams=request.options.stream)
