"""Gives each request its record, and hands that to the usage queue when the reply ends, however it ends."""

import time
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import classify_error
from adapters.events import Finish, Start, TextDelta, Usage
from adapters.kinds import KINDS, Request
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.record import RequestRecord
from gateway.config.logs import log_context


@dataclass(frozen=True)
class Account:
    inner: Adapter
    keyring: Keyring
    usage_queue: UsageQueue
    keeps_texts: bool

    async def send(self, request: Request) -> Events:
        record, began = (
            RequestRecord(log_context.get(), KINDS[type(request)].name, request.model, time.time()),
            time.perf_counter(),
        )
        texts = record.texts = (request, list[str]()) if self.keeps_texts else None
        events = None
        try:
            record.key = self.keyring.key_for(request.options.caller)
            events = self.inner.send(replace(request, options=replace(request.options, ticket=record)))
            async for event in events:
                if type(event) is TextDelta:
                    if texts:
                        texts[1].append(event.text)
                elif type(event) is Start:
                    record.start = event
                    if request.options.stream:
                        record.first_token_seconds = time.perf_counter() - began
                elif type(event) is Usage:
                    record.usage = event
                elif type(event) is Finish:
                    record.finish = event.reason
                yield event
            record.code, events = "success", None
        except Exception as error:
            record.code = classify_error(error).code.value
            raise
        finally:
            record.seconds = time.perf_counter() - began
            self.usage_queue.add(record)
            if events:
                await events.aclose()
