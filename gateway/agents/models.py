"""The agent's way to its model: the same router as any client's, so nothing goes around the gate."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.events import Event, TextDelta
from adapters.kinds import Request
from adapters.local.library import LocalModels
from adapters.profile import Profile
from adapters.reply import Reply
from adapters.request import ChatRequest
from agent.settings import EMBEDDING_MODEL, AgentSettings
from gateway.jobs.thread import run_on_loop
from gateway.pipeline.gate import refusal_for
from gateway.pipeline.recording.exchange import AgentEnvironment
from gateway.pipeline.recording.replayer import Replay
from gateway.pipeline.router import Router
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target


@dataclass(frozen=True)
class ModelAvailability:
    """What a model can take, and whether it can be asked."""

    names: ModelResolver
    listing: ModelCatalog

    def profile(self, model: str) -> Profile:
        targets = [target for target in self.names.resolve(model) if not self.listing.why_unavailable(target)]
        return targets[0].provider.profile(targets[0].model) if targets else Profile()

    def obstacle(self, model: str) -> str | None:
        reason = f"There is no model '{model}'."
        for target in self.names.resolve(model):
            backend_reason = self.listing.why_backend_unavailable(target)
            if error := self.listing.why_unavailable(target):
                reason = error.message
            elif backend_reason:
                reason = backend_reason
            else:
                return None
        return reason

    def describe_environment(self, settings: AgentSettings, model: str) -> AgentEnvironment:
        helpers = filter(None, [EMBEDDING_MODEL, settings.speech_model, settings.image_model])
        return AgentEnvironment(self.profile(model), [name for name in helpers if not self.obstacle(name)])


@dataclass(frozen=True)
class GatewayModels:
    current_router: Callable[[], Router]
    library: LocalModels
    loop: asyncio.AbstractEventLoop
    """The one that the router lives on."""

    @property
    def router(self) -> Router:
        """Return the router of the present settings. Do not keep it, since it may be replaced."""
        return self.current_router()

    def profile(self, model: str) -> Profile:
        return self._abilities.profile(model)

    def obstacle(self, model: str) -> str | None:
        return self._abilities.obstacle(model)

    @property
    def _abilities(self) -> ModelAvailability | Replay:
        return self.router.replay or ModelAvailability(self.router.names, self.router.listing)

    async def check_usable(self, model: str, caller: str) -> None:
        """Raise `GatewayError` for a wrong name, a shut gate, or a key that does not allow the model."""
        await run_on_loop(self.loop, self._check_usable(model, caller))

    async def first_target(self, model: str, caller: str) -> Target | None:
        """Return the first of the model's targets that both the gate and the caller's key allow."""
        return await run_on_loop(self.loop, self._first_target(model, caller))

    async def ask(self, request: Request) -> list[Event]:
        return await run_on_loop(self.loop, self._events(request, lambda text: None))

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        return Reply.of(await run_on_loop(self.loop, self._events(request, on_text)))

    async def _check_usable(self, model: str, caller: str) -> None:
        await self.router.look_up(model)
        self.router.check_usable(model, caller)

    async def _first_target(self, model: str, caller: str) -> Target | None:
        key = self.router.keyring.key_for(caller)
        for target in self.router.names.resolve(model):
            if not self.router.listing.why_unavailable(target) and not refusal_for(key, model, target):
                return target
        return None

    async def _events(self, request: Request, on_text: Callable[[str], None]) -> list[Event]:
        received, request = [], replace(request, options=replace(request.options, by_agent=True))
        async with aclosing(self.router.send(request)) as events:
            async for event in events:
                received.append(event)
                if isinstance(event, TextDelta) and request.options.stream:
                    on_text(event.text)
        return received
