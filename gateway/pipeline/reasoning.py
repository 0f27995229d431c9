"""Gives a model its own reasoning back on the next tool turn, although ordinary clients drop it."""

import hashlib
from contextlib import aclosing
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Adapter, Events
from adapters.events import Finish, ReasoningDelta, ToolCallStart
from adapters.kinds import Request
from adapters.request import AssistantMessage, ChatRequest, Json, Message, Sealed, ToolMessage
from adapters.translate.calls import looks_generated, new_call_id
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

FORMAT = 1
"""Part of every key. An entry is a `Turn` in JSON."""


class Turn(msgspec.Struct, omit_defaults=True):
    """What is kept of a reply with tool calls, under the id of each call."""

    sealed: list[Sealed] = []
    reasoning: list[str] = []
    calls: dict[str, tuple[str, Json]] = {}
    """The provider's own id and unknown fields, by the id that the client was given."""


STORE_SPEC = StoreSpec("reasoning store", "cache/reasoning", 200_000_000, 7 * 86400)


@dataclass(frozen=True)
class RestoreReasoning:
    """A call that has reasoning behind it gets a random id, since some providers number theirs from 0 each time."""

    inner: Adapter
    provider: Provider
    store: ExpiringStore

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and (request.tools or _has_results(request)):
            return self._remember(request)
        return self.inner.send(request)

    async def _remember(self, request: ChatRequest) -> Events:
        if _has_results(request):
            request = replace(request, messages=await self._restored(request))
        keeps_text = self.provider.profile(request.model).reasoning_history == "required"
        turns: dict[int, Turn] = {}
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                match event:
                    case Sealed():
                        turns.setdefault(event.choice, Turn()).sealed.append(event)
                    case ReasoningDelta() if keeps_text:
                        turns.setdefault(event.choice, Turn()).reasoning.append(event.text)
                    case ToolCallStart() if event.choice in turns:
                        theirs, event = (event.id, event.extra), replace(event, id=new_call_id())
                        turns[event.choice].calls[event.id] = theirs
                    case Finish() if event.choice in turns:
                        await self._save(turns[event.choice], request)
                    case _:
                        pass
                yield event

    async def _save(self, turn: Turn, request: ChatRequest) -> None:
        turn.reasoning = ["".join(turn.reasoning)]
        entry = jsontext.encode(turn)
        for call_id in turn.calls:
            self.store.put(self._key(call_id, request), entry)
        await self.store.flush()  # The next turn may go to another process.

    async def _restored(self, request: ChatRequest) -> list[Message]:
        messages: list[Message] = []
        their_ids: dict[str | None, str] = {}
        for message in request.messages:
            if isinstance(message, AssistantMessage) and (turn := await self._recall(message, request)):
                their_ids |= {ours: theirs for ours, (theirs, _) in turn.calls.items()}
                calls = [
                    replace(call, id=known[0], extra=known[1] | call.extra)
                    if (known := turn.calls.get(call.id))
                    else call
                    for call in message.tool_calls
                ]
                reasoning = "".join(turn.reasoning) or message.reasoning
                message = replace(message, tool_calls=calls, reasoning=reasoning, sealed=message.sealed or turn.sealed)
            elif isinstance(message, ToolMessage) and message.call_id in their_ids:
                message = replace(message, call_id=their_ids[message.call_id])
            messages.append(message)
        return messages

    async def _recall(self, message: AssistantMessage, request: ChatRequest) -> Turn | None:
        entry = None
        for call in message.tool_calls:
            if not entry and looks_generated(call.id):
                entry = await self.store.get(self._key(call.id, request))
        try:
            return msgspec.json.decode(entry, type=Turn) if entry else None
        except ValueError:
            self.store.report("An entry was damaged, and its turn was sent without its reasoning.")
            return None

    def _key(self, call_id: str, request: ChatRequest) -> str:
        """A signature means nothing to another model, and is no business of another caller."""
        parts = (FORMAT, request.options.caller, self.provider.prefix, request.model, call_id)
        return hashlib.sha256(jsontext.encode(parts)).hexdigest()


def _has_results(request: ChatRequest) -> bool:
    return ToolMessage in map(type, request.messages)
