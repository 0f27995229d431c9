"""This module defines what a chat dialect gives the HTTP layer, and what it gets from that layer."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from msgspec import Struct

from adapters.errors import GatewayError
from adapters.events import Event
from adapters.kinds import TextRequest
from adapters.request import CallOptions, Json
from gateway.accounts.keys.key import KeyScope
from gateway.storage.kv.expiring import ExpiringStore


class ClientRequest(Struct):
    """This class holds a client's HTTP request, as a dialect's reader gets it."""

    body: Any
    """The body is decoded JSON. The reader may take it apart."""
    options: CallOptions
    """The options hold the caller, and what the headers said about the cache."""
    get_header: Callable[[bytes], str | None]
    """This function returns the value of a header, given its name in lower case."""
    path_params: Mapping[str, str]
    """This mapping holds the text that stood in each `{placeholder}` of the dialect's path."""
    query_string: bytes
    response_store: ExpiringStore
    """A dialect that sets `stores_responses` keeps its conversations in this store."""


class Writer(Protocol):
    """A writer turns the events of one reply into a dialect's bytes, either all at once or as a stream."""

    def write_unstreamed(self, events: list[Event]) -> Json:
        """Return the JSON body of a reply that is not streamed, given all of its events."""

    def write(self, event: Event) -> bytes:
        """Return the bytes to stream for one event. They may be empty."""

    def keep_alive(self) -> bytes:
        """Return bytes that show a silent stream to be alive, and that add nothing to the reply.

        They are asked for at any point after `write` has had the `Start` event, and before `end` or `fail`.
        """

    def end(self) -> bytes:
        """Return the bytes that end a successful stream."""

    def fail(self, error: GatewayError) -> bytes:
        """Return the bytes that end a failed stream, in a form that makes the dialect's SDKs raise an error."""


Reader: TypeAlias = Callable[[ClientRequest], Awaitable[tuple[TextRequest, Writer]]]
"""A reader translates a client's request, and returns it with the writer of its reply."""


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """This class holds everything that the HTTP layer knows about one client protocol."""

    paths: tuple[str, ...]
    """Clients POST chat requests to these paths. Starlette's placeholders work in them, and `{model}` is the model."""
    scope: KeyScope
    """A key needs this scope for the dialect's paths."""
    key_headers: tuple[bytes, ...]
    """A client may send its key in any of these headers, which are named in lower case."""
    content_type: bytes
    """A streamed reply has this content type. Any other reply is JSON."""
    read: Reader
    error_body: Callable[[GatewayError], Json]
    path_prefixes: tuple[str, ...] = ()
    """Paths that begin with one of these prefixes get the dialect's scope, key headers and errors too."""
    other_paths: tuple[str, ...] = ()
    """These paths get them too, although they take no chat requests. Placeholders work in them."""
    key_parameter: str | None = None
    """A client may also send its key in this parameter of the query. No log holds a request's query."""
    choose_content_type: Callable[[bytes], bytes] | None = None
    """This function takes a request's query, and returns a stream's content type in place of `content_type`."""
    wants_error_in_stream: Callable[[GatewayError, Callable[[bytes], str | None]], bool] | None = None
    """This function takes an early error and the request's headers. If it returns True, a stream begins and fails."""
    request_id_headers: tuple[bytes, ...] = ()
    """Replies carry the request's id in these headers, as well as in `x-request-id`."""
    stores_responses: bool = False
    """A dialect that sets this flag uses the response store, so only the server's first process serves it."""
