"""This module finds out whether one of Ollama's models can think. Ollama refuses `think` for a model that cannot."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from adapters import delivery
from adapters.errors import GatewayError
from adapters.request import Json

MAX_REMEMBERED_MODELS = 256
MAX_ANSWER_AGE_SECONDS = 60
"""An answer is kept only this long, because a user can give the name to another model at any time."""
MAX_WAIT_SECONDS = 10


class _Answer(NamedTuple):
    can_think: bool
    expires_at: float


class Capabilities:
    """This class asks one server about its models, and remembers the answers."""

    def __init__(self, describe_model: Callable[[str], Awaitable[Json]]) -> None:
        self._describe_model = describe_model
        self._answers: dict[str, _Answer] = {}

    async def can_think(self, model: str) -> bool:
        """Return False only if the server says that the model cannot think."""
        answer = self._answers.get(model)
        if answer and time.monotonic() < answer.expires_at:
            return answer.can_think
        try:
            with delivery.asking_beforehand():
                description = await asyncio.wait_for(self._describe_model(model), MAX_WAIT_SECONDS)
        except (GatewayError, TimeoutError):
            return True  # If the cause lasts, the chat request meets it too, and reports it.
        listed = description.get("capabilities")
        can_think = not isinstance(listed, list) or "thinking" in listed
        if len(self._answers) >= MAX_REMEMBERED_MODELS:
            self._answers.clear()
        self._answers[model] = _Answer(can_think, time.monotonic() + MAX_ANSWER_AGE_SECONDS)
        return can_think
