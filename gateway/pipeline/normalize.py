"""Makes every backend keep the promises that the layers above rely on."""

import logging
import random
import time
from collections.abc import Iterator
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Backend, Events
from adapters.events import Event, Extra, Finish, Start, TextDelta, ToolCallDelta, ToolCallStart
from adapters.kinds import Request
from adapters.request import ChatRequest, Sealed
from adapters.translate.calls import new_call_id
from adapters.translate.fit import fit_to_profile, foreign_fields
from adapters.transport.failures import truncated_reply
from gateway.accounts.usage.record import get_record
from gateway.config.redaction import Redactor
from gateway.providers.backend import call_backend, to_public_error
from gateway.providers.provider import Provider

log = logging.getLogger(__name__)

_MENDED = (ToolCallStart, ToolCallDelta, Finish)


@dataclass(frozen=True)
class Normalize:
    """Below this layer, a request fits the model's profile. Above it:

    - Nothing is yielded until there is output, so an earlier failure can still be retried or be an HTTP status.
    - The first event is a complete `Start`, and a reply that ends without `Finish` is an error.
    - Each tool call has an id of its own and some arguments, and a reply with calls finishes as `tool_calls`.
    - Every failure is a `GatewayError` with no key in it.
    """

    inner: Backend
    provider: Provider
    redact: Redactor

    async def send(self, request: Request) -> Events:
        dropped: list[str] = []
        if isinstance(request, ChatRequest):
            request, dropped = fit_to_profile(request, self.provider.profile(request.model))
            dropped += foreign_fields(request, self.provider.protocol_for(request))
        if self.provider.is_remote(request.model) and not self.provider.missing_setting():
            _note_departure(request, self.provider.prefix)
        start, held, calls = Start(), list[Event](), _Calls()
        opened = finished = False
        try:
            async with aclosing(call_backend(self.inner, request)) as events:
                async for event in events:
                    if opened and type(event) is TextDelta:
                        yield event
                        continue
                    if not opened:
                        if isinstance(event, Start):
                            start = event
                            continue
                        if isinstance(event, Sealed) or (isinstance(event, Extra) and event.level != "message"):
                            held.append(event)
                            continue
                        opened = True
                        yield self._completed(start, request, dropped)
                        for earlier in held:
                            yield earlier
                    if isinstance(event, _MENDED):
                        finished = finished or isinstance(event, Finish)
                        for mended in calls.mend(event):
                            yield mended
                    else:
                        yield event
        except Exception as error:
            raise to_public_error(error, self.redact) from error
        if not finished:
            raise truncated_reply()

    def _completed(self, start: Start, request: Request, dropped: list[str]) -> Start:
        return replace(
            start,
            id=start.id or f"chatcmpl-{random.getrandbits(96):024x}",
            model=start.model or request.model,
            created=start.created or int(time.time()),
            dropped=list(dict.fromkeys(dropped + start.dropped)) if dropped or start.dropped else dropped,
            target=f"{self.provider.prefix}:{request.model}",
        )


def _note_departure(request: Request, prefix: str) -> None:
    if (record := get_record(request)) and prefix not in record.sent_to:
        record.sent_to += (prefix,)


class _Calls:
    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._choices: set[int] = set()
        self._without_arguments: dict[tuple[int, int], None] = {}

    def mend(self, event: ToolCallStart | ToolCallDelta | Finish) -> Iterator[Event]:
        match event:
            case ToolCallStart():
                if not event.id or event.id in self._ids:
                    event = replace(event, id=new_call_id())
                self._ids.add(event.id)
                self._choices.add(event.choice)
                if event.kind == "function":
                    self._without_arguments[event.choice, event.index] = None
            case ToolCallDelta():
                if event.arguments.strip():
                    self._without_arguments.pop((event.choice, event.index), None)
            case Finish(reason="stop" | "tool_calls"):
                # Only here: a call that was cut off must never be made to look complete.
                for choice, index in self._without_arguments:
                    if choice == event.choice:
                        yield ToolCallDelta(index, "{}", choice)
                event = Finish("tool_calls" if event.choice in self._choices else "stop", event.choice)
            case Finish():
                pass
        yield event
