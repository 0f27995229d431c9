"""The gateway's parts, wired together. Knows nothing of HTTP."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import entry_points

from adapters.base import Backend
from adapters.local import LocalAdapter
from gateway.config.files import ConfigError
from gateway.config.settings import Settings
from gateway.providers.connection import Connection
from gateway.providers.registry import load_providers
from gateway.redaction import Redactor
from gateway.routing.listing import Listing
from gateway.routing.names import DEFAULT_ALIAS, Names
from gateway.routing.router import Router
from gateway.stack.assemble import assemble
from gateway.stack.cache import ResponseCache
from gateway.stack.gate import Gate
from gateway.stores.disk import DiskStore
from gateway.suggest import did_you_mean

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        """Raises `ConfigError` for a mistake in the settings. Starts nothing."""
        protocols = {point.name: point for point in entry_points(group="hobgate.protocols")}
        providers = load_providers(settings, protocols)
        _make_home(settings)
        self.settings = settings
        self.gate = Gate(settings.server.allow_remote)
        self.redact = Redactor([settings.api_key, *(p.endpoint.api_key for p in providers.values())])
        self.cache = _response_cache(settings)
        self.local = LocalAdapter(providers["local"].endpoint)
        self._backends: dict[str, Backend] = {
            prefix: self.local if prefix == "local" else Connection(provider, protocols[provider.row.protocol])
            for prefix, provider in providers.items()
        }
        stacks = {
            prefix: assemble(backend, providers[prefix], gate=self.gate, cache=self.cache, redact=self.redact)
            for prefix, backend in self._backends.items()
        }
        self.names = Names(providers, settings.config.table("aliases"))
        self.listing = Listing(self.names, self._backends, self.gate, self.redact)
        self.router = Router(self.names, stacks, self.listing)

    @asynccontextmanager
    async def running(self, *, pull: bool) -> AsyncIterator[None]:
        """With `pull`, the embedded model is downloaded if need be and loaded, in the background."""
        for name in self.gate.open_for - {prefix.lower() for prefix in self.names.providers}:
            hint = did_you_mean(name, self.names.providers)
            log.warning("The gate is told to open for '%s', which is no provider.%s", name, hint)
        if self.cache.settings.enabled:
            await self.cache.store.open()
        self.local.prepare(pull)
        try:
            yield
        finally:
            closing = [self.cache.store.aclose(), *(backend.aclose() for backend in self._backends.values())]
            await asyncio.wait([asyncio.create_task(close) for close in closing], timeout=15)

    def why_not_ready(self) -> str | None:
        """What keeps the default model from answering. Other providers are not asked."""
        reasons = []
        for target in self.names.resolve(DEFAULT_ALIAS):
            if obstacle := self.listing.obstacle(target):
                reasons.append(f"{target}: {obstacle}")
            elif target.provider.prefix != "local" or self.local.status().state in ("installed", "ready"):
                return None
            else:
                reasons.append(f"{target}: {self.local.status().detail}")
        return " ".join(reasons)


def _make_home(settings: Settings) -> None:
    try:
        settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise ConfigError(f"HOBGATE_HOME ({settings.home}) cannot be made: {error.strerror}.") from error


def _response_cache(settings: Settings) -> ResponseCache:
    store = DiskStore(
        "response cache",
        settings.home / "cache" / "responses",
        max_bytes=int(settings.cache.max_mb * 1_000_000),
        ttl_seconds=settings.cache.ttl_seconds,
    )
    return ResponseCache(settings.cache, store)
