"""Answers from recordings, in the place of every provider."""

import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from adapters.base import Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.kinds import Request
from adapters.profile import Profile
from gateway.accounts.usage.record import get_record
from gateway.config.settings import Settings
from gateway.pipeline.gate import not_allowed
from gateway.pipeline.recording.exchange import Exchange, read_exchange
from gateway.pipeline.recording.index import RecordingIndex
from gateway.pipeline.recording.miss import miss
from gateway.pipeline.recording.normalizer import RequestNormalizer


class Replay:
    def __init__(self, folder: Path, settings: Settings, redact: Callable[[str], str]) -> None:
        self._shelf = RecordingIndex(folder, settings.server.mask)
        self._canonical = RequestNormalizer.of(settings, redact)
        self._played = Counter[Path]()

    async def send(self, request: Request) -> Events:
        files = await asyncio.to_thread(self._find, request)
        # After the last repeat it begins again, so that one server can take a test suite twice.
        file = files[self._played[files[0]] % len(files)]
        self._played[files[0]] += 1
        exchange = await asyncio.to_thread(_playable, file)
        key = (record := get_record(request)) and record.key
        for event in exchange.reply:
            if isinstance(event, Start):
                if key and not key.allows(request.model, event.target):
                    raise not_allowed(key)
                event = replace(event, cache="replay")
            yield event
        if exchange.error:
            raise exchange.error.error()

    async def refresh(self) -> None:
        await asyncio.to_thread(self._shelf.refresh)

    async def models(self) -> list[str]:
        await self.refresh()
        return sorted({str(request.get("model")) for request in self._shelf.requests.values()})

    def profile(self, model: str) -> Profile:
        """As it was when the agent's calls were recorded. So is `obstacle`."""
        return known.profile if (known := self._shelf.circumstances.get(model)) else Profile()

    def obstacle(self, model: str) -> str | None:
        was_usable = any(model in (name, *known.usable_models) for name, known in self._shelf.circumstances.items())
        return None if was_usable else f"The recordings were made without the model '{model}'."

    def _find(self, request: Request) -> list[Path]:
        compared, files = self._shelf.find(self._canonical.request(request))
        if not files:
            raise miss(compared, self._shelf)
        return files


def _playable(file: Path) -> Exchange:
    try:
        exchange = read_exchange(file)
        if not (isinstance(exchange.reply[0], Start) if exchange.reply else exchange.error):
            raise ValueError("its reply does not begin with Start")
    except ValueError as error:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"The recording {file.name} cannot be played: {error}.") from None
    return exchange
