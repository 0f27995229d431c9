"""The backend of the `local:` prefix."""

from contextlib import aclosing

from adapters.base import Endpoint, Events
from adapters.bridge.translate import to_chat
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.fit import dropped_fields
from adapters.local.catalog import CATALOG, DEFAULT_MODEL
from adapters.local.model import LocalModel, ModelStatus
from adapters.request import ChatRequest


class LocalAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self._models = {name: LocalModel(name, entry, endpoint.variables) for name, entry in CATALOG.items()}

    def prepare(self, pull: bool) -> None:
        """Pull and load the default model in the background. Without `pull`, nothing starts until needed."""
        if pull:
            self._models[DEFAULT_MODEL].prepare()

    def status(self) -> ModelStatus:
        """The state of the default model."""
        return self._models[DEFAULT_MODEL].status()

    def identify(self, name: str) -> str:
        """What `name` stands for now, so that the cache tells one revision from another."""
        entry = CATALOG.get(DEFAULT_MODEL if name == "default" else name)
        return f"{entry.repository}@{entry.revision}" if entry else name

    async def chat(self, request: ChatRequest) -> Events:
        model = self._find(request.model)
        chat = to_chat(request)
        yield Start(model=model.name, dropped=dropped_fields(request, lacks=["reasoning_effort"]))
        async with aclosing(model.chat(chat)) as events:
            async for event in events:
                yield event

    async def list_models(self) -> list[str]:
        return [
            "default",
            *(name for name, model in self._models.items() if model.installed or model.pulling),
        ]

    async def aclose(self) -> None:
        for model in self._models.values():
            await model.aclose()

    def _find(self, name: str) -> LocalModel:
        if model := self._models.get(DEFAULT_MODEL if name == "default" else name):
            return model
        known = ", ".join(model.name for model in self._models.values())
        message = f"There is no local model '{name[:100]}'. Use one of: local:default, {known}."
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")
