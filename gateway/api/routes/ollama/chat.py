"""This module serves `/api/chat` and `/api/generate`."""

from contextlib import aclosing

from msgspec.structs import replace

from adapters.base import Events
from adapters.kinds import TextRequest
from adapters.request import ChatRequest
from gateway.api.routes.chat import ChatRoute
from gateway.api.routes.ollama.loading import load_or_unload
from gateway.api.routes.ollama.names import remove_default_tag


class OllamaChatRoute(ChatRoute):
    """This chat route also reads a model's name as Ollama does, and loads and unloads models."""

    async def _ask_model(self, request: TextRequest) -> Events:
        models = self._service.models
        request = replace(request, model=await remove_default_tag(request.model, models, request.options.caller))
        if not isinstance(request, ChatRequest) or request.messages:
            events = models.router.send(request)
        else:
            events = load_or_unload(request, models, self._service.state.local.library)
        async with aclosing(events):
            async for event in events:
                yield event
