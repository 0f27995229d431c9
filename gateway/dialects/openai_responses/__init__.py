"""This package serves clients that speak OpenAI's Responses."""

from collections.abc import Callable
from functools import partial

from adapters.request import CallOptions, ChatRequest, Json
from gateway.dialects.base import ClientRequest, Writer
from gateway.dialects.fields import Fields
from gateway.dialects.openai_responses import compaction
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
    earlier_items, new_items = await _take_conversation(fields, store, caller)
    is_compaction = compaction.ends_in_trigger(new_items)
    if is_compaction:
        new_items.pop()
    request, tools = read_request(fields, earlier_items, new_items, client_request.options)

    items = earlier_items + new_items
    save: Callable[[Json], None] | None = None
    if echoed["store"]:
        save = partial(store.save, caller, compaction.select_kept_items(items) if is_compaction else items)
    if is_compaction:
        writer = compaction.CompactionWriter(echoed, tools, save, streams=request.options.stream)
        return compaction.ask_for_summary(request), writer
    return request, ResponseWriter(echoed, tools, save, streams=request.options.stream)


async def read_compaction(client_request: ClientRequest) -> tuple[ChatRequest, Writer]:
    """Translate a request to compact a conversation into a request for its summary, and make its reply's writer."""
    fields = Fields(client_request.body)
    if fields.take("stream", bool):
        raise fields.error("stream", "is not supported here. End the `input` of a response with a `compaction_trigger`")
    store = ResponseStore(client_request.response_store)
    earlier_items, new_items = await _take_conversation(fields, store, client_request.options.caller)
    if compaction.ends_in_trigger(new_items):
        new_items.pop()
    request, tools = read_request(fields, earlier_items, new_items, client_request.options)
    kept_items = compaction.select_kept_items(earlier_items + new_items)
    return compaction.ask_for_summary(request), compaction.CompactedConversationWriter(kept_items, tools)


async def read_prompt(body: object, store: ResponseStore, caller: str) -> ChatRequest:
    """Translate a request that is only to be measured."""
    fields = Fields(body)
    earlier_items, new_items = await _take_conversation(fields, store, caller)
    request, _ = read_request(fields, earlier_items, new_items, CallOptions())
    return request


async def _take_conversation(fields: Fields, store: ResponseStore, caller: str) -> tuple[list[Json], list[Json]]:
    """Return the items of the stored conversation that a request continues, and those of its own `input`."""
    new_items = await store.resolve_references(caller, take_input_items(fields))
    previous_id = fields.take("previous_response_id", str)
    earlier_items = await store.load_conversation(caller, previous_id) if previous_id else []
    return earlier_items, new_items
