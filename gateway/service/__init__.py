"""The gateway's parts, wired together. Knows nothing of HTTP."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from urllib.parse import unquote, urlsplit

from adapters.base import Adapter, Backend
from adapters.local import LocalAdapter
from gateway.accounts.budgets import Budgets
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.rates import RateLimiter
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.writer import UsageWriter
from gateway.agents.models import ModelAvailability
from gateway.config.redaction import Redactor
from gateway.config.settings import Settings, make_home
from gateway.config.suggest import did_you_mean
from gateway.dialects.openai_responses import store as responses
from gateway.inventory.probes import Probes
from gateway.pipeline import reasoning
from gateway.pipeline.account import Account
from gateway.pipeline.build import Shared, assemble
from gateway.pipeline.cache import ResponseCache
from gateway.pipeline.concurrency import LimitConcurrency
from gateway.pipeline.fallback import Fallback
from gateway.pipeline.recording.index import RecordingIndex
from gateway.pipeline.recording.normalizer import RequestNormalizer
from gateway.pipeline.recording.recorder import Record
from gateway.pipeline.recording.replayer import Replay
from gateway.pipeline.router import Router
from gateway.providers.gate import RemotePolicy
from gateway.providers.health import Health
from gateway.providers.lazy_backend import LazyBackend
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import DEFAULT_ALIAS, ModelResolver
from gateway.providers.plugins import Plugins
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.recommendation import Recommendation
from gateway.providers.registry import load_providers
from gateway.service.background import AgentHost
from gateway.storage.kv.factory import ExpiringStores

log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        """Raises `ConfigError` for a mistake in the settings. Starts nothing."""
        self.settings = settings
        self.plugins = Plugins()
        providers = load_providers(settings, self.plugins)
        self.names = ModelResolver(
            providers, settings.config.table("aliases"), settings.variables, Recommendation(settings)
        )
        make_home(settings)
        self.gate = RemotePolicy(settings.server.allow_remote)
        self.redact = Redactor(_secrets(settings, providers.values()))
        self._stores = ExpiringStores(settings)
        self.cache = ResponseCache(settings.cache, self._stores)
        self.reasoning_store = self._stores.make(reasoning.PURPOSE)
        self.health = Health()
        self.local = LocalAdapter(providers["local"].endpoints[UNNUMBERED])
        self._backends = {prefix: self._backends_of(provider) for prefix, provider in providers.items()}
        self.responses = responses.Responses(self._stores.make(responses.STORE_SPEC))
        self.keyring = Keyring(keys := KeyStore(settings.home, settings.database_url))
        self.rate_limiter = RateLimiter(self._stores.valkey, settings.home)
        self.usage_queue = UsageQueue(UsageWriter(settings, keys, self.names.aliases, self.redact))
        self.limits: dict[str, LimitConcurrency] = {}
        shared = Shared(
            self.gate,
            self.cache,
            self.reasoning_store,
            self.health,
            self.redact,
            Budgets(keys, self.usage_queue),
            self.usage_queue,
            self.limits,
        )
        stacks = {
            prefix: assemble(providers[prefix], slots, shared, self.local.identify if prefix == "local" else str)
            for prefix, slots in self._backends.items()
        }
        self.listing = ModelCatalog(self.names, self._backends, self.gate, self.redact, settings.variables)
        self.router = self._router(Fallback(self.names, stacks, self.listing, self.health))
        self.probes = Probes(self.router, self.local.library, settings, self._stores)
        self.agents = AgentHost(settings, self.router, self.local.library, self.redact)

    @asynccontextmanager
    async def running(self, *, pull: bool) -> AsyncIterator[None]:
        """With `pull`, the embedded model is downloaded if need be and loaded, in the background."""
        for problem in self.plugins.problems.values():
            log.error("%s", problem)
        for name in self.gate.open_for - {prefix.lower() for prefix in self.names.prefixes}:
            hint = did_you_mean(name, self.names.prefixes)
            log.warning("The gate is told to open for '%s', which is no provider.%s", name, hint)
        self.keyring.by_hash()
        await self.reasoning_store.open()
        if self.cache.settings.enabled:
            await self.cache.store.open()
        await self.local.library.every_model()
        self.local.prepare(pull)
        try:
            yield
        finally:
            # First, while its model still answers.
            await asyncio.wait([asyncio.create_task(self.agents.aclose())], timeout=30)
            backends = [backend for slots in self._backends.values() for backend in slots.values()]
            closing = [self._stores.aclose(), self.usage_queue.aclose(), self.rate_limiter.aclose()]
            closing += [backend.aclose() for backend in backends]
            await asyncio.wait([asyncio.create_task(close) for close in closing], timeout=15)

    def withdraw_keys(self) -> None:
        """Take the keys out of this process's environment, which a library's child (AWS's helpers) would inherit."""
        providers = self.names.providers.values()
        keys = {self.settings.api_key, *(end.api_key for provider in providers for end in provider.endpoints.values())}
        names = {name for provider in providers for name in provider.row.key_variables}
        names |= {"HOBGATE_DATABASE_URL", "HOBGATE_REDIS_URL"}
        for name, value in list(os.environ.items()):
            if name in names or (value.strip() in keys and "KEY" in name):
                del os.environ[name]

    def _router(self, providers: Adapter) -> Router:
        """A request is accounted for, then recorded or replayed, and then goes to its targets in turn."""
        settings, adapter, replay = self.settings, providers, None
        if folder := settings.recordings:
            canonical = RequestNormalizer.of(settings, self.redact)
            if settings.server.replay:
                adapter = replay = Replay(RecordingIndex(folder, settings.server.mask), canonical)
            else:
                circumstances = partial(
                    ModelAvailability(self.names, self.listing, self.local.library).circumstances, settings.agent
                )
                adapter = Record(providers, folder, settings.server.mask, canonical, circumstances)
        entry = Account(adapter, self.keyring, self.usage_queue, settings.log.prompts)
        return Router(self.names, self.listing, self.keyring, entry, replay)

    def _backends_of(self, provider: Provider) -> dict[int, Backend]:
        if provider.row.protocol == "local":
            return {UNNUMBERED: self.local}
        return {slot: LazyBackend(provider, slot, self.plugins) for slot in provider.endpoints}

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


def _secrets(settings: Settings, providers: Iterable[Provider]) -> Iterator[str | None]:
    for endpoint in (endpoint for provider in providers for endpoint in provider.endpoints.values()):
        yield endpoint.api_key
        address = urlsplit(endpoint.base_url)
        if not address.password:
            yield address.username  # A login without a password is a token.
    yield from (value for name, value in settings.variables.items() if name.endswith(("_KEY", "_TOKEN", "_SECRET")))
    for url in filter(None, [settings.database_url, settings.redis_url]):
        yield from (password := urlsplit(url).password or "", unquote(password))
