"""Tries again after a failure that may pass."""

import asyncio
import random
import time
from dataclasses import dataclass

from adapters import delivery
from adapters.errors import GatewayError
from adapters.kinds import Request
from gateway.pipeline.failover import Failover
from gateway.pipeline.relay import StartedReply
from gateway.providers.row import ProviderRow

_FIRST_WAIT = 0.25
# A call that failed after this long has probably been paid for, and its client has waited enough.
_LAST_TRY_SECONDS = 60


@dataclass(frozen=True)
class Retry:
    inner: Failover
    row: ProviderRow

    async def begin(self, request: Request) -> StartedReply:
        began = time.monotonic()
        for attempt in range(self.row.retries * request.options.retry):
            try:
                return await self.inner.begin(request)
            except GatewayError as error:
                asked = error.retry_after or 0
                if not error.retryable or asked > self.row.max_retry_wait:
                    raise
                if time.monotonic() - began > _LAST_TRY_SECONDS:
                    raise
            backoff = min(_FIRST_WAIT * 2**attempt, self.row.max_retry_wait)
            delivery.mark_unsent()
            await asyncio.sleep(asked + backoff * random.uniform(0.5, 1))
        return await self.inner.begin(request)
