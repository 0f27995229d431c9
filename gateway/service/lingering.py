"""This module keeps a replaced `Models` open until its last request has ended."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextvars import Context

from gateway.service.models import Models

log = logging.getLogger(__name__)

MAX_LINGERING_MODELS = 64
MAX_CLOSE_SECONDS = 15


class LingeringModels:
    """This class holds each `Models` that a reload has replaced, and closes it once nothing uses it."""

    def __init__(self, on_closed: Callable[[], None]) -> None:
        self._on_closed = on_closed
        self._closers: dict[Models, asyncio.Task[None]] = {}

    def __iter__(self) -> Iterator[Models]:
        return iter(self._closers)

    @property
    def is_full(self) -> bool:
        return len(self._closers) >= MAX_LINGERING_MODELS

    def add(self, models: Models) -> None:
        self._closers[models] = asyncio.create_task(self._close_when_unused(models), context=Context())

    async def aclose(self) -> None:
        """Close them all now, since the process is ending."""
        for closer in self._closers.values():
            closer.cancel()
        await asyncio.gather(*(models.aclose() for models in self._closers))

    async def _close_when_unused(self, models: Models) -> None:
        await models.users.wait_until_done()  # The providers' own timeouts bound this wait.
        try:
            await asyncio.wait_for(models.aclose(), MAX_CLOSE_SECONDS)
        except TimeoutError:
            log.warning("The connections of earlier settings did not close within %d s.", MAX_CLOSE_SECONDS)
        del self._closers[models]
        self._on_closed()
