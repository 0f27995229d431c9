"""This module keeps a bridge running for as long as requests come."""

from collections.abc import Callable
from typing import Literal

from adapters.base import Events
from adapters.bridge.session import Answers, Connect, Session
from adapters.bridge.translate import as_events
from adapters.errors import GatewayError
from bridges.protocol import Question

BridgeState = Literal["stopped", "starting", "ready", "failed"]


class Supervisor:
    """A supervisor starts its bridge on demand, and again on the first request after it has died or hung.

    `name` opens sentences in errors. A bridge that owes an answer and sends no line for `silence_seconds` is
    taken to have hung. The caller bounds the number of requests.
    """

    def __init__(self, name: str, connect: Connect, *, silence_seconds: float = 120) -> None:
        self._name = name
        self._connect = connect
        self._silence_seconds = silence_seconds
        self._session: Session | None = None

    @property
    def state(self) -> BridgeState:
        """Return the bridge's state. It is `failed` if the last start failed, and `stopped` if it died later."""
        if not self._session:
            return "stopped"
        if self._session.failure:
            return "stopped" if self._session.ready else "failed"
        return "ready" if self._session.ready else "starting"

    @property
    def failure(self) -> GatewayError | None:
        return self._session.failure if self._session else None

    def start(self) -> Session:
        """Start the bridge in the background, unless it is running."""
        if not self._session or self._session.failure:
            self._session = Session(self._name, self._connect, self._silence_seconds)
        return self._session

    def ask(self, command: Question, on_sent: Callable[[], None] | None = None) -> Events:
        """Return the events that follow `Start`. Closing the generator cancels the work in the bridge."""
        return as_events(self.answers(command, on_sent))

    def answers(self, command: Question, on_sent: Callable[[], None] | None = None) -> Answers:
        """Return the bridge's own lines. Closing the generator cancels the work in the bridge."""
        return self.start().ask(command, on_sent)

    async def aclose(self) -> None:
        """End the bridge. A later request would start another."""
        session = self._session
        if session:
            self._session = None
            await session.aclose()
