"""This layer answers a chat, a completion or a ranking from an earlier reply, or from an identical call in flight."""

import hashlib
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.anthropic import PROTOCOL as ANTHROPIC_PROTOCOL
from adapters.base import Adapter, Events
from adapters.events import CacheStatus, Event, Start, ToolCallStart
from adapters.kinds import Request, RerankRequest, TextRequest
from adapters.progress import Progress
from adapters.reply import Reply, compacted
from adapters.request import CallOptions, Json, Native
from adapters.responses.layout import LAYOUT
from adapters.translate.fit import METADATA_FIELDS
from gateway.accounts.keys.key import get_owner
from gateway.accounts.usage.record import RequestRecord, get_record
from gateway.config.settings import CacheSettings
from gateway.pipeline.relay import with_progress
from gateway.pipeline.shared_call import BufferBudget, SharedCall
from gateway.pipeline.users import PipelineUsers
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import StoreSpec
from gateway.storage.kv.factory import ExpiringStores

CacheableRequest: TypeAlias = TextRequest | RerankRequest

FORMAT = 1
"""This version number is part of every key. In this format, an entry is a JSON list of events."""
MIN_EVENTS_TO_COMPACT = 4
"""A shorter reply is usually one text, a `Finish` and a `Usage`, which leaves nothing to merge."""

_decode_events = msgspec.json.Decoder(list[Event]).decode


class ResponseCache:
    """This class holds the stored replies and the calls in flight, which the `Cache` layers of all providers share."""

    def __init__(self, settings: CacheSettings, stores: ExpiringStores) -> None:
        self.settings = settings
        max_bytes = int(settings.max_mb * 1e6)
        self.store = stores.make(StoreSpec("response cache", "cache/responses", max_bytes, settings.ttl_seconds))
        self.calls_in_flight: dict[str, SharedCall] = {}
        self.buffer_budget = BufferBudget()
        self.hits = 0
        self.misses = 0

    def is_cacheable(self, request: CacheableRequest) -> bool:
        """Return whether both the settings and the client allow the reply to this request to be cached."""
        if not self.settings.enabled or not request.options.write_cache:
            return False
        if isinstance(request, RerankRequest):
            return True  # Nothing in a ranking is sampled.
        is_deterministic = request.seed is not None or request.temperature == 0
        return is_deterministic or self.settings.sampled

    async def load(self, key: str) -> list[Event] | None:
        """Return the stored reply, or None if it is missing or damaged."""
        entry = await self.store.get(key)
        if entry is None:
            return None
        try:
            events = _decode_events(entry)
            if events and not isinstance(events[0], Start):
                raise ValueError("The reply does not begin with Start.")
        except ValueError:
            self.store.report("An entry was damaged, and its request was sent again.")
            return None
        return events

    def save(self, key: str, events: list[Event]) -> None:
        """Store a complete reply, without its rate limits, which would be out of date when it is read."""
        start, *rest = events
        if len(rest) >= MIN_EVENTS_TO_COMPACT:
            rest = list(compacted(rest))
        self.store.put(key, jsontext.encode([replace(start, limits={}), *rest]))


