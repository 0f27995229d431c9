"""This module gives the agent its models, through the same router as any client, so nothing goes around the gate."""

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
from agent.settings import EMBEDDING_MODEL, LOCAL_VISION_MODEL, AgentSettings
from gateway.jobs.thread import run_on_loop
from gateway.pipeline.gate import refusal_for
from gateway.pipeline.recording.exchange import AgentEnvironment
from gateway.pipeline.recording.replayer import Replay
from gateway.pipeline.router import Router
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target


@dataclass(frozen=True)
class ModelAvailability:
    """This class tells what a model can take, and whether it can be used, without calling it."""

    names: ModelResolver
    listing: ModelCatalog

    def profile(self, model: str) -> Profile:
        """Return the profile of the model's first usable target, or the default profile if it has none."""
        for target in self.names.resolve(model):
            if not self.listing.why_unavailable(target):
                return target.provider.profile(target.model)
        return Profile()

    def obstacle(self, model: str) -> str | None:
        """Return None if any of the model's targets can be used, and otherwise why the last one cannot."""
        reason: str | None = f"There is no model '{model}'."
        for target in self.names.resolve(model):
            reason = self._why_unavailable(target)
            if reason is None:
                break
        return reason

    def describe_environment(self, settings: AgentSettings, model: str) -> AgentEnvironment:
        """Return what a recording must store for the agent to choose the same prompts and tools when it is replayed."""
        configured_models = [settings.speech_model, settings.image_model, settings.voice_model]
        tool_models = [EMBEDDING_MODEL, LOCAL_VISION_MODEL, *configured_models]
        usable_tool_models = [name for name in tool_models if name and not self.obstacle(name)]
        return AgentEnvironment(self.profile(model), usable_tool_models, checks_answer=True)

    def _why_unavailable(self, target: Target) -> str | None:
        error = self.listing.why_unavailable(target)
        if error:
            return error.message
        return self.listing.why_backend_unavailable(target)


@dataclass(frozen=True)
class GatewayModels:
    """This class implements `agent.ports.Models`. It is used on the jobs' loop, and sends requests on the server's."""

    current_router: Callable[[], Router]
    library: LocalModels
    loop: asyncio.AbstractEventLoop
    """This is the server's event loop, on which the router lives."""

    @property
    def router(self) -> Router:
        """Return the router of the present settings. Do not keep it, since it may be replaced."""
        return self.current_router()

    def profile(self, model: str) -> Profile:
        """Return what the model can take."""
        return self._get_availability().profile(model)

    def obstacle(self, model: str) -> str | None:
        """Return why the model cannot be used, or None if it can, as far as that is known without calling it."""
        return self._get_availability().obstacle(model)

    async def check_usable(self, model: str, caller: str) -> None:
        """Raise `GatewayError` for a wrong name, a shut gate, or a key that does not allow the model."""
        await run_on_loop(self.loop, self._check_usable(model, caller))

    async def first_target(self, model: str, caller: str) -> Target | None:
        """Return the first of the model's targets that both the gate and the caller's key allow."""
        return await run_on_loop(self.loop, self._find_first_target(model, caller))

    async def replays_unchecked_run(self, model: str, task: str) -> bool:
        """Return whether the task would be answered from recordings of a version that did not check answers."""
        replay = self.router.replay
        return replay is not None and await replay.is_unchecked_run(model, task)

    async def ask(self, request: Request) -> list[Event]:
        """Send a request of any kind, and return all the events of its reply."""
        return await run_on_loop(self.loop, self._collect_events(request, on_text=None))

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        """Send a chat request, and return the whole reply. If it streams, `on_text` gets each piece of its text."""
        events = await run_on_loop(self.loop, self._collect_events(request, on_text))
        return Reply.of(events)

    def _get_availability(self) -> ModelAvailability | Replay:
        """Return what knows about the models: the recordings during a replay, and otherwise the providers."""
        router = self.router
        return router.replay or ModelAvailability(router.names, router.listing)

    async def _check_usable(self, model: str, caller: str) -> None:
        router = self.router
        await router.look_up(model)
        router.check_usable(model, caller)

    async def _find_first_target(self, model: str, caller: str) -> Target | None:
        router = self.router
        key = router.keyring.key_for(caller)
        for target in router.names.resolve(model):
            if not router.listing.why_unavailable(target) and not refusal_for(key, model, target):
                return target
        return None

    async def _collect_events(self, request: Request, on_text: Callable[[str], None] | None) -> list[Event]:
        options = replace(request.options, by_agent=True)
        received = []
        async with aclosing(self.router.send(replace(request, options=options))) as events:
            async for event in events:
                received.append(event)
                if on_text and options.stream and isinstance(event, TextDelta):
                    on_text(event.text)
        return received
