"""This module holds the entrance to the pipeline, through which every request to every model goes."""

import asyncio
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.keyring import Keyring
from gateway.pipeline.gate import refusal_for
from gateway.pipeline.recording.replayer import Replay
from gateway.providers.gate import GateClosed, Refused
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target

MAX_QUOTED_NAME_CHARACTERS = 200


@dataclass(frozen=True)
class Router:
    """This class sends requests into the pipeline, and says beforehand which models a caller may use."""

    names: ModelResolver
    listing: ModelCatalog
    keyring: Keyring
    top_layer: Adapter
    replay: Replay | None
    """This is set when the gateway answers from recordings, and then no provider is ever asked."""

    def send(self, request: Request) -> Events:
        return self.top_layer.send(request)

    async def look_up(self, name: str) -> None:
        """Ask the local servers behind `name` whether they forward it, so that `check_usable` has current facts."""
        if self.replay:
            return
        targets = self.names.resolve(name)
        await asyncio.gather(*(target.provider.look_up(target.model) for target in targets))

    def check_usable(self, name: str, caller: str = "") -> None:
        """Raise `GatewayError` if the name is unknown, or if the gate or the caller's key refuses all its targets.

        A provider that is only down, or not set up, passes this check.
        """
        if self.replay:
            return
        targets = self.names.resolve(name)
        if not targets:
            raise self.listing.unknown_model_error(name[:MAX_QUOTED_NAME_CHARACTERS])
        key = self.keyring.key_for(caller)
        refusals = []
        for target in targets:
            refusal = self._find_refusal(key, name, target)
            if refusal is None:
                return
            refusals.append(refusal)
        raise refusals[0]

    async def usable_models(self, caller: str) -> list[str]:
        """Return the names of the aliases and models that are available, and that the caller's key allows."""
        key = self.keyring.key_for(caller)
        if self.replay:
            recorded = await self.replay.list_models()
            return [name for name in recorded if key is None or key.allows(name)]
        available = await self.listing.list_all()
        return [name for name in available if self._allows_any_target(key, name)]

    def usable_targets(self, name: str, caller: str) -> list[Target]:
        """Return the name's targets that are set up, and that both the gate and the caller's key allow."""
        key = self.keyring.key_for(caller)
        available = [target for target in self.names.resolve(name) if self.listing.why_unavailable(target) is None]
        return [target for target in available if refusal_for(key, name, target) is None]

    def _find_refusal(self, key: Key | None, name: str, target: Target) -> Refused | None:
        """Return the gate's refusal of the target, or else the key's, or None if both allow it."""
        error = self.listing.why_unavailable(target)
        if isinstance(error, GateClosed):
            return error
        return refusal_for(key, name, target)

    def _allows_any_target(self, key: Key | None, name: str) -> bool:
        return any(refusal_for(key, name, target) is None for target in self.names.resolve(name))
