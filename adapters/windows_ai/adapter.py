"""This module is the backend of the `windows-ai:` prefix."""

import asyncio
from contextlib import aclosing
from functools import partial

from adapters.base import Endpoint, Events
from adapters.bridge.supervisor import Supervisor
from adapters.bridge.translate import to_chat
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.profile import Profile
from adapters.request import ChatRequest
from adapters.translate.fit import dropped_fields, unsupported
from adapters.windows_ai.program import NAME, find_program, start_bridge

MODELS = ("phi-silica", "default")
"""Both names mean whichever model Windows has: its API neither takes a name nor gives one."""
MAX_OPEN_REQUESTS = 16
# The bridge has no token counts, so it can hold an answer to `max_tokens` only loosely.
_UNSUPPORTED_FIELDS = ("max_tokens", "seed", "presence_penalty", "frequency_penalty", "reasoning_effort")


class WindowsAIAdapter:
    """This adapter passes plain text chats to the bridge, which it starts on the first request."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._variables = endpoint.variables
        self._bridge = Supervisor(NAME, partial(start_bridge, endpoint.variables))
        self._requests = 0

    async def chat(self, request: ChatRequest) -> Events:
        if request.model not in MODELS:
            message = f"There is no Windows AI model '{request.model[:100]}'. Use {' or '.join(MODELS)}."
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")
        if self._bridge.state != "ready":
            await asyncio.to_thread(find_program, self._variables)
        chat = to_chat(request, Profile(images=False))
        has_calls = any(turn.calls or turn.role == "tool" for turn in chat.messages)
        if chat.tools or has_calls:
            raise unsupported(request, "native `tools`", "tools")
        if chat.schema:
            raise unsupported(request, "native `response_format`", "response_format")
        if request.logprobs:
            raise unsupported(request, "native `logprobs`", "logprobs")
        if self._requests >= MAX_OPEN_REQUESTS:
            message = (
                f"Windows AI answers one request at a time, and already has {MAX_OPEN_REQUESTS}. Try again shortly."
            )
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)
        self._requests += 1
        try:
            start = Start(dropped=dropped_fields(request, lacks=_UNSUPPORTED_FIELDS))
            yield start
            progress = request.options.progress
            on_sent = partial(progress.accept, start) if progress else None
            async with aclosing(self._bridge.ask(chat, on_sent)) as events:
                async for event in events:
                    yield event
        finally:
            self._requests -= 1

    async def list_models(self) -> list[str]:
        """Return the model's name if the bridge is installed. The bridge is not started, as that loads the model."""
        await asyncio.to_thread(find_program, self._variables)
        return [MODELS[0]]

    async def aclose(self) -> None:
        await self._bridge.aclose()
