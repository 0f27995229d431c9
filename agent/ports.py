"""The protocols here say what the agent needs from the program that hosts it."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, TypeVar

from adapters.events import Event
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.reply import Reply
from adapters.request import ChatRequest, Json

T = TypeVar("T")


class Models(Protocol):
    """This protocol gives a run and its tools access to the gateway's models."""

    def profile(self, model: str) -> Profile:
        """Return the model's capabilities and limits."""

    def obstacle(self, model: str) -> str | None:
        """Return why the model is unavailable, as far as can be told without a request, or None if it is available."""

    async def ask(self, request: Request) -> list[Event]:
        """Send a request of any kind, and return all the events of its reply. Raise `GatewayError` if it fails."""

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        """Send a chat request, pass its text to `on_text` as it arrives, and return the whole reply.

        Raise `GatewayError` if the request fails.
        """


class Journal(Protocol):
    """This protocol makes a run durable.

    After a crash the run's code starts again from the top, and must make the same calls in the same order.
    """

    seconds: float
    """The time that the run's steps have taken, without the waits for the user."""

    async def step(self, name: str, work: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        """Run `work` and store its result, of the type `kind`. If the step finished before, return the stored result.

        Anything that can differ between a run and its replay belongs in a step.
        """

    async def claim(self, key: str, data: Json) -> None:
        """Record that something with side effects is about to begin. Call this inside a step."""

    async def is_claimed(self, key: str) -> bool:
        """Return whether `claim` has been called with this key, perhaps before a crash."""

    def note(self, **state: Any) -> None:
        """Set fields of the job, which are stored with its next event."""

    async def record(self, kind: str, data: Any, **state: Any) -> None:
        """Store an event, and set fields of the job. Call this outside a step."""

    def announce(self, kind: str, data: Json) -> None:
        """Send an event to the clients that are listening now, without storing it."""

    async def wait(self, status: Literal["waiting_approval", "needs_input"], **state: Any) -> Json | None:
        """Pause the job with this status, and return the user's answer, or None if none came in time."""
