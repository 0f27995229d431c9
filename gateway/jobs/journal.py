"""One job's view of the engine, while it runs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import TYPE_CHECKING, Any, TypeVar

import msgspec
from dbos import DBOS
from dbos import error as dbos_errors

from adapters import jsontext
from adapters.request import Json
from gateway.jobs import store
from gateway.jobs.records import ENDED, JobEvent, JobRecord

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
        self.is_lost = False
        """Whether another node has taken the job over."""
        self.after_step: Callable[[], Awaitable[None]] | None = None
        """Is awaited before a step counts as done."""
        self._jobs = jobs
        self._is_stopped = record.status in ENDED
        self._under_way: set[asyncio.Task[Any]] = set()
        self._events, self._waits = count(), count(1)

    async def step(self, name: str, work: Callable[[], Awaitable[T]], kind: type[T], *, timed: bool = True) -> T:
        async def whole() -> T:
            result = await work()
            if self.after_step:
                await self.after_step()
            return result

        async def checkpointed() -> str:
            if adopted := self.job.adopted_steps.get(str(DBOS.step_id)):
                if adopted["name"] != name:
                    raise RuntimeError(f"The job has reached the step {name}, where it had taken {adopted['name']}.")
                return adopted["output"]
            began, task = time.monotonic(), asyncio.create_task(whole())
            self._under_way.add(task)
            if self._is_stopped:
                task.cancel()
            await asyncio.wait([task])
            self._under_way.discard(task)
            if self._jobs.is_closing:  # What a step does while the server goes down is not its result.
                await asyncio.Future()
            return "" if task.cancelled() else jsontext.to_text([time.monotonic() - began, task.result()])

        try:
            stored = await DBOS.run_step_async({"name": name}, checkpointed)
        except dbos_errors.DBOSWorkflowConflictIDError:
            self.is_lost = True
            raise
        if not stored or self._is_stopped:
            raise Stopped
        seconds, result = jsontext.decode(stored)
        self.seconds += seconds * timed
        return msgspec.convert(result, kind)

    async def is_claimed(self, key: str) -> bool:
        return bool(await self._jobs.database.run(lambda db: store.keyed(db, self.job.id, key)))

    async def claim(self, key: str, data: Json) -> None:
        if not await self._jobs.append(self.job.id, key, "started", data, by=self.job.executor):
            raise asyncio.CancelledError

    async def record(self, kind: str, data: Any, **state: Any) -> None:
        notes, self.notes = self.notes, {}
        await self._jobs.append(
            self.job.id, f"event-{next(self._events)}", kind, data, notes | state, by=self.job.executor
        )

    async def show_progress(self, **state: Any) -> None:
        """Change the job, with an event that is not kept."""
        await self._jobs.database.run(lambda db: store.change(db, self.job.id, state, self.job.executor))
        self.announce("progress", state)

    def note(self, **state: Any) -> None:
        self.notes |= state

    def announce(self, kind: str, data: Json) -> None:
        self._jobs.tell(self.job.id, JobEvent(0, kind, jsontext.to_text(data)))

    async def wait(self, status: str, **state: Any) -> Json | None:
        number, job_id, by = next(self._waits), self.job.id, self.job.executor

        async def answer() -> Json:
            await self._jobs.set_status(job_id, f"wait-{number}", status, self.notes | state | {"wait": number}, by)
            with suppress(TimeoutError):
                async with asyncio.timeout(_WAIT_SECONDS):
                    while not await self.is_claimed(f"answer-{number}"):
                        await self.answered.wait()
                        self.answered.clear()
            await self._jobs.resume(job_id, number, {}, by)  # Does nothing if the user has answered.
            found = await self._jobs.database.run(lambda db: store.keyed(db, job_id, f"answer-{number}"))
            return dict(found["given"]) if found else {}

        return await self.step("wait", answer, dict, timed=False) or None

    async def lose(self) -> None:
        self.is_lost = True
        await self.stop()

    async def stop(self) -> None:
        """End the steps that are under way, and with them their processes."""
        self._is_stopped = True
        for task in self._under_way:
            task.cancel()
        if self._under_way:
            await asyncio.wait(self._under_way, timeout=10)
