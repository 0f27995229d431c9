"""This module creates the expiring stores, on this machine's disk or in Valkey."""

import asyncio
from importlib.util import find_spec
from typing import TYPE_CHECKING

from adapters.errors import missing_extra
from gateway.config.settings import Settings
from gateway.storage.kv.disk import DiskStore
from gateway.storage.kv.expiring import ExpiringStore, StoreSpec

if TYPE_CHECKING:
    from gateway.storage.kv.valkey import Valkey


class ExpiringStores:
    """This class creates each store where the settings say, and closes them all at the end."""

    def __init__(self, settings: Settings) -> None:
        self.valkey: Valkey | None = None
        self._home = settings.home
        self._stores: list[ExpiringStore] = []
        if settings.redis_url:
            if not find_spec("redis"):
                raise missing_extra("The client for HOBGATE_REDIS_URL", "cluster")
            from gateway.storage.kv import valkey

            self.valkey = valkey.Valkey(settings.redis_url)

    def make(self, spec: StoreSpec) -> ExpiringStore:
        """Create a store in Valkey if `HOBGATE_REDIS_URL` is set, or else on disk."""
        store: ExpiringStore
        if self.valkey:
            from gateway.storage.kv.valkey import ValkeyStore

            store = ValkeyStore(spec, self.valkey)
        else:
            store = DiskStore(spec, self._home)
        self._stores.append(store)
        return store

    async def aclose(self) -> None:
        await asyncio.gather(*(store.aclose() for store in self._stores))
        if self.valkey:
            await self.valkey.aclose()
