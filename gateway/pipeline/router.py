"""The one way to every model."""

import asyncio
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.kinds import Request
from gateway.accounts.keys.keyring import Keyring
from gateway.pipeline.gate import refusal_for
from gateway.pipeline.recording.replayer import Replay
from gateway.providers.gate import GateClosed
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver


@dataclass(frozen=True)
class Router:
    names: ModelResolver
    listing: ModelCatalog
    keyring: Keyring
    entry: Adapter
    replay: Replay | None

    def send(self, request: Request) -> Events:
        return self.entry.send(request)

    async def look_up(self, name: str) -> None:
        """Ask the local servers behind `name` what they pass on, so that `check_usable` judges by the present."""
        if not self.replay:
            await asyncio.gather(*(target.provider.look_up(target.model) for target in self.names.resolve(name)))

    def check_usable(self, name: str, caller: str = "") -> None:
        """Raises for what the caller must mend: a wrong name, a shut gate, or a key that does not allow it."""
        if self.replay:
            return
        if not (targets := self.names.resolve(name)):
            raise self.listing.unknown_model(name[:200])
        key = self.keyring.key_for(caller)
        refusals = [
            obstacle
            if isinstance(obstacle := self.listing.obstacle(target), GateClosed)
            else refusal_for(key, name, target)
            for target in targets
        ]
        if all(refusals) and refusals[0]:
            raise refusals[0]

    async def usable_models(self, caller: str) -> list[str]:
        """Those that the caller can use."""
        key = self.keyring.key_for(caller)
        if self.replay:
            return [name for name in await self.replay.models() if not key or key.allows(name)]
        names = await self.listing.everything()
        return [name for name in names if not all(refusal_for(key, name, one) for one in self.names.resolve(name))]
