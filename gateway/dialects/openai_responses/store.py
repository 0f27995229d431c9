"""Stored responses. Each holds its whole conversation, so it outlives those before it."""

import asyncio
import re
import secrets

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.accounts.keys.key import get_owner
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

FORMAT = 1
"""Part of every key. An entry is `{input, response}` in JSON."""
_DAYS = 30
STORE_SPEC = StoreSpec("response store", "responses", 1_000_000_000, _DAYS * 86400, durable=True)
_MOST_BYTES = 32 * 1024 * 1024
_ITEM_ID = re.compile(r"[a-z]+_([0-9a-f]{32})[0-9a-f]{4,}")


def new_response_id() -> str:
    return f"resp_{secrets.token_hex(16)}"


def item_id(prefix: str, response_id: str, index: int) -> str:
    """It names its response, so that an `item_reference` needs no index of items."""
    return f"{prefix}_{response_id.removeprefix('resp_')}{index:04x}"


class ResponseStore:
    def __init__(self, store: ExpiringStore) -> None:
        self.store = store

    def save(self, caller: str, items: list[Json], response: Json) -> None:
        self.store.put(_key(caller, response["id"]), jsontext.encode({"input": items, "response": response}))

    async def find(self, caller: str, response_id: str, param: str | None = None) -> Json:
        if (entry := await self.store.get(_key(caller, response_id))) is None:
            advice = f"A response is kept for {_DAYS} days, unless its request had `store: false`."
            raise GatewayError(
                ErrorCode.FILE_NOT_FOUND, f"There is no response '{response_id[:100]}'. {advice}", param=param
            )
        if param and len(entry) > _MOST_BYTES:
            raise invalid_input(f"That conversation is over the limit of {_MOST_BYTES >> 20} MB. Begin another.", param)
        found: Json = await asyncio.to_thread(jsontext.decode, entry)
        return found

    async def conversation(self, caller: str, response_id: str) -> list[Json]:
        found = await self.find(caller, response_id, "previous_response_id")
        return [*found["input"], *found["response"]["output"]]

    async def dereferenced(self, caller: str, items: list[Json]) -> list[Json]:
        """With each `item_reference` replaced by its item."""
        known: dict[str, Json] = {}
        resolved = []
        for item in items:
            if item.get("type") == "item_reference" or item.keys() == {"id"}:
                wanted = str(item.get("id"))
                if wanted not in known and (named := _ITEM_ID.fullmatch(wanted)):
                    output = (await self.find(caller, f"resp_{named[1]}", "input"))["response"]["output"]
                    known |= {one["id"]: one for one in output}
                if wanted not in known:
                    raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no item '{wanted[:100]}'.", param="input")
                item = known[wanted]
            resolved.append(item)
        return resolved

    async def delete(self, caller: str, response_id: str) -> None:
        await self.find(caller, response_id)
        await self.store.delete(_key(caller, response_id))


def _key(caller: str, response_id: str) -> str:
    return f"{FORMAT} {get_owner(caller)} {response_id[:100]}"
