"""The agent's way to its model: the same router as any client's, so nothing goes around the gate."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from adapters.events import Event, TextDelta
from adapters.kinds import Request
from adapters.local.library import Library
from adapters.profile import Profile
from adapters.reply import Reply
from adapters.request import ChatRequest
from gateway.jobs.thread import on_loop
from gateway.routing.router import Router


@dataclass(frozen=True)
class GatewayModels:
    router: Router
    library: Library
    loop: asyncio.AbstractEventLoop
    """The one that the router lives on."""

    def profile(self, model: str) -> Profile:
        targets = [target for target in self.router.names.resolve(model) if not self.router.listing.obstacle(target)]
        return targets[0].provider.profile(targets[0].model) if targets else Profile()

    def obstacle(self, model: str) -> str | None:
        reason = f"There is no model '{model}'."
        for target in self.router.names.resolve(model):
            local = self.library.known(target.model) if target.provider.prefix == "local" else None
            if error := self.router.listing.obstacle(target):
                reason = error.message
            elif local and not local.installed:
                reason = local.status().detail
            else:
                return None
        return reason

    async def ask(self, request: Request) -> list[Event]:
        return await on_loop(self.loop, self._events(request, lambda text: None))

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        return Reply.of(await on_loop(self.loop, self._events(request, on_text)))

    async def _events(self, request: Request, on_text: Callable[[str], None]) -> list[Event]:
        received = []
        async with aclosing(self.router.send(request)) as events:
            async for event in events:
                received.append(event)
                if isinstance(event, TextDelta) and request.options.stream:
                    on_text(event.text)
        return received
