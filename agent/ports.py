"""What the runtime needs from its host."""

from collections.abc import Awaitable, Callable
from typing import Any, Literal, Protocol, TypeVar

from adapters.events import Event
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.reply import Reply
from adapters.request import ChatRequest, Json

T = TypeVar("T")


class Models(Protocol):
    def profile(self, model: str) -> Profile: ...

    def obstacle(self, model: str) -> str | None:
        """Why it cannot be asked, as far as can be told without asking."""

    async def ask(self, request: Request) -> list[Event]:
        """Raises `GatewayError`."""

    async def complete(self, request: ChatRequest, on_text: Callable[[str], None]) -> Reply:
        """Raises `GatewayError`."""


class Journal(Protocol):
    """Makes a run durable. After a crash its code runs again from the top, and must ask the same things in order."""

    seconds: float
    """The time that its steps have taken, without the waits for the user."""

    async def step(self, name: str, work: Callable[[], Awaitable[T]], kind: type[T]) -> T:
        """Do `work`, unless it was finished before. Anything that can differ from run to run belongs in one."""

    async def claim(self, key: str, data: Json) -> None:
        """Inside a step: put on record that something with side effects is about to begin."""

    async def is_claimed(self, key: str) -> bool: ...

    def note(self, **state: Any) -> None:
        """Set fields of the job with its next event."""

    async def record(self, kind: str, data: Any, **state: Any) -> None:
        """Outside a step: add an event, and set fields of the job."""

    def announce(self, kind: str, data: Json) -> None:
        """Tell whoever is listening now. Nothing is kept."""

    async def wait(self, status: Literal["waiting_approval", "needs_input"], **state: Any) -> Json | None:
        """The user's answer, or None if none came in time."""
