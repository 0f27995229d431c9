"""This module defines the record of one request to a model, which each layer of the pipeline adds to."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

from adapters.events import Start, Usage
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.config.logs import LogContext
from gateway.providers.names import Target
from gateway.providers.prices import calculate_cost


@dataclass(frozen=True)
class Charge:
    """A charge is one call to a model that is not free. A request can make several such calls, or none."""

    key: Key | None
    target: Target
    usage: Usage | None
    is_billed: bool
    """This is false if the provider never took the call. The charge then only releases its hold."""
    hold: str | None
    """This is the id of the hold that reserved part of the key's budget for the call."""
    user: str = ""

    @cached_property
    def cost(self) -> float | None:
        """Return the cost in dollars, or None if it is unknown. This blocks while the price tables first load."""
        return calculate_cost(self.target, self.usage) if self.usage else None


class Attempt(NamedTuple):
    """An attempt is one try at answering a request, with one member of an alias and one of its endpoints or keys."""

    target: str
    endpoint: str
    """This names the endpoint or the key's variable, if the provider has several. It never holds a key."""
    code: str
    """This is "success" or an error's code."""
    reason: str
    """This says why the attempt failed, in words that hold no key and no part of the prompt."""
    seconds: float


@dataclass(slots=True)
class RequestRecord:
    """A record collects what happens to one request. It travels with the request, as `CallOptions.ticket`."""

    origin: LogContext
    kind: str
    model: str
    """This is the model as the client named it, which may be an alias."""
    began: float
    """The request arrived at this Unix time."""
    key: Key | None = None
    user: str = ""
    """This is the end user that the request names, as the client wrote it."""
    target: Target | None = None
    """This is the last model that the gate let the request through to."""
    endpoint: str = ""
    """If the target has a pool of keys, this names the one that served the conversation last, and is tried first."""
    has_spare_target: bool = False
    """This is true while a pool has another member ready, so that a rate limit is not worth waiting for."""
    start: Start | None = None
    """This is the reply's first event, which says which model answered and whether the cache did."""
    usage: Usage | None = None
    is_usage_estimated: bool = False
    """This is true if the reply ended before its provider had given every count of tokens."""
    finish: str | None = None
    """This is the reason that the model gave for ending its reply."""
    is_shortened: bool = False
    """This is true if the key's budget cut the reply off, or let the model think less than the client asked."""
    code: str = "cancelled"
    """This becomes "success" or an error's code, unless the client leaves first."""
    error: str = ""
    """This says why the request failed, in words that hold no key and no part of the prompt."""
    is_over_limit: bool = False
    """This is true if the request was refused for its key's budget or limits."""
    seconds: float = 0
    first_token_seconds: float | None = None
    queue_seconds: float = 0
    sent_to: tuple[str, ...] = ()
    """This names the remote providers that received the request."""
    hidden: Mapping[str, int] | None = None
    """This counts, by kind, the distinct values that were kept from a remote target."""
    attempts: list[Attempt] = field(default_factory=list)
    charges: list[Charge] = field(default_factory=list)
    texts: tuple[Request, list[str]] | None = None
    """If prompts are logged, this holds the request and the pieces of the reply's text."""


def get_record(request: Request) -> RequestRecord | None:
    """Return the request's record, or None if the request did not enter through the layer that accounts for it."""
    record: RequestRecord | None = request.options.ticket
    return record
