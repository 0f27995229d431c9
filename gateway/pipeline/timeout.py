"""This layer limits how long a request waits for a provider."""

from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.transport.deadline import Deadline
from gateway.providers.row import ProviderRow


@dataclass(frozen=True)
class Timeout:
    """This layer applies `first_token_timeout` to a stream's first event, and `idle_timeout` to each later one.

    A reply that does not stream must be complete within `first_token_timeout`. It is passed on only once it is
    complete, so that any failure of it can be retried.
    """

    inner: Adapter
    row: ProviderRow

    async def send(self, request: Request) -> Events:
        deadline = Deadline(self.row.first_token_timeout)
        setting = "first_token_timeout"
        events = self.inner.send(request)
        try:
            if not request.options.stream:
                with deadline:
                    reply = [event async for event in events]
                for event in reply:
                    yield event
                return
            with deadline:
                next_event = await anext(events, None)
            deadline.seconds = self.row.idle_timeout
            setting = "idle_timeout"
            while next_event is not None:
                yield next_event
                with deadline:
                    next_event = await anext(events, None)
        except TimeoutError:
            raise self._timeout_error(deadline.seconds, setting) from None
        finally:
            await events.aclose()

    def _timeout_error(self, seconds: float, setting: str) -> GatewayError:
        """Return an error that names the variable, or else the row's setting, that would allow a longer wait."""
        limit = self.row.timeout_env or f"`{setting}` in its row"
        return GatewayError(ErrorCode.TIMEOUT, f"No answer came for {seconds:g} s. Try again, or raise {limit}.")
