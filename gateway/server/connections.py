"""This module closes the connections of clients that stall, which uvicorn would keep for ever."""

import asyncio
import logging
from collections.abc import Iterable
from time import monotonic
from typing import Literal, TypeAlias

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gateway.api.body import MAX_UPLOAD_SECONDS

log = logging.getLogger(__name__)

MAX_HEAD_BYTES = 1024 * 1024
MAX_HEAD_SECONDS = 30
MAX_BODY_SECONDS = MAX_UPLOAD_SECONDS + 2
"""A route that reads its body gives up just before this, so that its client is told why."""
MAX_UNREAD_SECONDS = 120
MAX_STALLED_BYTES = 256 * 1024 * 1024
"""This bounds the sum of the unread replies and unfinished requests of all connections that have stalled."""
MIN_STALL_SECONDS = 2
_CHECK_SECONDS = 1

_Awaited: TypeAlias = Literal["head", "body"]


class ClientConnection(HttpToolsProtocol):
    """This is uvicorn's HTTP connection, with a record of its client's progress.

    A timer for each request would slow the chat path, so `close_stalled` looks at every connection once a second.
    """

    _head_bytes = 0
    _request_bytes = 0
    """This counts the bytes of the body that is still arriving."""
    _wait: tuple[_Awaited, object] | None = None
    _waiting_since = 0.0
    _unsent_bytes = 0
    _written_at = 0.0
    _received_bytes = 0
    _received_at = 0.0

    def data_received(self, data: bytes) -> None:
        HttpToolsProtocol.data_received(self, data)
        # uvicorn makes a new scope when a request begins, and a new cycle once its head is complete.
        cycle = self.cycle
        if cycle is None or cycle.scope is not self.scope:
            self._head_bytes += len(data)
            if self._head_bytes > MAX_HEAD_BYTES and not self.transport.is_closing():
                self.send_400_response(f"The request's headers are over {MAX_HEAD_BYTES >> 20} MB.")
        else:
            self._head_bytes = 0
            if cycle.more_body and not cycle.response_complete:
                self._request_bytes += len(data)
            else:
                self._request_bytes = 0

    def resume_writing(self) -> None:
        self._written_at = monotonic()
        super().resume_writing()

    def note_progress(self, now: float) -> None:
        """Note whether the client has read or sent anything since the last check."""
        unsent = self.transport.get_write_buffer_size()
        if not self._unsent_bytes or unsent < self._unsent_bytes:
            self._written_at = now
        self._unsent_bytes = unsent

        awaited = self._find_awaited_part()
        received = self._head_bytes + self._request_bytes if awaited else 0
        if received != self._received_bytes:
            self._received_bytes = received
            self._received_at = now

        # The request tells one wait from the next, on a connection that carries many.
        wait = (awaited, self.cycle) if awaited else None
        if wait != self._wait:
            self._wait = wait
            self._waiting_since = now

    def describe_timeout(self, now: float) -> str | None:
        """Return what the client has failed to do in time, or None if it is within every limit."""
        if now - self._written_at > MAX_UNREAD_SECONDS:
            return f"read nothing for {MAX_UNREAD_SECONDS} s"
        if self._wait:
            awaited = self._wait[0]
            limit = MAX_HEAD_SECONDS if awaited == "head" else MAX_BODY_SECONDS
            if now - self._waiting_since > limit:
                return f"did not send the {awaited} of a request within {limit} s"
        return None

    def count_stalled_bytes(self, now: float) -> int:
        """Return the memory that is held for this client while it neither reads nor sends."""
        held = 0
        if now - self._written_at >= MIN_STALL_SECONDS:
            held += self._unsent_bytes
        if now - self._received_at >= MIN_STALL_SECONDS:
            held += self._received_bytes
        return held

    def drop(self, reason: str) -> None:
        log.info("A connection was closed, because its client %s", reason)
        self.transport.abort()  # `close` would first wait for the client to read what is left.

    def _find_awaited_part(self) -> _Awaited | None:
        """Return the part of a request that the server waits for. Between requests, uvicorn's own timer applies."""
        cycle = self.cycle
        if cycle is None:
            return "head"
        if cycle.more_body and cycle.scope is self.scope and not self.flow.read_paused:
            return "body"
        if cycle.response_complete and not self.timeout_keep_alive_task and not self._unsent_bytes:
            return "head"
        return None


async def close_stalled(connections: Iterable[object]) -> None:
    """Watch a server's live set of connections until cancelled."""
    while True:
        await asyncio.sleep(_CHECK_SECONDS)
        _drop_stalled([connection for connection in connections if isinstance(connection, ClientConnection)])


def _drop_stalled(connections: list[ClientConnection]) -> None:
    """Drop each connection that is past a time limit, and then the largest stalled ones until the rest fit."""
    now = monotonic()
    stalled: dict[ClientConnection, int] = {}
    for connection in connections:
        connection.note_progress(now)
        reason = connection.describe_timeout(now)
        if reason:
            connection.drop(reason)
            continue
        held = connection.count_stalled_bytes(now)
        if held:
            stalled[connection] = held
    total = sum(stalled.values())
    for connection in sorted(stalled, key=stalled.__getitem__, reverse=True):
        if total <= MAX_STALLED_BYTES:
            break
        connection.drop(f"stalled while such clients held over {MAX_STALLED_BYTES >> 20} MB")
        total -= stalled[connection]
