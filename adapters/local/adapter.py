"""This module is the backend of the `local:` prefix."""

import asyncio
from collections.abc import Sequence
from contextlib import aclosing, suppress
from functools import partial
from importlib.util import find_spec

from adapters import jsontext
from adapters.base import Endpoint, Events
from adapters.bridge.translate import to_chat, to_complete
from adapters.errors import ErrorCode, GatewayError, invalid_input, missing_extra
from adapters.events import Finish, Start, Vectors
from adapters.kinds import (
    SPEECH_MEDIA_TYPES,
    CompletionRequest,
    EmbeddingRequest,
    RerankRequest,
    SpeechRequest,
    TranscriptionRequest,
)
from adapters.local.catalog import DEFAULT_MODEL, NAMES_MODEL
from adapters.local.grammars import refuse_costly_grammars
from adapters.local.library import LocalModels, require_runtime
from adapters.local.model import LocalModel, ModelStatus
from adapters.local.names import scan, select_texts
from adapters.local.progress import announce
from adapters.missing_packages import why_no_wheel
from adapters.request import ChatRequest
from adapters.translate.fit import METADATA_FIELDS, dropped_fields
from adapters.translate.keep_alive import read_keep_alive
from bridges.protocol import Embed, Rerank, Speak, Transcribe

_EXAMPLE_MODELS = {
    "chat": DEFAULT_MODEL,
    "embedding": "minilm",
    "speech": "whisper-tiny",
    "rerank": "minilm-rerank",
    "text-to-speech": "piper-ljspeech",
    "names": NAMES_MODEL,
}
MAX_SPOKEN_CHARACTERS = 4096
"""This is OpenAI's limit too, so its clients already split longer texts."""


