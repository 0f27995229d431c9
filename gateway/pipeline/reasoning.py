"""This layer gives a model its own reasoning back on the next turn of a tool loop, although most clients drop it."""

import hashlib
import re
from contextlib import aclosing
from dataclasses import dataclass

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Adapter, Events
from adapters.events import Finish, ReasoningDelta, ToolCallDelta, ToolCallStart
from adapters.gemini import PROTOCOL as GEMINI_PROTOCOL
from adapters.kinds import Request
from adapters.reply import Choice
from adapters.request import AssistantMessage, ChatRequest, Json, Message, Sealed, ToolCall, ToolMessage, UserMessage
from adapters.responses import ENCRYPTED_REASONING
from adapters.responses import PROTOCOL as RESPONSES_PROTOCOL
from adapters.responses.layout import RequestLayout, get_layout
from adapters.translate.calls import looks_generated, new_call_id
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

FORMAT = 1
"""This version number is part of every key. In this format, an entry is a `Turn` in JSON."""
MAX_STORE_BYTES = 200_000_000
MAX_AGE_SECONDS = 7 * 24 * 3600
STORE_SPEC = StoreSpec("reasoning store", "cache/reasoning", MAX_STORE_BYTES, MAX_AGE_SECONDS)
_RANDOM_PART = re.compile(r"[A-Za-z0-9]{16}|[0-9a-f]{4}-[0-9a-f]{12}")
"""An id with a long run of letters and digits, or with the end of a UUID, is taken to be random."""


class Turn(msgspec.Struct, omit_defaults=True):
    """This struct holds the reasoning of one reply that has tool calls. It is stored under the id of each call."""

    sealed: list[Sealed] = []
    reasoning: list[str] = []
    calls: dict[str, tuple[str, Json]] = {}
    """This table maps the id that the client was given to the provider's own id and the call's unknown fields."""


@dataclass(frozen=True)
class RestoreReasoning:
    """This layer stores the reasoning behind each tool call, and puts it back when a later request names that call.

    A call that has reasoning behind it gets a random id, since some providers number theirs from 0 in every reply.
    For a client that may lose that id, the reasoning is also stored under a description of the reply.
    """

    inner: Adapter
    provider: Provider
    store: ExpiringStore

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and (request.tools or _has_tool_results(request)):
            return self._restore_and_save(request)
        return self.inner.send(request)

    async def _restore_and_save(self, request: ChatRequest) -> Events:
        """Send the request with the reasoning of its earlier turns, and store the reasoning of its reply."""
        if _has_tool_results(request):
            request = replace(request, messages=await self._restore_messages(request))
        needs_reasoning_text = self.provider.profile(request.model).reasoning_history == "required"
        # A Messages client gets Claude's signed thinking and sends it back itself, so its calls keep their ids.
        client_protocol = None if request.options.anthropic_version is None else CLAUDE_PROTOCOL
        if GEMINI_PROTOCOL in request.native:  # A Gemini client does the same with Gemini's signatures.
            client_protocol = GEMINI_PROTOCOL
        if _asks_for_encrypted_reasoning(request):  # So does a Responses client that asks for OpenAI's.
            client_protocol = RESPONSES_PROTOCOL
        keeps_ids = self._is_responses_at_both_ends(request)
        turn_by_choice: dict[int, Turn] = {}
        call_events = Choice(0)
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                if request.options.may_lose_call_ids and isinstance(event, ToolCallStart | ToolCallDelta):
                    call_events.events.append(event)
                match event:
                    case Sealed() if event.protocol != client_protocol:
                        turn_by_choice.setdefault(event.choice, Turn()).sealed.append(event)
                    case ReasoningDelta() if needs_reasoning_text:
                        turn_by_choice.setdefault(event.choice, Turn()).reasoning.append(event.text)
                    case ToolCallStart() if event.choice in turn_by_choice:
                        client_id = event.id if keeps_ids else new_call_id()
                        turn_by_choice[event.choice].calls[client_id] = (event.id, event.extra)
                        event = replace(event, id=client_id)
                    case Finish() if event.choice in turn_by_choice:
                        await self._save_turn(turn_by_choice[event.choice], request, call_events.tool_calls())
                    case _:
                        pass
                yield event

    def _is_responses_at_both_ends(self, request: ChatRequest) -> bool:
        """Return whether the client gets the provider's own items, whose ids must stay. It may still drop reasoning."""
        is_responses_client = get_layout(request.native, RequestLayout) is not None
        return is_responses_client and self.provider.protocol_for(request) == RESPONSES_PROTOCOL

    async def _save_turn(self, turn: Turn, request: ChatRequest, calls_without_ids: list[ToolCall]) -> None:
        turn.reasoning = ["".join(turn.reasoning)]
        entry = jsontext.encode(turn)
        inputs = [message for message in request.messages if isinstance(message, UserMessage | ToolMessage)]
        for call_id in turn.calls:
            self.store.put(self._key_for(_make_unique(call_id, inputs), request), entry)
        if calls_without_ids:
            if request.parallel_tool_calls is False:  # Such a client is given only the first call.
                calls_without_ids = calls_without_ids[:1]
                entry = jsontext.encode(replace(turn, calls=dict(list(turn.calls.items())[:1])))
            self.store.put(self._key_for(_describe_reply(inputs, calls_without_ids), request), entry)
        await self.store.flush()  # The client's next turn may go to another process, which reads the same store.

    async def _restore_messages(self, request: ChatRequest) -> list[Message]:
        """Return the request's messages with their stored reasoning, and with the provider's own ids for the calls."""
        messages: list[Message] = []
        provider_ids: dict[str | None, str] = {}
        inputs: list[UserMessage | ToolMessage] = []
        for message in request.messages:
            if isinstance(message, UserMessage | ToolMessage):
                inputs.append(message)
            if isinstance(message, AssistantMessage):
                turn = await self._load_turn(inputs, message, request)
                if turn is None and message.tool_calls and request.options.may_lose_call_ids:
                    turn = await self._load_turn_without_ids(inputs, message.tool_calls, request)
                if turn:
                    message = _restore_message(message, turn)
                    for client_id, (provider_id, _) in turn.calls.items():
                        provider_ids[client_id] = provider_id
            elif isinstance(message, ToolMessage) and message.call_id in provider_ids:
                message = replace(message, call_id=provider_ids[message.call_id])
            messages.append(message)
        return messages

    async def _load_turn(
        self, inputs: list[UserMessage | ToolMessage], message: AssistantMessage, request: ChatRequest
    ) -> Turn | None:
        """Return the turn that is stored under any of the message's calls, or None if it is missing or damaged."""
        sends_its_own = any(map(_is_signed, message.sealed)) or _asks_for_encrypted_reasoning(request)
        may_have_kept_ids = not sends_its_own and self._is_responses_at_both_ends(request)
        for call in message.tool_calls:
            if not may_have_kept_ids and not looks_generated(call.id):
                continue
            turn = await self._read_turn(_make_unique(call.id, inputs), request)
            if turn:
                return turn
        return None

    async def _load_turn_without_ids(
        self, inputs: list[UserMessage | ToolMessage], calls: list[ToolCall], request: ChatRequest
    ) -> Turn | None:
        """Return the turn that made these calls after these inputs, with the ids that the calls have now."""
        turn = await self._read_turn(_describe_reply(inputs, calls), request)
        if turn:
            # A turn lacks any calls that came before its reasoning, so the two are matched from the end.
            pairs = zip(reversed(calls), reversed(turn.calls.values()), strict=False)
            turn.calls = {call.id: original for call, original in pairs}
        return turn

    async def _read_turn(self, call_id: str, request: ChatRequest) -> Turn | None:
        entry = await self.store.get(self._key_for(call_id, request))
        if not entry:
            return None
        try:
            return msgspec.json.decode(entry, type=Turn)
        except ValueError:
            self.store.report("An entry was damaged, and its turn was sent without its reasoning.")
            return None

    def _key_for(self, call_id: str, request: ChatRequest) -> str:
        """Return the store's key for a call.

        The key includes the model and the caller, since a signature means nothing to another model, and since one
        caller must not get another's reasoning.
        """
        parts = (FORMAT, request.options.caller, self.provider.prefix, request.model, call_id)
        return hashlib.sha256(jsontext.encode(parts)).hexdigest()


