"""Bounds the waits for a provider."""

from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.transport.deadline import Deadline
from gateway.providers.row import ProviderRow


@dataclass(frozen=True)
class Timeout:
    """A reply that does not stream is passed on only once it is whole, so any failure of it can be retried."""

    inner: Adapter
    row: ProviderRow

    async def send(self, request: Request) -> Events:
        deadline, setting = Deadline(self.row.first_token_timeout), "first_token_timeout"
        events, streams = self.inner.send(request), request.options.stream
        try:
            with deadline:
                ready = [await anext(events)] if streams else [event async for event in events]
            for event in ready:
                yield event
            deadline.seconds, setting = self.row.idle_timeout, "idle_timeout"
            while streams:
                with deadline:
                    following = await anext(events, None)
                if following is None:
                    return
                yield following
        except TimeoutError:
            remedy = f"Try again, or raise {self.row.timeout_env or f'`{setting}` in its row'}."
            raise GatewayError(ErrorCode.TIMEOUT, f"No answer came for {deadline.seconds:g} s. {remedy}") from None
        finally:
            await events.aclose()