@dataclass(frozen=True)
class Cache:
    """This layer caches one provider's replies, and notes on each `Start` whether it was a hit, a miss or a bypass."""

    inner: Adapter
    provider: Provider
    cache: ResponseCache
    identify: Callable[[str], str]
    """This function returns what a model's name stands for now, such as the installed revision of a local model."""
    users: PipelineUsers

    def send(self, request: Request) -> Events:
        if isinstance(request, CacheableRequest) and self.cache.is_cacheable(request):
            return self._send_through_cache(request)
        return self.inner.send(request)

    async def _send_through_cache(self, request: CacheableRequest) -> Events:
        key = self._key_for(request)
        target = f"{self.provider.prefix}:{request.model}"
        stored = await self.cache.load(key) if request.options.read_cache else None
        if stored:
            self.cache.hits += 1
            stored[0] = replace(stored[0], cache="hit", target=target)
            for event in stored:
                yield event
            return
        call, status = self._join_or_start_call(key, request)
        if request.options.progress:
            request.options.progress.follow(call.progress, status)
        async with aclosing(call.read(stream=request.options.stream)) as events:
            async for event in events:
                if type(event) is Start:
                    yield replace(event, cache=status, target=target)
                else:
                    yield event

    def _join_or_start_call(self, key: str, request: CacheableRequest) -> tuple[SharedCall, CacheStatus]:
        """Return the identical call that is in flight, or else start a call whose reply will be stored."""
        cache = self.cache
        record = get_record(request)
        if not request.options.read_cache:
            return self._start_call(request, partial(self._save, key, record)), "bypass"
        call = cache.calls_in_flight.get(key)
        if call:
            cache.hits += 1
            return call, "hit"
        call = self._start_call(request, partial(self._on_finish, key, record))
        cache.calls_in_flight[key] = call
        cache.misses += 1
        return call, "miss"

    def _start_call(self, request: CacheableRequest, on_end: Callable[[list[Event] | None], None]) -> SharedCall:
        """Start a call with a `Progress` of its own, since it may outlive the request that began it."""
        progress = Progress()
        call = SharedCall(self.inner.send(with_progress(request, progress)), self.cache.buffer_budget, on_end, progress)
        self.users.add(call.task)
        return call

    def _on_finish(self, key: str, record: RequestRecord | None, events: list[Event] | None) -> None:
        """Stop further requests from joining the call, and store its reply if it has one."""
        del self.cache.calls_in_flight[key]
        self._save(key, record, events)

    def _save(self, key: str, record: RequestRecord | None, events: list[Event] | None) -> None:
        if record and record.is_shortened:
            return  # The reply does not answer the request that the key stands for.
        if events and not _has_broken_call(events):
            self.cache.save(key, events)

    def _key_for(self, request: CacheableRequest) -> str:
        """Return the cache key: the request's owner, and a hash of everything that can change the reply.

        The hash leaves out how the reply is delivered, and the metadata that providers only file a request under.
        """
        provider = self.provider
        profile = provider.profile(request.model)
        # The name of the token limit's field counts, since a server may read one spelling and ignore the other.
        options = CallOptions(max_tokens_field=profile.max_tokens_field or request.options.max_tokens_field)
        if not isinstance(request, RerankRequest):
            if request.options.anthropic_version is not None and provider.protocol_for(request) == ANTHROPIC_PROTOCOL:
                options = replace(options, anthropic_version=request.options.anthropic_version)
            request = replace(request, native=self._select_native_fields(request))
        normalized = replace(
            request,
            model=self.identify(request.model),
            extra=_without_metadata(request.extra),
            options=options,
        )
        addresses = list(provider.addresses.values())
        destination = (provider.prefix, provider.row.protocol, addresses, profile)
        digest = hashlib.sha256(jsontext.encode((FORMAT, destination, normalized))).hexdigest()
        return get_owner(request.options.caller) + digest

    def _select_native_fields(self, request: TextRequest) -> Native:
        """Return the fields of the client's own protocol that can change the reply."""
        native = {}
        for protocol, fields in request.native.items():
            relevant_fields = _without_metadata(fields)
            if LAYOUT in relevant_fields and self.provider.protocol_for(request) != protocol:
                del relevant_fields[LAYOUT]  # Only a provider of the client's own protocol reads this note.
            if relevant_fields:
                native[protocol] = relevant_fields
        return native


def _has_broken_call(events: list[Event]) -> bool:
    """Return whether a call's arguments are not a JSON object. A client that tries again must not get the same."""
    if not any(type(event) is ToolCallStart for event in events):
        return False
    calls = [call for choice in Reply.of(events).choices for call in choice.tool_calls()]
    return any(call.kind == "function" and jsontext.decode_object(call.arguments) is None for call in calls)


def _without_metadata(fields: Json) -> Json:
    """Return the fields that are not metadata, sorted by name so that their order does not change the key."""
    if not fields:
        return fields
    return {name: fields[name] for name in sorted(fields) if name not in METADATA_FIELDS}
