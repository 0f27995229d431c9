"""This layer makes every backend keep the promises that the layers above it rely on."""

import random
import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from adapters.base import Backend, Events
from adapters.events import Event, Extra, Finish, NativeBlock, Start, TextDelta, ToolCallDelta, ToolCallStart
from adapters.kinds import CompletionRequest, EmbeddingRequest, Request
from adapters.repair import Draft, repair_request, restore_reply
from adapters.repair.completions import FittedCompletion
from adapters.repair.foreign import list_foreign_fields
from adapters.request import ChatRequest, Sealed
from adapters.translate.calls import new_call_id
from adapters.transport.failures import truncated_reply
from gateway.accounts.usage.record import get_record
from gateway.config.redaction import Redactor
from gateway.providers.backend import call_backend, to_public_error
from gateway.providers.provider import Provider

_TOOL_CALL_EVENTS = (ToolCallStart, ToolCallDelta, Finish)


@dataclass(frozen=True)
class Normalize:
    """This layer repairs the request for the model, calls the backend, and guarantees these of the reply:

    - Nothing is yielded until there is output, so an earlier failure can still be retried or be an HTTP status.
    - The first event is a complete `Start`, and a reply that ends without `Finish` is an error.
    - Each tool call has an id of its own and some arguments, and a reply with calls finishes as `tool_calls`.
    - Every failure is a `GatewayError` with no key in it.
    """

    backend: Backend
    provider: Provider
    redact: Redactor

    async def send(self, request: Request) -> Events:
        dropped_fields: list[str] = []
        draft = None
        completion = None
        if isinstance(request, ChatRequest):
            draft = await self._repair(request)
            request = draft.request
            dropped_fields = list(draft.dropped)
        elif isinstance(request, CompletionRequest):
            completion = FittedCompletion(request, self.provider.profile(request.model), self.provider.row.protocol)
            dropped_fields = completion.dropped
        elif isinstance(request, EmbeddingRequest):
            dropped_fields = list(list_foreign_fields(request.native, self.provider.row.protocol))
        if request.options.lowered:
            dropped_fields = [*dropped_fields, *request.options.lowered]
        if self.provider.is_remote(request.model) and not self.provider.missing_setting():
            _note_remote_provider(request, self.provider.prefix)
        complete_start = partial(_complete_start, self.provider.prefix, request.model, dropped_fields)
        if request.options.progress:
            request.options.progress.complete_start = complete_start
        start = Start()
        events_before_output: list[Event] = []
        tool_calls = _ToolCallNormalizer(request)
        has_output = False
        has_finished = False
        try:
            if completion:
                events = completion.send(partial(call_backend, self.backend))
            else:
                events = call_backend(self.backend, request)
            if draft:
                events = restore_reply(events, draft)
            try:
                async for event in events:
                    if has_output and type(event) is TextDelta:  # Nearly every event of a stream takes this branch.
                        yield event
                        continue
                    if not has_output:
                        if isinstance(event, Start):
                            start = event
                            continue
                        if not _is_output(event):
                            events_before_output.append(event)
                            continue
                        has_output = True
                        yield complete_start(start)
                        for earlier_event in events_before_output:
                            yield earlier_event
                    if not isinstance(event, _TOOL_CALL_EVENTS):
                        yield event
                        continue
                    if isinstance(event, Finish):
                        has_finished = True
                    for normalized in tool_calls.normalize(event):
                        yield normalized
            finally:
                await events.aclose()
        except Exception as error:
            raise to_public_error(error, self.redact) from error
        if not has_finished:
            raise truncated_reply()

    async def _repair(self, request: ChatRequest) -> Draft:
        """Repair the request for the protocol that it will be sent by."""
        profile = self.provider.profile(request.model)
        draft = await repair_request(request, profile, self.provider.protocol_for(request))
        if profile.reasoning_tools_protocol:
            # That protocol depends on the request's tools and reasoning, which a repair can take away.
            protocol = self.provider.protocol_for(draft.request)
            if protocol != draft.protocol:
                return await repair_request(request, profile, protocol)
        return draft


def _complete_start(prefix: str, model: str, dropped_fields: list[str], start: Start) -> Start:
    """Fill in what the backend left out of `start`, and add the target and the fields that were not sent."""
    if dropped_fields or start.dropped:
        dropped_fields = list(dict.fromkeys(dropped_fields + start.dropped))
    return replace(
        start,
        id=start.id or f"chatcmpl-{random.getrandbits(96):024x}",
        model=start.model or model,
        created=start.created or int(time.time()),
        dropped=dropped_fields,
        target=f"{prefix}:{model}",
    )


def _is_output(event: Event) -> bool:
    """Return whether the event is part of the model's answer, and not only data that accompanies the answer."""
    if isinstance(event, Extra):
        return event.level == "message"
    if isinstance(event, NativeBlock):
        return event.stage != "start"
    return not isinstance(event, Sealed)


def _note_remote_provider(request: Request, prefix: str) -> None:
    """Note on the request's record that its prompt is leaving this machine for the provider `prefix`."""
    record = get_record(request)
    if record and prefix not in record.sent_to:
        record.sent_to += (prefix,)


class _ToolCallNormalizer:
    """This class gives each tool call of one reply a unique id and some arguments, and corrects the finish reason."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._used_ids: set[str] = set()
        self._choices_with_calls: set[int] = set()
        self._calls_without_arguments: dict[tuple[int, int], str] = {}
        """This dictionary gives a tool's name, by the choice and the index of the call in that choice."""

    def normalize(self, event: ToolCallStart | ToolCallDelta | Finish) -> Iterator[Event]:
        """Yield the events that take the place of `event`."""
        match event:
            case ToolCallStart():
                if not event.id or event.id in self._used_ids:
                    event = replace(event, id=new_call_id())
                self._used_ids.add(event.id)
                self._choices_with_calls.add(event.choice)
                if event.kind == "function":
                    self._calls_without_arguments[event.choice, event.index] = event.name
            case ToolCallDelta():
                if event.arguments.strip():
                    name = self._calls_without_arguments.pop((event.choice, event.index), None)
                    if name and event.arguments == "null" and self._takes_no_arguments(name):
                        event = replace(event, arguments="{}")  # Some servers write an empty map as null.
            case Finish(reason="stop" | "tool_calls"):
                # Only a normal finish adds empty arguments, since a call that was cut off must never look complete.
                for choice, index in self._calls_without_arguments:
                    if choice == event.choice:
                        yield ToolCallDelta(index, "{}", choice)
                has_calls = event.choice in self._choices_with_calls
                event = Finish("tool_calls" if has_calls else "stop", event.choice)
            case Finish():
                pass
        yield event

    def _takes_no_arguments(self, name: str) -> bool:
        tools = self._request.callable_tools if isinstance(self._request, ChatRequest) else []
        return any(tool.name == name and not (tool.parameters or {}).get("properties") for tool in tools)
