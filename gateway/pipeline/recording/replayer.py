"""This layer answers from recordings, in the place of every provider."""

import asyncio
from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from adapters.base import Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import CallOptions, ChatRequest, Json, UserMessage
from gateway.accounts.usage.record import get_record
from gateway.config.settings import Settings
from gateway.pipeline.gate import model_not_allowed_error
from gateway.pipeline.recording.exchange import Exchange, read_exchange
from gateway.pipeline.recording.index import RecordingIndex
from gateway.pipeline.recording.miss import explain_miss
from gateway.pipeline.recording.normalizer import RequestNormalizer, apply_masks


class Replay:
    """This layer plays the recordings in `folder`. Identical requests get their recordings in the recorded order."""

    def __init__(self, folder: Path, settings: Settings, redact: Callable[[str], str]) -> None:
        self._index = RecordingIndex(folder, settings.server.mask)
        self._normalizer = RequestNormalizer.from_settings(settings, redact)
        self._play_counts = Counter[Path]()
        """This table counts how often each request was answered, under the first of its files."""

    async def send(self, request: Request) -> Events:
        files = await asyncio.to_thread(self._find_files, request)
        # After the last repeat the replay begins again, so that one server can take a test suite twice.
        play_count = self._play_counts[files[0]]
        self._play_counts[files[0]] += 1
        exchange = await asyncio.to_thread(_read_playable_exchange, files[play_count % len(files)])
        record = get_record(request)
        key = record.key if record else None
        for event in exchange.reply:
            if isinstance(event, Start):
                if key and not key.allows(request.model, event.target):
                    raise model_not_allowed_error(key)
                event = replace(event, cache="replay")
            yield event
        if exchange.error:
            raise exchange.error.to_error()

    async def refresh(self) -> None:
        """Read the recordings that are new or have changed."""
        await asyncio.to_thread(self._index.refresh)

    async def list_models(self) -> list[str]:
        """Return the names of the models that the recorded requests asked for."""
        await self.refresh()
        return sorted({str(request.get("model")) for request in self._index.requests.values()})

    def profile(self, model: str) -> Profile:
        """Return the profile that the model had when the agent's calls were recorded."""
        environment = self._index.agent_environments.get(model)
        return environment.profile if environment else Profile()

    def obstacle(self, model: str) -> str | None:
        """Return why the agent cannot use the model, or None if it could when its calls were recorded."""
        for recorded_model, environment in self._index.agent_environments.items():
            if model == recorded_model or model in environment.usable_models:
                return None
        return f"The recordings were made without the model '{model}'."

    async def is_unchecked_run(self, model: str, task: str) -> bool:
        """Return whether the agent's run of this task was recorded by a version that did not check answers."""
        return await asyncio.to_thread(self._is_unchecked_run, model, task)

    def _is_unchecked_run(self, model: str, task: str) -> bool:
        """A folder can hold the runs of several versions, and then the task's newest decides. This method blocks."""
        self._index.refresh()
        recordings = self._index.list_agent_requests(model)
        question = ChatRequest(model=model, messages=[UserMessage(content=task)], options=CallOptions(by_agent=True))
        asked = _list_user_texts(apply_masks(self._normalizer.normalize(question), self._index.masks))
        environments = [environment for request, environment in recordings if asked <= _list_user_texts(request)]
        if not environments:
            environments = [environment for _, environment in recordings]
        return bool(environments) and not any(environment.checks_answer for environment in environments)

    def _find_files(self, request: Request) -> list[Path]:
        """Return the request's recordings, or raise an error that explains the miss. This method blocks."""
        by_agent = request.options.by_agent
        masked_request, files = self._index.find(self._normalizer.normalize(request), by_agent=by_agent)
        if not files:
            raise explain_miss(masked_request, self._index, by_agent=by_agent)
        return files


def _list_user_texts(request: Json) -> set[str]:
    """Return the texts of the user's messages in a normalized request."""
    texts = set()
    for message in request.get("messages", ()):
        if message.get("type") != "UserMessage":
            continue
        content = message.get("content")
        if isinstance(content, list):
            texts |= {str(part["text"]) for part in content if "text" in part}
        else:
            texts.add(str(content))
    return texts


def _read_playable_exchange(file: Path) -> Exchange:
    """Read a recording, and raise `GatewayError` unless its reply begins with `Start` or it holds only an error."""
    try:
        exchange = read_exchange(file)
        is_playable = isinstance(exchange.reply[0], Start) if exchange.reply else exchange.error is not None
        if not is_playable:
            raise ValueError("its reply does not begin with Start")
    except ValueError as error:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"The recording {file.name} cannot be played: {error}.") from None
    return exchange