class LocalAdapter:
    """This adapter passes each request to the worker process of the local model that it names."""

    def __init__(self, endpoint: Endpoint) -> None:
        self.library = LocalModels(endpoint.variables)
        self._profile = endpoint.profile
        self._may_pull = True

    def prepare(self, pull: bool) -> None:
        """Pull and load the default model in the background. Without `pull`, nothing is downloaded unasked."""
        self._may_pull = pull
        if not pull:
            return
        model = self.library.default
        model.prepare()
        if model is not self.library.known(DEFAULT_MODEL):
            announce(f"The default is still {model.name}. `hobgate models pull {DEFAULT_MODEL}` gets a better one.")

    def status(self) -> ModelStatus:
        """Return the state of the default model."""
        return self.library.default.status()

    def identity(self, name: str) -> str:
        """Return what `name` stands for now, so that the cache can tell one revision from another."""
        model = self.library.known(name)
        return model.identity if model else name

    def identify(self, name: str) -> str:
        """Return the same as `identity`. The first release gave the method this name."""
        return self.identity(name)

    def model_kind(self, name: str) -> str | None:
        """Return the model's `CatalogEntry.kind`, or None for a model that is not known."""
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
        model.set_idle_limit(read_keep_alive(request.native))
        profile = self._profile(request.model)
        chat = to_chat(request, profile)
        if any(turn.images for turn in chat.messages) and not find_spec("PIL"):
            raise missing_extra("Reading images", "media")
        await refuse_costly_grammars(chat)
        missing_fields = [] if profile.efforts else ["reasoning_effort"]
        start = Start(model=model.name, dropped=dropped_fields(request, lacks=missing_fields))
        yield start
        progress = request.options.progress
        on_sent = partial(progress.accept, start) if progress else None
        async with aclosing(model.ask(chat, on_sent)) as events:
            async for event in events:
                yield event

    async def complete(self, request: CompletionRequest) -> Events:
        model = await self._find(request.model, "chat")
        model.set_idle_limit(read_keep_alive(request.native))
        line = to_complete(request)
        start = Start(model=model.name, dropped=[name for name in request.extra if name not in METADATA_FIELDS])
        yield start
        progress = request.options.progress
        async with aclosing(model.ask(line, partial(progress.accept, start) if progress else None)) as events:
            async for event in events:
                yield event

    async def embed(self, request: EmbeddingRequest) -> Events:
        model = await self._find(request.model, "embedding")
        model.set_idle_limit(read_keep_alive(request.native))
        yield Start(model=model.name)
        async with aclosing(model.ask(Embed(id=0, texts=request.texts, truncate=request.truncate))) as events:
            async for event in events:
                if isinstance(event, Vectors):
                    size = len(event.rows[0])
                    if request.dimensions not in (None, size):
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

    async def rerank(self, request: RerankRequest) -> Events:
        model = await self._find(request.model, "rerank")
        line = Rerank(0, request.query, request.texts, request.max_tokens_per_doc)
        yield Start(model=model.name, dropped=[name for name in request.extra if name not in METADATA_FIELDS])
        async with aclosing(model.ask(line)) as events:
            async for event in events:
                yield event
        yield Finish("stop")

    async def speak(self, request: SpeechRequest) -> Events:
        model = await self._find(request.model, "text-to-speech")
        _require_speech_extra()
        if len(request.text) > MAX_SPOKEN_CHARACTERS:
            limit = f"{model.name} takes {MAX_SPOKEN_CHARACTERS}"
            raise invalid_input(f"`input` has {len(request.text)} characters, and {limit}. Split it.", "input")
        if request.format not in SPEECH_MEDIA_TYPES:
            raise invalid_input(f"{model.name} gives only {', '.join(SPEECH_MEDIA_TYPES)}.", "response_format")
        dropped = [name for name in request.extra if name not in METADATA_FIELDS]
        if request.voice:
            dropped.insert(0, "voice")  # The model is a single voice.
        yield Start(model=model.name, dropped=dropped)
        async with aclosing(model.ask(Speak(0, request.text, request.format, request.speed or 1))) as events:
            async for event in events:
                yield event
        yield Finish("stop")

    async def find_names(self, texts: Sequence[str]) -> list[list[tuple[int, int]]]:
        """Return for each text the start and end of each person's name, in order, or raise `GatewayError`.

        The first call downloads the model, unless downloads are turned off.
        """
        names: list[list[tuple[int, int]]] = [[] for _ in texts]
        selected = await asyncio.to_thread(select_texts, texts)
        if selected:
            model = await self._find(NAMES_MODEL, "names")
            if self._may_pull and not model.installed:
                model.prepare()
            for index, start, end in await scan(model, selected):
                names[index].append((start, end))
        return names

    async def list_models(self) -> list[str]:
        """Return `default` and the names of the models that clients can call, installed or being pulled."""
        models = await self.library.every_model()
        callable_models = {name: model for name, model in models.items() if model.kind != "names"}
        return ["default", *(name for name, model in callable_models.items() if model.installed or model.pulling)]

    async def context_sizes(self) -> dict[str, int]:
        """Return the context size in tokens of each installed model that states one."""
        models = await self.library.every_model()
        default_model = self.library.known("default")
        if default_model:
            models["default"] = default_model
        return await asyncio.to_thread(_read_context_sizes, models)

    async def aclose(self) -> None:
        await self.library.aclose()

    async def _find(self, name: str, kind: str) -> LocalModel:
        """Return the named model, or raise `GatewayError` if it is unknown or of another kind."""
        require_runtime()
        model = await self.library.find(name)
        if model.kind != kind:
            example = _EXAMPLE_MODELS[kind]
            raise invalid_input(f"{model.name} is no {kind} model. Use one such as local:{example}.", "model")
        return model


def _require_speech_extra() -> None:
    """Raise `GatewayError` unless a worker could import what a voice needs. The server itself imports none of it."""
    missing_modules = [name for name in ("piper", "av") if not find_spec(name)]
    reason = why_no_wheel(missing_modules)
    if reason:
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, reason)
    if missing_modules:
        raise missing_extra("Text to speech, which uses piper-tts and espeak-ng under the GPL,", "speech")


def _read_context_sizes(models: dict[str, LocalModel]) -> dict[str, int]:
    """Read each model's context size from its folder, and leave out the models whose size cannot be read."""
    sizes = {}
    for name, model in models.items():
        with suppress(OSError, ValueError, KeyError, TypeError):
            config = jsontext.decode((model.folder / "genai_config.json").read_bytes())
            size = int(config["model"]["context_length"])
            if size:
                sizes[name] = size
    return sizes
