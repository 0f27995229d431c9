"""This layer sends a request again after a transient failure."""

import asyncio
import random
import time
from dataclasses import dataclass

from adapters import delivery
from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounts.usage.record import get_record
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.row import ProviderRow

FIRST_BACKOFF_SECONDS = 0.25
MAX_RETRY_WINDOW_SECONDS = 60
"""A call that fails after this long has probably been paid for, and its client has waited enough."""


@dataclass(frozen=True)
class Retry:
    """This layer retries with exponential backoff and jitter. A reply is never retried after its first event."""

    inner: Adapter
    row: ProviderRow

    def send(self, request: Request) -> Events:
        return Relay(self._start_with_retries, request)

    async def _start_with_retries(self, request: Request) -> StartedReply:
        started_at = time.monotonic()
        retries = self.row.retries if request.options.retry else 0
        for attempt in range(retries):
            try:
                return await start_reply(self.inner, request)
            except GatewayError as error:
                retry_after = error.retry_after or 0
                if not error.retryable or retry_after > self.row.max_retry_wait:
                    raise
                if error.code is ErrorCode.RATE_LIMITED and _has_spare_target(request):
                    raise
                if time.monotonic() - started_at >= min(MAX_RETRY_WINDOW_SECONDS, self.row.max_call_seconds):
                    raise
                if not may_try_again(request):
                    raise
            backoff = min(FIRST_BACKOFF_SECONDS * 2**attempt, self.row.max_retry_wait)
            delivery.mark_unsent()  # A client that leaves during the wait must not pay for the failed attempt.
            await asyncio.sleep(retry_after + backoff * random.uniform(0.5, 1))
        return await start_reply(self.inner, request)


def _has_spare_target(request: Request) -> bool:
    record = get_record(request)
    return record is not None and record.has_spare_target
