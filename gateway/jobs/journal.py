"""One job's view of the engine, while it runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from dbos import DBOS

from adapters import jsontext
from adapters.request import Json
from gateway.jobs.shapes import ENDED, JobEvent, JobRecord
from gateway.stores import jobs as store

if TYPE_CHECKING:
    from gateway.jobs.engine import Jobs

T = TypeVar("T")
_WAIT_SECONDS = 7 * 86400


class Stopped(Exception):
    """The job was cancelled."""


class Journal:
    """An `agent.ports.Journal`. DBOS keeps each step's result, and our own tables what a client sees."""

    def __init__(self, jobs: "Jobs", record: JobRecord) -> None:
        self.job = record
        self.seconds = 0.0
        self.answered = asyncio.Event()
        self.notes: Json = {}
        self._jobs = jobs
        self._is_stopped = record.status in ENDED
        self._under_way: set[asyncio.Task[Any]] = set()
        self._events, self._waits = count(), count(1)

    async def step(self, name: str, work: Callable[[], Awaitable[T]], kind: type[T], *, timed: bool = True) -> T:
        async def checkpointed() -> str:
            began, task = time.monotonic(), asyncio.ensure_future(work())
            self._under_way.add(task)
            if self._is_stopped:
                task.cancel()
            await asyncio.wait([task])
            self._under_way.discard(task)
            if self._jobs.is_closing:  # What a step does while the server goes down is not its result.
                await asyncio.Future()
            return "" if task.cancelled() else jsontext.to_text([time.monotonic() - began, task.result()])

        stored = await DBOS.run_step_async({"name": name}, checkpointed)
        if not stored or self._is_stopped:
            raise Stopped
        seconds, result = jsontext.decode(stored)
        self.seconds += seconds * timed
        return msgspec.convert(result, kind)

    async def is_claimed(self, key: str) -> bool:
        return bool(await self._jobs.database.run(lambda db: store.keyed(db, self.job.id, key)))

    async def claim(self, key: str, data: Json) -> None:
        if not await self._jobs.append(self.job.id, key, "started", data):
            raise asyncio.CancelledError

    async def record(self, kind: str, data: Any, **state: Any) -> None:
        notes, self.notes = self.notes, {}
        await self._jobs.append(self.job.id, f"event-{next(self._events)}", kind, data, notes | state)

    async def show_progress(self, **state: Any) -> None:
        """Change the job, with an event that is not kept."""
        await self._jobs.database.run(lambda db: store.change(db, self.job.id, state))
        self.announce("progress", state)

    def note(self, **state: Any) -> None:
        self.notes |= state

    def announce(self, kind: str, data: Json) -> None:
        self._jobs.tell(self.job.id, JobEvent(0, kind, jsontext.to_text(data)))

    async def wait(self, status: str, **state: Any) -> Json | None:
        number, job_id = next(self._waits), self.job.id

        async def answer() -> Json:
            self.answered.clear()
            await self._jobs.set_status(job_id, f"wait-{number}", status, self.notes | state | {"wait": number})
            if not await self.is_claimed(f"answer-{number}"):
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.answered.wait(), _WAIT_SECONDS)
            await self._jobs.resume(job_id, number, {})  # Does nothing if the user has answered.
            found = await self._jobs.database.run(lambda db: store.keyed(db, job_id, f"answer-{number}"))
            return dict(found["given"]) if found else {}

        return await self.step("wait", answer, dict, timed=False) or None

    async def stop(self) -> None:
        """End the steps that are under way, and with them their processes."""
        self._is_stopped = True
        for task in self._under_way:
            task.cancel()
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=10)
