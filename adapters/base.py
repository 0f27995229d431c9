"""The seam that every adapter and every wrapper shares."""

from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from adapters.events import Event
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import ChatRequest

Events: TypeAlias = AsyncGenerator[Event, None]


class Adapter(Protocol):
    def send(self, request: Request) -> Events:
        """Yield the reply, or raise `GatewayError`. Closing or cancelling the generator ends the work."""


class Backend(Protocol):
    """Speaks one protocol to one endpoint, at the bottom of the stack.

    A backend may also have the methods of `kinds.METHODS`, and `context_sizes`, which gives each model's context in
    tokens. The backend of the embedded models has three more, each of which takes a model's name and waits for
    nothing: `identity`, `model_kind` and `why_unavailable`.
    """

    def chat(self, request: ChatRequest) -> Events:
        """As `Adapter.send`."""

    async def list_models(self) -> list[str]:
        """The provider's own names for its models."""

    async def aclose(self) -> None: ...


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """Where a backend sends its requests."""

    prefix: str
    base_url: str = ""
    api_key: str | None = field(default=None, repr=False)
    api_version: str | None = None
    remote: bool = False
    connect_timeout: float = 10
    ca_bundle: str | None = None
    profile: Callable[[str], Profile] = lambda model: Profile()
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The environment over the env file. Read this, not `os.environ`."""

    def key_headers(self) -> dict[str, str]:
        return {"authorization": f"Bearer {self.api_key}"} if self.api_key else {}