def _make_unique(call_id: str, inputs: list[UserMessage | ToolMessage]) -> str:
    """Return a random id as it is. Join any other, such as `call_0`, with its place in the conversation."""
    if _RANDOM_PART.search(call_id):
        return call_id
    return call_id + _describe_reply(inputs, [])


def _describe_reply(inputs: list[UserMessage | ToolMessage], calls: list[ToolCall]) -> str:
    """Return a text that stands in for the id of a reply's calls: their place, what they answer, and what they say.

    `inputs` holds the messages of users and tools that came before the reply. Clients rewrite the arguments' JSON,
    so only their values count.
    """
    last_text = inputs[-1].text if inputs else ""
    parsed_calls = [(call.name, jsontext.decode_object(call.arguments)) for call in calls]
    return msgspec.json.encode((len(inputs), last_text, parsed_calls), order="sorted").decode()


def _restore_message(message: AssistantMessage, turn: Turn) -> AssistantMessage:
    """Return the message with the turn's reasoning, and with each call as the provider sent it."""
    calls = []
    for call in message.tool_calls:
        if call.id in turn.calls:
            provider_id, extra = turn.calls[call.id]
            call = replace(call, id=provider_id, extra=extra | call.extra)
        calls.append(call)
    reasoning = "".join(turn.reasoning) or message.reasoning
    returned_state = list(filter(_is_signed, message.sealed))
    returned_protocols = {sealed.protocol for sealed in returned_state}
    missing_state = [sealed for sealed in turn.sealed if sealed.protocol not in returned_protocols]
    return replace(message, tool_calls=calls, reasoning=reasoning, sealed=returned_state + missing_state)


def _is_signed(sealed: Sealed) -> bool:
    """Return False for a Responses item that has nothing encrypted in it, and so cannot stand for stored reasoning."""
    return sealed.protocol != RESPONSES_PROTOCOL or bool(sealed.data.get("encrypted_content"))


def _asks_for_encrypted_reasoning(request: ChatRequest) -> bool:
    layout = get_layout(request.native, RequestLayout)
    return layout is not None and ENCRYPTED_REASONING in layout.fields.get("include", ())


def _has_tool_results(request: ChatRequest) -> bool:
    return ToolMessage in map(type, request.messages)
