"""Following a job of any kind, by waiting for it or as server-sent events."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from adapters import jsontext
from adapters.errors import GatewayError
from gateway.api.interruption import Interruptible
from gateway.api.replies import STREAM_HEADERS, send_body_chunk
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.openai_chat.errors import error_body
from gateway.jobs.records import ENDED, WAITING, JobEvent
from gateway.service.background import AgentHost

_QUIET_SECONDS = 15
_MOST_UNREAD = 1024
_PAGE = 200


async def follow(
    host: AgentHost, job_id: str, after: int, until: tuple[str, ...]
) -> AsyncGenerator[JobEvent | None, None]:
    """The kept events after number `after`, then each as it comes, until the job has a status in `until`.

    None marks a quiet spell. A reader that falls behind loses only events that are not kept.
    """
    loop, queue = asyncio.get_running_loop(), asyncio.Queue[JobEvent]()

    def listener(event: JobEvent) -> None:
        if queue.qsize() < _MOST_UNREAD:
            loop.call_soon_threadsafe(queue.put_nowait, event)

    await host.call(lambda runtime: runtime.jobs.listen(job_id, listener, on=True))
    try:
        while True:
            status = (await host.call(lambda runtime: runtime.jobs.get(job_id))).status
            while page := await host.call(lambda runtime, last=after: runtime.jobs.events(job_id, last, limit=_PAGE)):  # type: ignore[misc]
                for event in page:
                    yield event
                    status = _status_in(event) or status
                after = page[-1].number
            while status not in until:
                try:
                    event = await asyncio.wait_for(queue.get(), _QUIET_SECONDS)
                except TimeoutError:
                    yield None
                    break
                if event.number > after + 1:
                    break
                if event.number in (0, after + 1):
                    yield event
                    after, status = max(after, event.number), _status_in(event) or status
            else:
                return
    finally:
        await asyncio.shield(host.call(lambda runtime: runtime.jobs.listen(job_id, listener, on=False)))


async def settled(host: AgentHost, job_id: str) -> None:
    """Wait until the job ends or needs the user."""
    async with aclosing(follow(host, job_id, await last_event(host, job_id), ENDED + WAITING)) as events:
        async for _ in events:
            pass


async def last_event(host: AgentHost, job_id: str) -> int:
    events = await host.call(lambda runtime: runtime.jobs.events(job_id, kind="status"))
    return events[-1].number if events else 0


class EventStream(Response):
    def __init__(self, job_id: str, events: AsyncGenerator[JobEvent | None, None]) -> None:
        super().__init__()
        self._job_id = job_id
        self._events = events

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = [*STREAM_HEADERS, (b"x-hobgate-job", self._job_id.encode())]
        await send({"type": "http.response.start", "status": 200, "headers": headers})
        last = b""
        with suppress(TimeoutError):  # The client has stopped reading.
            try:
                async with Interruptible(receive, scope["app"].state.watchers), aclosing(self._events):
                    async for event in self._events:
                        await send_body_chunk(self._written(event) if event else b":\n\n", send, last=False)
            except GatewayError as error:
                last = b"event: error\ndata: %b\n\n" % jsontext.encode(error_body(error))
            await send_body_chunk(last, send, last=True)

    def _written(self, event: JobEvent) -> bytes:
        number = b"id: %d\n" % event.number if event.number else b""
        head = jsontext.encode({"type": event.kind, "id": self._job_id})[:-1]
        return b"%bevent: %b\ndata: %b,%b\n\n" % (
            number,
            event.kind.encode(),
            head,
            escape_line_separators(event.data[1:].encode()),
        )


def _status_in(event: JobEvent) -> str | None:
    return jsontext.decode(event.data)["status"] if event.kind == "status" else None
