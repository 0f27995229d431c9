"""Writes each exchange to a file, before the client is told that the reply has ended."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing, suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.events import Event, Start, ToolCallStart
from adapters.files import replace_file
from adapters.kinds import Request
from adapters.reply import compacted
from adapters.request import Json
from gateway.config.settings import Settings
from gateway.pipeline.recording.exchange import FORMAT, AgentEnvironment, Exchange, Failure, as_text, read_exchange
from gateway.pipeline.recording.normalizer import RequestNormalizer, digest, key_of, masked

MOST_FILES = 50_000
_LEFT = GatewayError(ErrorCode.FILE_NOT_FOUND, "The recording ends here, where its client left. Record it again.")


class Record:
    def __init__(
        self,
        inner: Adapter,
        folder: Path,
        settings: Settings,
        redact: Callable[[str], str],
        describe_agent_environment: Callable[[str], AgentEnvironment],
    ) -> None:
        self._inner = inner
        self._folder = folder
        self._masks = list(settings.server.mask)
        self._canonical = RequestNormalizer.of(settings, redact)
        self._circumstances = describe_agent_environment
        self._repeats = Counter[str]()
        self._files = 0

    async def send(self, request: Request) -> Events:
        if self._files >= MOST_FILES:
            raise invalid_input(f"{MOST_FILES:,} exchanges are recorded, which is the limit. Use another folder.")
        asked, stem = await asyncio.to_thread(self._named, request)
        self._repeats[stem] += 1
        self._files += 1
        agent = self._circumstances(request.model) if request.options.by_agent else None
        exchange = Exchange(format=FORMAT, repeat=self._repeats[stem], masks=self._masks, request=asked, agent=agent)
        received: list[Event] = []
        failure: Failure | None = Failure.of(_LEFT)
        try:
            # Without the cache, or every repeat would be recorded as a copy of the first.
            fresh = replace(request, options=replace(request.options, write_cache=False))
            async with aclosing(self._inner.send(fresh)) as events:
                async for event in events:
                    received.append(replace(event, limits={}) if isinstance(event, Start) else event)
                    yield event
            failure = None
        except GatewayError as error:
            failure = Failure.of(error)
            raise
        finally:
            exchange = replace(exchange, reply=list(compacted(received)), error=failure)
            await asyncio.shield(asyncio.to_thread(self._write, stem, exchange))

    def _named(self, request: Request) -> tuple[Json, str]:
        """The name has the opening words of the first question, and a hash of the whole request."""
        asked = masked(self._canonical.request(request), self._masks)
        questions = [one.get("content") for one in asked.get("messages", ()) if one["type"] == "UserMessage"]
        topic = questions[0] if questions else asked.get("inputs") or asked.get("prompt") or asked["model"]
        if questions and isinstance(topic, list):
            topic = [part.get("text", "") for part in topic]
        words = "-".join(re.findall("[a-z0-9]+", str(topic)[:200].lower()))[:40].strip("-") or "request"
        turn = sum(one["type"] == "AssistantMessage" for one in asked.get("messages", ())) + 1
        return asked, f"{words}-{turn:02}-{digest(key_of(asked).encode())[:12]}"

    def _write(self, stem: str, exchange: Exchange) -> None:
        file = self._folder / f"{stem}-{exchange.repeat:03}.json"
        document = msgspec.to_builtins(exchange)
        document |= self._canonical.without_secrets(
            {name: document[name] for name in ("reply", "error") if name in document}
        )
        try:
            if exchange.repeat == 1:
                self._remove_older_repeats(stem)
            with suppress(ValueError):
                if _substance(read_exchange(file)) == _substance(msgspec.convert(document, Exchange)):
                    return
            replace_file(file, as_text(document).encode(errors="replace"))
        except OSError as error:
            message = f"The exchange cannot be recorded in {self._folder}: {error.strerror}."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from error

    def _remove_older_repeats(self, stem: str) -> None:
        for file in self._folder.glob(f"{stem}-[0-9][0-9][0-9]*.json"):
            if (number := file.stem.rpartition("-")[2]).isdigit() and int(number) > self._repeats[stem]:
                file.unlink(missing_ok=True)


def _substance(exchange: Exchange) -> Exchange:
    """A file is left alone if only ids and times would change, so that recording again gives a small diff."""

    def timeless(event: Event) -> Event:
        if isinstance(event, Start):
            return replace(event, id="", created=0)
        return replace(event, id="") if isinstance(event, ToolCallStart) else event

    return replace(exchange, reply=list(map(timeless, exchange.reply)))
