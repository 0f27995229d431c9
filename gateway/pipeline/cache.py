"""Answers a request that was answered before, or is being answered now."""

import hashlib
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

import msgspec
from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Adapter, Events
from adapters.events import CacheStatus, Event, Start
from adapters.kinds import Request
from adapters.reply import compacted
from adapters.request import CallOptions, ChatRequest, Json
from adapters.translate.fit import METADATA_FIELDS
from gateway.accounts.keys.key import get_owner
from gateway.config.settings import CacheSettings
from gateway.pipeline.shared_call import BufferBudget, SharedCall
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import StoreSpec
from gateway.storage.kv.factory import ExpiringStores

FORMAT = 1
"""Part of every key. An entry is a JSON list of events."""
_decode = msgspec.json.Decoder(list[Event]).decode


class ResponseCache:
    """The entries and the calls in flight, which all providers share."""

    def __init__(self, settings: CacheSettings, stores: ExpiringStores) -> None:
        self.settings = settings
        self.store = stores.make(
            StoreSpec("response cache", "cache/responses", int(settings.max_mb * 1e6), settings.ttl_seconds)
        )
        self.flights: dict[str, SharedCall] = {}
        self.budget = BufferBudget()
        self.hits = 0
        self.misses = 0

    def takes(self, request: ChatRequest) -> bool:
        repeatable = request.seed is not None or request.temperature == 0
        return self.settings.enabled and request.options.write_cache and (self.settings.sampled or repeatable)

    async def load(self, key: str) -> list[Event] | None:
        entry = await self.store.get(key)
        try:
            events = None if entry is None else _decode(entry)
            if events and not isinstance(events[0], Start):
                raise ValueError
            return events
        except ValueError:
            self.store.report("An entry was damaged, and its request was sent again.")
            return None

    def save(self, key: str, events: list[Event]) -> None:
        start, *rest = events
        self.store.put(key, jsontext.encode([replace(start, limits={}), *(compacted(rest) if len(rest) > 3 else rest)]))


@dataclass(frozen=True)
class Cache:
    inner: Adapter
    provider: Provider
    cache: ResponseCache
    identify: Callable[[str], str]
    """What a model's name stands for now. It differs from the name for the models that Hobgate runs itself."""

    def send(self, request: Request) -> Events:
        if isinstance(request, ChatRequest) and self.cache.takes(request):
            return self._through_cache(request)
        return self.inner.send(request)

    async def _through_cache(self, request: ChatRequest) -> Events:
        key, target = self._key(request), f"{self.provider.prefix}:{request.model}"
        cache, reads = self.cache, request.options.read_cache
        if reads and (stored := await cache.load(key)):
            cache.hits += 1
            stored[0] = replace(stored[0], cache="hit", target=target)
            for event in stored:
                yield event
            return
        flight, status = self._flight(key, request)
        cache.hits += status == "hit"
        cache.misses += status == "miss"
        async with aclosing(flight.read(whole=not request.options.stream)) as events:
            async for event in events:
                yield replace(event, cache=status, target=target) if type(event) is Start else event

    def _flight(self, key: str, request: ChatRequest) -> tuple[SharedCall, CacheStatus]:
        if not request.options.read_cache:
            return SharedCall(self.inner.send(request), self.cache.budget, partial(self._keep, key)), "bypass"
        if flight := self.cache.flights.get(key):
            return flight, "hit"
        flight = self.cache.flights[key] = SharedCall(
            self.inner.send(request), self.cache.budget, partial(self._land, key)
        )
        return flight, "miss"

    def _land(self, key: str, events: list[Event] | None) -> None:
        del self.cache.flights[key]
        self._keep(key, events)

    def _keep(self, key: str, events: list[Event] | None) -> None:
        if events:
            self.cache.save(key, events)

    def _key(self, request: ChatRequest) -> str:
        """Everything but how the reply is delivered, and the labels that providers only file it under."""
        provider, profile = self.provider, self.provider.profile(request.model)
        extra = _without_labels(request.extra)
        native = {owner: kept for owner, fields in request.native.items() if (kept := _without_labels(fields))}
        # A server may read one spelling of the token limit and ignore the other.
        spelling = CallOptions(max_tokens_field=profile.max_tokens_field or request.options.max_tokens_field)
        asked = replace(request, model=self.identify(request.model), extra=extra, native=native, options=spelling)
        addresses = [endpoint.base_url for endpoint in provider.endpoints.values()]
        target = (provider.prefix, provider.row.protocol, addresses, profile)
        return get_owner(request.options.caller) + hashlib.sha256(jsontext.encode((FORMAT, target, asked))).hexdigest()


def _without_labels(fields: Json) -> Json:
    return fields and {name: fields[name] for name in sorted(fields) if name not in METADATA_FIELDS}
