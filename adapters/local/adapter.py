"""The backend of the `local:` prefix."""

import asyncio
from contextlib import aclosing, suppress
from importlib.util import find_spec

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.bridge.translate import to_chat
from adapters.errors import invalid_input, missing_extra
from adapters.events import Finish, Start, Vectors
from adapters.kinds import EmbeddingRequest, TranscriptionRequest
from adapters.local.catalog import DEFAULT_MODEL
from adapters.local.grammars import refuse_costly_grammars
from adapters.local.library import LocalModels, require_runtime
from adapters.local.model import LocalModel, ModelStatus
from adapters.request import ChatRequest
from adapters.translate.fit import dropped_fields
from bridges.protocol import Embed, Transcribe

_EXAMPLES = {"chat": DEFAULT_MODEL, "embedding": "minilm", "speech": "whisper-tiny"}


class LocalAdapter:
    def __init__(self, endpoint: Endpoint) -> None:
        self.library = LocalModels(endpoint.variables)
        self._profile = endpoint.profile

    def prepare(self, pull: bool) -> None:
        """Pull and load the default model in the background. Without `pull`, nothing starts until needed."""
        if pull:
            self.library.default.prepare()

    def status(self) -> ModelStatus:
        """The state of the default model."""
        return self.library.default.status()

    def identity(self, name: str) -> str:
        """What `name` stands for now, so that the cache tells one revision from another."""
        model = self.library.known(name)
        return model.identity if model else name

    def identify(self, name: str) -> str:
        """Return the same as `identity`. The first release gave the method this name."""
        return self.identity(name)

    def model_kind(self, name: str) -> str | None:
        """Return `chat`, `embedding` or `speech`, or None for a model that is not known."""
        model = self.library.known(name)
        return model.kind if model else None

    def why_unavailable(self, name: str) -> str | None:
        """Return what to do about a known model that is not installed, or None for any other."""
        model = self.library.known(name)
        if model and not model.installed:
            return model.status().detail
        return None

    async def chat(self, request: ChatRequest) -> Events:
        model = await self._find(request.model, "chat")
        chat = to_chat(request, self._profile(request.model).tool_format)
        await refuse_costly_grammars(chat)
        yield Start(model=model.name, dropped=dropped_fields(request, lacks=["reasoning_effort"]))
        async with aclosing(model.ask(chat)) as events:
            async for event in events:
                yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        model = await self._find(request.model, "embedding")
        yield Start(model=model.name)
        async with aclosing(model.ask(Embed(id=0, texts=request.texts))) as events:
            async for event in events:
                if isinstance(event, Vectors) and request.dimensions not in (None, size := len(event.rows[0])):
                    raise invalid_input(f"{model.name} gives {size} dimensions, and no other number.", "dimensions")
                yield event
        yield Finish("stop")

    async def transcribe(self, request: TranscriptionRequest) -> Events:
        model = await self._find(request.model, "speech")
        if not find_spec("av"):
            raise missing_extra("Reading audio", "media")
        if "word" in request.extra.get("timestamp_granularities[]", ()):
            raise invalid_input(f"{model.name} times segments, and no single words.", "timestamp_granularities")
        yield Start(model=model.name, dropped=[name for name in request.extra if name != "timestamp_granularities[]"])
        async with aclosing(model.ask(Transcribe(0, request.audio.data, request.language, request.prompt))) as events:
            async for event in events:
                yield event
        yield Finish("stop")

    async def list_models(self) -> list[str]:
        models = await self.library.every_model()
        return ["default", *(name for name, model in models.items() if model.installed or model.pulling)]

    async def context_sizes(self) -> dict[str, int]:
        def read(model: LocalModel) -> int:
            with suppress(OSError, ValueError, KeyError, TypeError):
                return int(
                    jsontext.decode((model.folder / "genai_config.json").read_bytes())["model"]["context_length"]
                )
            return 0

        models = await self.library.every_model()
        return await asyncio.to_thread(lambda: {name: size for name, one in models.items() if (size := read(one))})

    async def aclose(self) -> None:
        await self.library.aclose()

    async def _find(self, name: str, kind: str) -> LocalModel:
        require_runtime()
        model = await self.library.find(name)
        if model.kind != kind:
            raise invalid_input(f"{model.name} is no {kind} model. Use one such as local:{_EXAMPLES[kind]}.", "model")
        return model
