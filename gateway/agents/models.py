"""The agent's way to its model: the same router as any client's, so nothing goes around the gate."""

import asyncio
from collections.abc import Callable
from contextlib import aclosing
from dataclasses import dataclass

from adapters.events import TextDelta
from adapters.profile import Profile
from adapters.reply import Reply
from adapters.request import ChatRequest
from gateway.jobs.thread import on_loop
from gateway.routing.router import Router


@dataclass(frozen=True)
class GatewayModels:
    router: Router
    loop: asyncio.AbstractEventLoop
    """The one that the router lives on."""

    def profile(self, model: str) -> Profile:
        targets = [target for target in self.router.names.resolve(model) if not self.router.listing.obstacle(target)]
        return targets[0].provider.profile(targets[0].model) if targets else Profile()

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        return await on_loop(self.loop, self._complete(request, on_text))

    async def _complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        received = []
        async with aclosing(self.router.send(request)) as events:
            async for event in events:
                received.append(event)
                if isinstance(event, TextDelta) and request.options.stream:
                    on_text(event.text)
        return Reply.of(received)
