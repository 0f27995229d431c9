"""This module holds the parts of the gateway that last as long as the process, whatever happens to its settings."""

import asyncio
import dataclasses
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from urllib.parse import unquote, urlsplit

from adapters.local import LocalAdapter
from gateway.accounts.budgets import Budgets
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.rates import RateLimiter
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.queue import UsageQueue
from gateway.accounts.usage.writer import UsageWriter
from gateway.chats.store import ChatStore
from gateway.config.redaction import Redactor, looks_like_token
from gateway.config.settings import Settings, make_home
from gateway.dialects.openai_responses import store as responses
from gateway.inventory import probes
from gateway.pipeline import conversations, reasoning
from gateway.pipeline.cache import ResponseCache
from gateway.pipeline.concurrency import ConcurrencyQueues
from gateway.pipeline.recording.replayer import Replay
from gateway.providers.health import Health
from gateway.providers.load import Load
from gateway.providers.managed.servers import ManagedServers
from gateway.providers.plugins import Plugins
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.recommendation import Recommendation
from gateway.storage.kv.factory import ExpiringStores

_SECRET_VARIABLE_SUFFIXES = ("_KEY", "_TOKEN", "_SECRET")


class State:
    """This class holds the stores, keys, usage, health, concurrency queues and local models.

    Every `Models` of a process is built on the same `State`, so replacing the `Models` loses none of these.
    """

    def __init__(self, settings: Settings, plugins: Plugins, providers: Mapping[str, Provider]) -> None:
        """Make the home folder, but open no store. `providers` are those that the process starts with."""
        make_home(settings)
        self.plugins = plugins
        self.redact = Redactor(find_secrets(settings, providers.values()))
        self.health = Health()
        self.load = Load()
        self.queues = ConcurrencyQueues()
        self.recommendation = Recommendation(settings)
        self.managed_servers = ManagedServers()
        self.local_profile = providers["local"].profile
        """This gives the embedded models' profiles. A reload replaces it, while the models stay loaded."""
        local_endpoint = providers["local"].endpoints[UNNUMBERED]
        self.local = LocalAdapter(dataclasses.replace(local_endpoint, profile=lambda model: self.local_profile(model)))
        self.recorded_repeats = Counter[str]()
        self.replay: Replay | None = None
        if settings.recordings and settings.server.replay:
            self.replay = Replay(settings.recordings, settings, self.redact)

        self._stores = ExpiringStores(settings)
        self.cache = ResponseCache(settings.cache, self._stores)
        self.reasoning_store = self._stores.make(reasoning.STORE_SPEC)
        is_shared = settings.server.workers > 1 or bool(settings.redis_url)
        self.placements = conversations.Placements(self._stores.make(conversations.STORE_SPEC), is_shared=is_shared)
        self.probe_store = self._stores.make(probes.STORE_SPEC)
        self.responses = responses.ResponseStore(self._stores.make(responses.STORE_SPEC))
        self.chats = ChatStore(settings.home, settings.database_url)

        self.key_store = KeyStore(settings.home, settings.database_url)
        self.keyring = Keyring(self.key_store)
        self.rate_limiter = RateLimiter(self._stores.valkey, settings.home)
        self.known_aliases: set[str] = set()
        """This holds the aliases in force, so that the usage of a failed request is counted under its alias."""
        self.usage_queue = UsageQueue(UsageWriter(settings, self.key_store, self.known_aliases, self.redact))
        self.budgets = Budgets(self.key_store, self.usage_queue)

    async def open(self, *, pull: bool) -> None:
        """Read the keys and open the stores. With `pull`, also download and load the default local model."""
        self.keyring.by_hash()
        await self.reasoning_store.open()
        if self.cache.settings.enabled:
            await self.cache.store.open()
        await self.local.library.every_model()
        self.local.prepare(pull)

    async def aclose(self) -> None:
        """Close the stores and stop the local models and the rows' servers."""
        parts = (self._stores, self.chats, self.usage_queue, self.rate_limiter, self.local, self.managed_servers)
        await asyncio.wait([asyncio.create_task(part.aclose()) for part in parts])


def find_secrets(settings: Settings, providers: Iterable[Provider]) -> Iterator[str | None]:
    """Yield every value of the settings and the providers that must stay out of logs and errors."""
    variables = list(settings.variables.items())
    for provider in providers:
        if provider.command:
            variables += provider.command.own_variables.items()
            yield from provider.command.find_secrets()
        if provider.row.key_pool:
            # A key is secret even if no endpoint has it, as when the provider lacks an address.
            yield from map(settings.variables.get, provider.row.key_variables)
        for endpoint in provider.endpoints.values():
            yield endpoint.api_key
            address = urlsplit(endpoint.base_url)
            if address.username and not address.password:
                # A login without a password may be a token, or an ordinary word that other texts must keep.
                yield address.username if looks_like_token(address.username) else f"://{address.username}@"
    for name, value in variables:
        if name.endswith(_SECRET_VARIABLE_SUFFIXES):
            yield value
    for url in (settings.database_url, settings.redis_url):
        if url:
            password = urlsplit(url).password or ""
            yield password
            yield unquote(password)
