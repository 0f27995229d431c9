"""This module follows a job of any kind, either to wait for it or to stream its events to a client."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import TYPE_CHECKING

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from adapters import jsontext
from adapters.errors import GatewayError
from gateway.api.interruption import Interruptible
from gateway.api.replies import STREAM_HEADERS, send_body_chunk
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.openai_chat.errors import error_body
from gateway.jobs.records import ENDED, NOT_STORED, WAITING, JobEvent

if TYPE_CHECKING:
    from gateway.jobs.engine import Jobs

KEEP_ALIVE_SECONDS = 15
MAX_UNREAD_EVENTS = 1024
EVENTS_PER_PAGE = 200
_KEEP_ALIVE_COMMENT = b":\n\n"


async def follow_job(
    jobs: "Jobs", job_id: str, after: int, until: tuple[str, ...]
) -> AsyncGenerator[JobEvent | None, None]:
    """Yield the job's stored events above the number `after`, then each new one, until its status is in `until`.

    None is yielded when nothing has happened for a while. A reader that falls behind catches up from the database,
    and so loses only events that are not stored.
    """
    loop = asyncio.get_running_loop()
    new_events = asyncio.Queue[JobEvent]()

    def on_event(event: JobEvent) -> None:
        if new_events.qsize() < MAX_UNREAD_EVENTS:
            loop.call_soon_threadsafe(new_events.put_nowait, event)

    last_number = after
    with await jobs.subscribe(job_id, on_event):
        while True:
            # The first half of the loop catches up from the database.
            status = (await jobs.get(job_id)).status
            while page := await jobs.list_events(job_id, last_number, limit=EVENTS_PER_PAGE):
                for event in page:
                    yield event
                    status = _status_after(event, status)
                last_number = page[-1].number

            # The second half passes on new events, and goes back to the database if one may have been missed.
            while status not in until:
                try:
                    event = await asyncio.wait_for(new_events.get(), KEEP_ALIVE_SECONDS)
                except TimeoutError:
                    yield None
                    break
                next_number = last_number + 1
                if event.number > next_number:
                    break
                if event.number in (NOT_STORED, next_number):
                    yield event
                    last_number = max(last_number, event.number)
                    status = _status_after(event, status)
            if status in until:
                return


async def wait_until_ended_or_waiting(jobs: "Jobs", job_id: str) -> None:
    """Wait until the job ends or needs the user."""
    after = await read_last_status_number(jobs, job_id)
    async with aclosing(follow_job(jobs, job_id, after, ENDED + WAITING)) as events:
        async for _ in events:
            pass


async def read_last_status_number(jobs: "Jobs", job_id: str) -> int:
    """Return the number of the job's last `status` event, or 0 if it has none."""
    events = await jobs.list_events(job_id, kind="status")
    return events[-1].number if events else 0


class EventStream(Response):
    """This response sends what `follow_job` yields as server-sent events."""

    def __init__(self, job_id: str, events: AsyncGenerator[JobEvent | None, None]) -> None:
        super().__init__()
        self._job_id = job_id
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*STREAM_HEADERS, (b"x-hobgate-job", self._job_id.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        last_frame = b""
        with suppress(TimeoutError):  # Sending times out when the client has stopped reading.
            try:
                async with Interruptible(receive, scope["app"].state.watchers), aclosing(self._events):
                    async for event in self._events:
                        frame = self._encode(event) if event else _KEEP_ALIVE_COMMENT
                        await send_body_chunk(frame, send, last=False)
            except GatewayError as error:
                last_frame = b"event: error\ndata: %b\n\n" % jsontext.encode(error_body(error))
            await send_body_chunk(last_frame, send, last=True)

    def _encode(self, event: JobEvent) -> bytes:
        """Return the event's frame. Only a stored event has an `id` line, from which a client can reconnect."""
        id_line = b"" if event.number == NOT_STORED else b"id: %d\n" % event.number
        # The event's data is JSON text already, so the two objects are joined without decoding it.
        head = jsontext.encode({"type": event.kind, "id": self._job_id}).removesuffix(b"}")
        tail = escape_line_separators(event.data.removeprefix("{").encode())
        return b"%bevent: %b\ndata: %b,%b\n\n" % (id_line, event.kind.encode(), head, tail)


def _status_after(event: JobEvent, status_before: str) -> str:
    """Return the job's status once this event has happened."""
    if event.kind != "status":
        return status_before
    return str(jsontext.decode(event.data)["status"])
