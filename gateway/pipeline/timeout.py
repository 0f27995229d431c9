"""This layer limits how long a request waits for a provider."""

from dataclasses import dataclass
from time import monotonic

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.progress import Progress
from adapters.transport.deadline import Deadline
from gateway.pipeline.relay import with_progress
from gateway.providers.row import ProviderRow


@dataclass(frozen=True)
class Timeout:
    """This layer limits a stream's silence to `first_token_timeout` before its first event, and then to `idle_timeout`.

    Any bytes from the provider end a silence, so `total_timeout` limits the call as a whole.

    A reply that does not stream must be complete within `first_token_timeout`. It is passed on only once it is
    complete, so that any failure of it can be retried.
    """

    inner: Adapter
    row: ProviderRow

    def send(self, request: Request) -> Events:
        if request.options.stream:
            return self._send_streamed(request)
        return self._send_unstreamed(request)

    async def _send_unstreamed(self, request: Request) -> Events:
        seconds = min(self.row.first_token_timeout, self.row.max_call_seconds)
        events = self.inner.send(request)
        try:
            with Deadline(seconds):
                reply = [event async for event in events]
        except TimeoutError:
            if seconds < self.row.first_token_timeout:
                raise self._total_timeout_error() from None
            raise self._silence_error(seconds, "first_token_timeout") from None
        finally:
            await events.aclose()
        for event in reply:
            yield event

    async def _send_streamed(self, request: Request) -> Events:
        progress = request.options.progress
        if progress is None:
            progress = Progress()
            request = with_progress(request, progress)
        deadline = _SilenceDeadline(self.row.first_token_timeout, progress, self.row.max_call_seconds)
        setting = "first_token_timeout"
        events = self.inner.send(request)
        try:
            with deadline:
                async for event in events:
                    deadline.pause()  # The time that the layers above take is no silence of the provider's.
                    yield event
                    deadline.seconds = self.row.idle_timeout
                    setting = "idle_timeout"
                    deadline.restart()
        except TimeoutError:
            if monotonic() >= deadline.latest_end:
                raise self._total_timeout_error() from None
            raise self._silence_error(deadline.seconds, setting) from None
        finally:
            await events.aclose()

    def _silence_error(self, seconds: float, setting: str) -> GatewayError:
        """Return an error that names the variable, or else the row's setting, that would allow a longer wait."""
        limit = self.row.timeout_env or f"`{setting}` in its row"
        return GatewayError(ErrorCode.TIMEOUT, f"No answer came for {seconds:g} s. Try again, or raise {limit}.")

    def _total_timeout_error(self) -> GatewayError:
        cause = f"The reply was not complete after {self.row.max_call_seconds:g} s."
        return GatewayError(ErrorCode.TIMEOUT, f"{cause} Try again, or raise `total_timeout` in its row.")


class _SilenceDeadline(Deadline):
    """This deadline is put off by whatever the provider sends, but never beyond `total_seconds` from its creation."""

    __slots__ = ("_progress",)

    def __init__(self, seconds: float, progress: Progress, total_seconds: float) -> None:
        super().__init__(seconds)
        self.latest_end = monotonic() + total_seconds
        self._progress = progress

    def on_due(self) -> None:
        self.ends_at = min(self._progress.heard_at + self.seconds, self.latest_end)
        if self.ends_at <= monotonic():
            self.expire()
