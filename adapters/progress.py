"""This module carries news of a call that has no output yet, past the layers that hold its events back.

A backend says that its provider has accepted the request. If the client has waited long, the HTTP layer then sends the
reply's headers. Those name the target and its rate limits, so from then on no other attempt may take its place.
"""

from collections.abc import Callable
from time import monotonic

from msgspec.structs import replace

from adapters.events import CacheStatus, Start


class Progress:
    """This class holds the state of a request's current attempt. It travels as `CallOptions.progress`."""

    __slots__ = ("_is_committed", "_shared_call", "_start", "amend_start", "complete_start", "heard_at")

    def __init__(self) -> None:
        self.heard_at = 0.0
        """The provider last sent any bytes at this time of the monotonic clock."""
        self.complete_start: Callable[[Start], Start] | None = None
        """The gateway sets this function, which adds to a backend's `Start` what only the gateway knows."""
        self.amend_start: Callable[[Start], Start] | None = None
        """A layer above the cache sets this function, which adds what only that layer knows."""
        self._start: Start | None = None
        self._shared_call: tuple[Progress, CacheStatus] | None = None
        self._is_committed = False

    @property
    def is_accepted(self) -> bool:
        """Return whether a provider has accepted the current attempt."""
        if self._shared_call:
            return self._shared_call[0].is_accepted
        return self._start is not None

    def accept(self, start: Start) -> None:
        """Note that the provider has accepted the request. `start` holds what is known of the reply so far."""
        self._start = start
        self.heard_at = monotonic()

    def follow(self, shared_call: "Progress", cache: CacheStatus) -> None:
        """Note that the reply will come from a call that identical requests share."""
        self._shared_call = (shared_call, cache)

    def commit(self) -> Start | None:
        """Make the current attempt the last one, and return its `Start`. Return None if it is not accepted yet."""
        start = None
        if self._shared_call:
            shared_call, cache = self._shared_call
            start = shared_call.commit()
            if start:
                start = replace(start, cache=cache)
        elif self._start and self.complete_start:
            start = self.complete_start(self._start)
        self._is_committed = start is not None
        return self.amend_start(start) if start and self.amend_start else start

    def abandon_attempt(self) -> bool:
        """Forget an attempt that has failed, and return whether another may take its place."""
        if self._is_committed:
            return False
        self._start = None
        self._shared_call = None
        return True
