"""This module stores responses, so that a client can fetch one or continue its conversation.

An entry is `{"input": [...], "response": {...}}` in JSON. Its input is the whole conversation up to that response, so
it stays usable after the responses before it have expired or been deleted. An output item that keeps its
provider's id has a small entry too, which holds the id of its response.
"""

import asyncio
import re
import secrets

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.accounts.keys.key import get_owner
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

FORMAT = 1
"""This version of the entries' format is part of every key."""
RETENTION_DAYS = 30
MAX_STORE_BYTES = 1_000_000_000
MAX_CONVERSATION_MB = 32
MAX_ID_CHARS = 100
_SECONDS_PER_DAY = 86_400
STORE_SPEC = StoreSpec("response store", "responses", MAX_STORE_BYTES, RETENTION_DAYS * _SECONDS_PER_DAY, durable=True)
_ITEM_ID = re.compile(r"[a-z]+_(?P<response>[0-9a-f]{32})[0-9a-f]{4,6}")


def new_response_id() -> str:
    return f"resp_{secrets.token_hex(16)}"


def make_item_id(prefix: str, response_id: str, index: int) -> str:
    """Build an output item's id. It holds its response's id, so an `item_reference` is found without an index."""
    return f"{prefix}_{response_id.removeprefix('resp_')}{index:04x}"


def is_own_item_id(item_id: object) -> bool:
    """Return whether `make_item_id` made this id. OpenAI's ids have the same form, but other lengths."""
    return isinstance(item_id, str) and _ITEM_ID.fullmatch(item_id) is not None


class ResponseStore:
    """This class saves and loads responses. Each stored key sees only the responses that it made."""

    def __init__(self, store: ExpiringStore) -> None:
        self.store = store

    def save(self, caller: str, input_items: list[Json], response: Json) -> None:
        """Queue a response to be written with the conversation that led to it. `store.flush` waits for the write."""
        entry = jsontext.encode({"input": input_items, "response": response})
        self.store.put(_make_key(caller, response["id"]), entry)
        for item in response["output"]:
            item_id = item.get("id")
            if isinstance(item_id, str) and not is_own_item_id(item_id):
                self.store.put(_make_item_key(caller, item_id), response["id"].encode())

    async def load(self, caller: str, response_id: str, param: str | None = None) -> Json:
        """Return a response's entry, or raise an error if the caller has no such response.

        `param` names the field of a new request that refers to the response. Errors then name that field, and an entry
        that is too large to continue from is refused.
        """
        encoded_entry = await self.store.get(_make_key(caller, response_id))
        if encoded_entry is None:
            advice = f"A response is kept for {RETENTION_DAYS} days, unless its request had `store: false`."
            message = f"There is no response '{response_id[:MAX_ID_CHARS]}'. {advice}"
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, message, param=param)
        if param and len(encoded_entry) > MAX_CONVERSATION_MB * 1024 * 1024:
            message = f"That conversation is over the limit of {MAX_CONVERSATION_MB} MB. Begin another."
            raise invalid_input(message, param)
        entry: Json = await asyncio.to_thread(jsontext.decode, encoded_entry)
        return entry

    async def load_conversation(self, caller: str, response_id: str) -> list[Json]:
        """Return every item of a conversation, up to and including the output of the response."""
        entry = await self.load(caller, response_id, "previous_response_id")
        return [*entry["input"], *entry["response"]["output"]]

    async def resolve_references(self, caller: str, items: list[Json]) -> list[Json]:
        """Return the items, with each `item_reference` replaced by the stored output item that it names."""
        loaded_items: dict[str, Json] = {}
        resolved_items = []
        for item in items:
            is_reference = item.get("type") == "item_reference" or jsontext.without_nulls(item).keys() == {"id"}
            if not is_reference:
                resolved_items.append(item)
                continue
            item_id = str(item.get("id"))
            if item_id not in loaded_items:
                loaded_items |= await self._load_sibling_items(caller, item_id)
            if item_id not in loaded_items:
                message = f"There is no item '{item_id[:MAX_ID_CHARS]}'."
                raise GatewayError(ErrorCode.FILE_NOT_FOUND, message, param="input")
            resolved_items.append(loaded_items[item_id])
        return resolved_items

    async def delete(self, caller: str, response_id: str) -> None:
        """Delete a response, or raise an error if the caller has no such response."""
        await self.load(caller, response_id)
        await self.store.delete(_make_key(caller, response_id))

    async def _load_sibling_items(self, caller: str, item_id: str) -> dict[str, Json]:
        """Return, by id, all output items of the response that an item's id points to. An unknown id gives none."""
        id_match = _ITEM_ID.fullmatch(item_id)
        if id_match:
            response_id = f"resp_{id_match['response']}"
        else:
            stored_id = await self.store.get(_make_item_key(caller, item_id))
            if stored_id is None:
                return {}
            response_id = stored_id.decode()
        entry = await self.load(caller, response_id, "input")
        return {str(item.get("id")): item for item in entry["response"]["output"]}


def _make_key(caller: str, response_id: str) -> str:
    return f"{FORMAT} {get_owner(caller)} {response_id[:MAX_ID_CHARS]}"


def _make_item_key(caller: str, item_id: str) -> str:
    """Return the key of a provider's item. Its prefix differs, so that no response's id can lead to it."""
    return f"item {_make_key(caller, item_id)}"
