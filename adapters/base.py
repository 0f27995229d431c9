"""This module defines the interfaces between the gateway and a provider's protocol.

A plugin adds a protocol by naming, in an entry point, a callable that takes an `Endpoint` and returns a `Backend`.
"""

from collections.abc import AsyncGenerator, Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol, TypeAlias

from adapters.events import Event
from adapters.kinds import Request
from adapters.profile import Profile
from adapters.request import ChatRequest

Events: TypeAlias = AsyncGenerator[Event, None]
"""A reply is an async generator of events, in the order that `adapters.events` describes."""


class Adapter(Protocol):
    """An adapter answers any kind of request. Each layer of the gateway's pipeline is one, and wraps another."""

    def send(self, request: Request) -> Events:
        """Yield the events of the reply, or raise `GatewayError`. Closing or cancelling the generator ends the work."""


class Backend(Protocol):
    """A backend speaks one protocol to one endpoint, at the bottom of the pipeline.

    The layers above it take care of retries, timeouts, concurrency limits, caching and accounting. Its methods run on
    the event loop, many at a time, so they must not block.

    A backend may also have these methods:

    - `complete`, `embed`, `transcribe`, `paint`, `rerank` and `speak` serve the other kinds of request, as
      `adapters.kinds.METHODS` describes.
    - `async context_sizes()` returns a dictionary of each model's context size in tokens, by the model's name.

    The backend of the embedded models has three more methods, `identity`, `model_kind` and `why_unavailable`. Each
    takes a model's name and waits for nothing.
    """

    def chat(self, request: ChatRequest) -> Events:
        """Yield the events of the reply, or raise `GatewayError`. Closing or cancelling the generator ends the work.

        The request has already been fitted to the model's profile. The reply is a series of events whether or not
        `request.options.stream` is set. To let a waiting client get keep-alives before the first token, call `accept`
        of `request.options.progress`, if that is set, once the provider has accepted the request.
        """

    async def list_models(self) -> list[str]:
        """Return the provider's own names for its models, with no prefix."""

    async def aclose(self) -> None:
        """Close the backend's connections and release whatever else it holds."""


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    """This class tells a backend where to send its requests, and with which credentials."""

    prefix: str
    """This is the provider's name, which clients write before the colon in `prefix:model`."""
    base_url: str = ""
    """The protocol's paths are added to this URL. It is empty if the provider has no configured address."""
    api_key: str | None = field(default=None, repr=False)
    """This is the provider's key, if it has one. Keep it out of logs and error messages."""
    api_version: str | None = None
    """This is the version of the API, for a provider such as Azure that wants one in each request."""
    remote: bool = False
    """True means that the provider is outside the user's own network. Only a remote provider goes through a proxy."""
    connect_timeout: float = 10
    """A backend waits at most this many seconds for a connection."""
    ca_bundle: str | None = None
    """This is the path of a file of certificate authorities to trust for this provider."""
    profile: Callable[[str], Profile] = lambda model: Profile()
    """This function returns the profile of a model, given the provider's own name for it."""
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """This mapping holds the environment's variables over those of the env file. Read it in place of `os.environ`."""

    def key_headers(self) -> dict[str, str]:
        """Return the header that sends the key as a bearer token, or no headers if there is no key."""
        return {"authorization": f"Bearer {self.api_key}"} if self.api_key else {}
