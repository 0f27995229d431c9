"""This module loads and unloads models, which Ollama's clients ask for with an empty request."""

from msgspec.structs import replace

from adapters.base import Events
from adapters.events import Extra, Finish, Start
from adapters.kinds import EmbeddingRequest
from adapters.local.library import LocalModels, require_runtime
from adapters.ollama.native import PROTOCOL
from adapters.reply import collect
from adapters.request import ChatRequest
from adapters.translate.keep_alive import read_keep_alive
from gateway.api.routes.ollama.names import check_listed, find_targets, is_ollama
from gateway.service.models import Models


async def load_or_unload(request: ChatRequest | EmbeddingRequest, models: Models, library: LocalModels) -> Events:
    """Answer a request that has nothing for its model to read. A `keep_alive` of 0 unloads, and any other loads.

    Only a local model and one of Ollama's can be loaded. For any other it is enough that it can be used.
    """
    seconds = read_keep_alive(request.native)
    targets = await find_targets(request.model, models, request.options.caller)
    served_by = request.model
    if targets:
        target = targets[0]
        served_by = str(target)
        if target.provider.is_embedded:
            require_runtime()
            model = await library.find(target.model)
            if seconds == 0:
                await model.unload()
            else:
                await model.load()
                model.set_idle_limit(seconds)
        elif all(map(is_ollama, targets)):
            options = replace(request.options, read_cache=False, write_cache=False)
            await collect(models.router.send(replace(request, options=options)))
        else:
            await check_listed(request.model, target, models)
    yield Start(target=served_by)
    yield Extra(PROTOCOL, "reply", {"done_reason": "unload" if seconds == 0 else "load"})
    yield Finish("stop")
