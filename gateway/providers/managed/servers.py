"""This module keeps the rows' servers for the life of the process, so that a reload restarts only those it changes."""

import asyncio
from collections.abc import Collection
from typing import TYPE_CHECKING

from gateway.providers.managed.launch import Launch
from gateway.providers.provider import Provider

if TYPE_CHECKING:
    from gateway.providers.managed.server import ManagedServer


class ManagedServers:
    """This class holds the latest server of each prefix."""

    def __init__(self) -> None:
        self.latest: dict[str, ManagedServer] = {}

    def find(self, launch: Launch) -> "ManagedServer | None":
        """Return the latest server if it was started in this way, whether or not it still runs."""
        server = self.latest.get(launch.prefix)
        return server if server and server.launch == launch else None

    def keep_only(self, providers: Collection[Provider]) -> None:
        """Stop, after its work, each server that none of these providers would start. The last one's row counts."""
        wanted = {Launch.of(provider): provider for provider in providers if provider.command}
        for prefix, server in list(self.latest.items()):
            if server.launch in wanted:
                server.follow(wanted[server.launch])
            elif server.has_ended:
                del self.latest[prefix]
            else:
                server.stop_after_work()

    async def aclose(self) -> None:
        """Stop every server now."""
        await asyncio.gather(*(server.aclose() for server in self.latest.values()))
