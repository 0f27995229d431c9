"""This layer writes each exchange to a file, before the client is told that the reply has ended."""

import asyncio
import re
from collections import Counter
from collections.abc import Callable
from contextlib import aclosing
from pathlib import Path

import msgspec
from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.events import Audio, Event, Start, ToolCallStart
from adapters.files import replace_file
from adapters.kinds import Request
from adapters.reply import compacted
from adapters.request import Json
from gateway.config.settings import Settings
from gateway.pipeline.recording.exchange import (
    FORMAT,
    MAX_FILES,
    AgentEnvironment,
    Exchange,
    Failure,
    format_document,
    read_exchange,
)
from gateway.pipeline.recording.normalizer import RequestNormalizer, apply_masks, sha256_hex, to_match_key

MAX_TOPIC_CHARACTERS = 200
"""A file's name takes its words from this much of the request's first question."""
MAX_SLUG_CHARACTERS = 40
NAME_HASH_CHARACTERS = 12

_CLIENT_DISCONNECTED = Failure.from_error(
    GatewayError(ErrorCode.FILE_NOT_FOUND, "The recording ends here, where its client left. Record it again.")
)


class Record:
    """This layer passes each request on, and records it in `folder` with its reply or its error."""

    def __init__(
        self,
        inner: Adapter,
        folder: Path,
        settings: Settings,
        redact: Callable[[str], str],
        repeats_by_stem: Counter[str],
        describe_agent_environment: Callable[[str], AgentEnvironment],
    ) -> None:
        """`repeats_by_stem` counts what the process has recorded, so that no file is overwritten after a reload."""
        self._inner = inner
        self._folder = folder
        self._masks = list(settings.server.mask)
        self._normalizer = RequestNormalizer.from_settings(settings, redact)
        self._describe_agent_environment = describe_agent_environment
        self._repeats_by_stem = repeats_by_stem
        self._file_count = repeats_by_stem.total()

    async def send(self, request: Request) -> Events:
        if self._file_count >= MAX_FILES:
            raise invalid_input(f"{MAX_FILES:,} exchanges are recorded, which is the limit. Use another folder.")
        document, stem = await asyncio.to_thread(self._normalize_and_name, request)
        self._repeats_by_stem[stem] += 1
        self._file_count += 1
        repeat = self._repeats_by_stem[stem]
        agent = self._describe_agent_environment(request.model) if request.options.by_agent else None
        exchange = Exchange(format=FORMAT, repeat=repeat, masks=self._masks, request=document, agent=agent)
        reply: list[Event] = []
        failure: Failure | None = _CLIENT_DISCONNECTED  # This stays unless the reply ends or fails.
        try:
            # The request goes around the cache, or every repeat would be recorded as a copy of the first.
            uncached = replace(request, options=replace(request.options, write_cache=False))
            async with aclosing(self._inner.send(uncached)) as events:
                async for event in events:
                    reply.append(replace(event, limits={}) if isinstance(event, Start) else event)
                    yield event
            failure = None
        except GatewayError as error:
            failure = Failure.from_error(error)
            raise
        finally:
            exchange = replace(exchange, reply=list(compacted(reply)), error=failure)
            await asyncio.shield(asyncio.to_thread(self._write, stem, exchange))

    def _normalize_and_name(self, request: Request) -> tuple[Json, str]:
        """Return the request as it is recorded, and the stem of its files' names. This method blocks."""
        document = apply_masks(self._normalizer.normalize(request), self._masks)
        return document, _make_file_stem(document)

    def _write(self, stem: str, exchange: Exchange) -> None:
        """Write the exchange without its secrets, unless its file already says the same. This method blocks."""
        file = self._folder / f"{stem}-{exchange.repeat:03}.json"
        document = msgspec.to_builtins(exchange)
        outcome = {name: document[name] for name in ("reply", "error") if name in document}
        document |= self._normalizer.remove_secrets(outcome)
        for index, event in enumerate(exchange.reply):
            if isinstance(event, Audio):  # Sound in base64 often looks like a key, and holds none.
                document["reply"][index] = outcome["reply"][index]
        try:
            if exchange.repeat == 1:
                self._remove_stale_repeats(stem)
            if not _is_already_recorded(file, document):
                replace_file(file, format_document(document).encode(errors="replace"))
        except OSError as error:
            message = f"The exchange cannot be recorded in {self._folder}: {error.strerror}."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from error

    def _remove_stale_repeats(self, stem: str) -> None:
        """Delete the repeats of this request that an earlier server recorded, beyond those that this one has seen."""
        for file in self._folder.glob(f"{stem}-[0-9][0-9][0-9]*.json"):
            repeat = file.stem.rpartition("-")[2]
            if repeat.isdigit() and int(repeat) > self._repeats_by_stem[stem]:
                file.unlink(missing_ok=True)


def _make_file_stem(request: Json) -> str:
    """Return a name made of the request's opening words, the number of its turn, and a hash of its match key."""
    topic = _find_topic(request)[:MAX_TOPIC_CHARACTERS]
    words = re.findall("[a-z0-9]+", topic.lower())
    slug = "-".join(words)[:MAX_SLUG_CHARACTERS].strip("-") or "request"
    earlier_replies = [message for message in request.get("messages", ()) if message["type"] == "AssistantMessage"]
    turn = len(earlier_replies) + 1
    request_hash = sha256_hex(to_match_key(request).encode())[:NAME_HASH_CHARACTERS]
    return f"{slug}-{turn:02}-{request_hash}"


def _find_topic(request: Json) -> str:
    """Return the text that says best what a request is about: its first question, its inputs, or else its model."""
    for message in request.get("messages", ()):
        if message["type"] == "UserMessage":
            content = message.get("content")
            if isinstance(content, list):
                content = [part.get("text", "") for part in content]
            return str(content)
    for field_name in ("inputs", "prompt", "query", "text"):
        if request.get(field_name):
            return str(request[field_name])
    return str(request["model"])


def _is_already_recorded(file: Path, document: Json) -> bool:
    """Return whether the file differs from the document only in ids and times.

    Such a file is left alone, so that recording a test suite again gives a small diff.
    """
    try:
        return _without_ids(read_exchange(file)) == _without_ids(msgspec.convert(document, Exchange))
    except ValueError:
        return False


def _without_ids(exchange: Exchange) -> Exchange:
    """Return the exchange with blanks for the ids and the time of its reply, which differ on every run."""
    reply: list[Event] = []
    for event in exchange.reply:
        if isinstance(event, Start):
            event = replace(event, id="", created=0)
        elif isinstance(event, ToolCallStart):
            event = replace(event, id="")
        reply.append(event)
    return replace(exchange, reply=reply)
