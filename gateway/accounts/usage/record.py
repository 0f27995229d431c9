"""What is known of one request to a model. The layers that it passes each write their part."""

from dataclasses import dataclass, field
from functools import cached_property

from adapters.events import Start, Usage
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.config.logs import LogContext
from gateway.providers.names import Target
from gateway.providers.prices import calculate_cost


@dataclass(frozen=True)
class Charge:
    """One call to a model that is not free. A request can make several, or none."""

    key: Key | None
    target: Target
    usage: Usage | None
    is_billed: bool
    hold: str | None
    """What was set aside for it from the key's budget."""

    @cached_property
    def cost(self) -> float | None:
        """Blocks on first use of the price tables."""
        return calculate_cost(self.target, self.usage) if self.usage else None


@dataclass(slots=True)
class RequestRecord:
    origin: LogContext
    kind: str
    model: str
    """As the client named it."""
    began: float
    key: Key | None = None
    target: Target | None = None
    """The last that the gate let through."""
    start: Start | None = None
    usage: Usage | None = None
    finish: str | None = None
    code: str = "cancelled"
    seconds: float = 0
    first_token_seconds: float | None = None
    queue_seconds: float = 0
    sent_to: tuple[str, ...] = ()
    charges: list[Charge] = field(default_factory=list)
    texts: tuple[Request, list[str]] | None = None
    """The request and the reply, if they are to be logged."""


def get_record(request: Request) -> RequestRecord | None:
    record: RequestRecord | None = request.options.ticket
    return record
