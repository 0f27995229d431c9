"""This module follows the life of one bridge process, and routes its replies to the open requests."""

import asyncio
import itertools
import logging
from collections.abc import AsyncGenerator, Awaitable, Callable
from typing import TypeAlias

from msgspec.structs import replace

from adapters.bridge.link import Link
from adapters.bridge.translate import to_error
from adapters.errors import ErrorCode, GatewayError, invalid_input
from bridges.protocol import (
    Answer,
    Audio,
    Call,
    Cancel,
    Chat,
    Complete,
    Done,
    Error,
    Finish,
    Heard,
    Names,
    Progress,
    Question,
    Ready,
    Reasoning,
    Reply,
    Scores,
    Text,
    Vectors,
    prompt_too_long,
)

log = logging.getLogger(__name__)

Connect: TypeAlias = Callable[[], Awaitable[Link]]
Answers: TypeAlias = AsyncGenerator[Answer, None]
_Inbox: TypeAlias = asyncio.Queue[Answer | GatewayError]
MAX_UNREAD_LINES = 16384


class Session:
    """A session starts its bridge at once. After `failure` is set, the session is of no more use."""

    def __init__(self, name: str, connect: Connect, silence_seconds: float) -> None:
        self.ready: Ready | None = None
        self.failure: GatewayError | None = None
        self._name = name
        self._silence_seconds = silence_seconds
        self._link: Link | None = None
        self._ids = itertools.count(1)
        self._inboxes: dict[int, _Inbox] = {}
        self._ready_or_failed = asyncio.Event()
        self._watchdog: asyncio.TimerHandle | None = None
        self._task = asyncio.create_task(self._run(connect))
        self._reset_watchdog()

    async def wait_until_ready(self) -> None:
        """Wait for the bridge to start, and raise `GatewayError` if it fails. The watchdog bounds the wait."""
        await self._ready_or_failed.wait()
        if self.failure:
            raise _copy_error(self.failure)

    async def ask(self, command: Question, on_sent: Callable[[], None] | None = None) -> Answers:
        """Send a command once the bridge is ready, and yield its answers. Closing the generator cancels it.

        `on_sent` is called when the bridge has been given the command.
        """
        await self.wait_until_ready()
        assert self.ready and self._link
        if isinstance(command, Chat | Complete):
            _reject_oversized(command, self.ready)
        request_id = next(self._ids)
        try:
            self._link.send(replace(command, id=request_id))
        except UnicodeEncodeError:
            raise invalid_input("The request has text that is not valid Unicode.", "messages") from None
        if on_sent:
            on_sent()
        inbox: _Inbox = asyncio.Queue()
        self._inboxes[request_id] = inbox
        if not self._watchdog:
            self._reset_watchdog()
        try:
            while True:
                reply = await inbox.get()
                if isinstance(reply, GatewayError):
                    raise reply
                yield reply
                if isinstance(reply, Done):
                    return
        finally:
            self._cancel(request_id)

    async def aclose(self) -> None:
        if not self.failure:
            self._fail(GatewayError(ErrorCode.NETWORK_ERROR, "The server is shutting down."))
            self._task.cancel()
        await asyncio.wait([self._task])

    async def _run(self, connect: Connect) -> None:
        """Connect to the bridge, and deliver its replies until it fails or the session is closed."""
        try:
            self._link = await connect()
            while True:
                self._deliver(await self._link.receive())
                self._reset_watchdog()
        except GatewayError as error:
            self._report_crash(error)
        finally:
            if self._link:
                await self._link.aclose()

    def _deliver(self, reply: Reply) -> None:
        """Put a reply in its request's inbox. Raise an error that names no request, since it ends the bridge."""
        match reply:
            case Ready():
                self.ready = reply
                self._ready_or_failed.set()
            case Progress():
                pass
            case Error():
                if reply.id is None:
                    raise to_error(reply)
                inbox = self._inboxes.pop(reply.id, None)
                if inbox:
                    inbox.put_nowait(to_error(reply))
            case Done():
                inbox = self._inboxes.pop(reply.id, None)
                if inbox:
                    inbox.put_nowait(reply)
            case Text() | Reasoning() | Call() | Vectors() | Heard() | Scores() | Audio() | Names() | Finish():
                inbox = self._inboxes.get(reply.id)
                if inbox:
                    inbox.put_nowait(reply)
                    if inbox.qsize() >= MAX_UNREAD_LINES:
                        inbox.put_nowait(GatewayError(ErrorCode.TIMEOUT, "The client stopped reading."))
                        self._cancel(reply.id)

    def _cancel(self, request_id: int) -> None:
        """Tell the bridge to drop a request, unless that request has already ended."""
        # The watchdog runs on until the bridge answers, or impatient clients would hide a hang for ever.
        inbox = self._inboxes.pop(request_id, None)
        if inbox and self._link:
            self._link.send(Cancel(request_id))

    def _reset_watchdog(self) -> None:
        """Start the count of silent seconds afresh, if the bridge owes us a line."""
        if self._watchdog:
            self._watchdog.cancel()
            self._watchdog = None
        if not self.failure and (self._inboxes or not self.ready):
            self._watchdog = asyncio.get_running_loop().call_later(self._silence_seconds, self._time_out)

    def _time_out(self) -> None:
        message = f"{self._name} was silent for {self._silence_seconds:g} seconds, and was stopped."
        self._report_crash(GatewayError(ErrorCode.TIMEOUT, message))
        self._task.cancel()

    def _report_crash(self, error: GatewayError) -> None:
        """Log why the bridge was lost, and fail the session."""
        log.warning("%s", error)
        if error.retryable:
            error = GatewayError(error.code, f"{error} The next request starts a new one.")
        self._fail(error)

    def _fail(self, error: GatewayError) -> None:
        """Mark the session as failed, and pass the error to every open request."""
        self.failure = error
        self._ready_or_failed.set()
        while self._inboxes:
            _, inbox = self._inboxes.popitem()
            inbox.put_nowait(_copy_error(error))
        self._reset_watchdog()


def _copy_error(error: GatewayError) -> GatewayError:
    """Return a copy for one request, because an exception gathers a traceback wherever it is raised."""
    return GatewayError(error.code, error.message)


def _reject_oversized(command: Chat | Complete, ready: Ready) -> None:
    """Raise `GatewayError` for a prompt that cannot fit in the context, however it is split into tokens.

    Sending megabytes of prompt would hold up the bridge's other requests.
    """
    if not (ready.context_tokens and ready.longest_token):
        return
    if isinstance(command, Chat):
        characters = sum(len(turn.content) for turn in command.messages)
        min_tokens = len(command.messages) + characters // ready.longest_token
    else:
        characters = len(command.prompt) + len(command.suffix or "")
        min_tokens = characters // ready.longest_token
    if min_tokens > ready.context_tokens:
        size = f"at least {min_tokens} tokens ({characters} characters)"
        raise to_error(prompt_too_long(size, ready.context_tokens).line())
