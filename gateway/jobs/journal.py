"""A journal makes one running job durable: it stores the job's steps and events, and waits for the user."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from itertools import count
from typing import Any, Protocol, TypeVar

import msgspec
from dbos import DBOS
from dbos import error as dbos_errors

from adapters import jsontext
from adapters.request import Json
from gateway.jobs.records import ENDED, NOT_STORED, JobEvent, JobRecord

T = TypeVar("T")
MAX_ANSWER_WAIT_SECONDS = 7 * 86400
MAX_STEP_CANCEL_SECONDS = 10
_CANCELLED_STEP = ""
"""This is the stored output of a step that was cancelled."""


class JobCancelled(Exception):
    """`Journal.step` raises this when the job has been cancelled, or taken over by another node."""


class JobLog(Protocol):
    """This is what a journal needs from the engine. `Jobs` implements it, and documents each method."""

    is_closing: bool

    async def append_event(
        self, job_id: str, key: str, kind: str, data: Any, state: Json | None = None, *, executor: str
    ) -> bool: ...

    async def read_event(self, job_id: str, key: str) -> Any: ...

    async def set_status(self, job_id: str, key: str, status: str, state: Json, executor: str) -> None: ...

    async def update_state(self, job_id: str, state: Json, executor: str) -> None: ...

    async def deliver_answer(self, job_id: str, wait_number: int, answer: Json, executor: str) -> bool: ...

    def publish(self, job_id: str, event: JobEvent) -> None: ...


class Journal:
    """This class implements `agent.ports.Journal` for one attempt at one job.

    DBOS stores each step's result, and Hobgate's own tables store what a client sees. After a crash the job's code
    runs again from the top. Its events and waits then get the same keys as before, so none is stored twice.
    """

    def __init__(self, job_log: JobLog, job: JobRecord) -> None:
        self.job = job
        self.seconds = 0.0
        """This is the time that the job's steps have taken, without the waits for the user."""
        self.answered = asyncio.Event()
        """The engine sets this event when the user's answer may have been stored."""
        self.notes: Json = {}
        """These changes to the job's state are stored with its next event."""
        self.is_lost = False
        """This is true once another node has taken the job over."""
        self.is_finishing = False
        """A job sets this after its last step, before a change that cannot be undone. A cancel then comes too late."""
        self.after_step: Callable[[], Awaitable[None]] | None = None
        """This function is awaited at the end of each step, before the step counts as finished."""
        self._log = job_log
        self._is_stopped = job.status in ENDED
        self._running_steps: set[asyncio.Task[Any]] = set()
        self._event_numbers = count()
        self._wait_numbers = count(1)

    async def step(self, name: str, work: Callable[[], Awaitable[T]], kind: type[T], *, timed: bool = True) -> T:
        """Run `work` and store its result, or return the stored result if the step was finished before.

        `kind` is the result's type. Unless `timed` is false, the step's duration is added to `seconds`.
        """

        async def checkpointed() -> str:
            return await self._run_step(name, work)

        try:
            output = await DBOS.run_step_async({"name": name}, checkpointed)
        except dbos_errors.DBOSWorkflowConflictIDError:
            self.is_lost = True
            raise
        if output == _CANCELLED_STEP or self._is_stopped:
            raise JobCancelled
        seconds, result = jsontext.decode(output)
        if timed:
            self.seconds += seconds
        return msgspec.convert(result, kind)

    async def is_claimed(self, key: str) -> bool:
        """Return whether the job already has an event with this key."""
        return bool(await self._log.read_event(self.job.id, key))

    async def claim(self, key: str, data: Json) -> None:
        """Record that a side effect is about to begin. Cancel the step if this attempt may no longer begin one."""
        is_stored = await self._log.append_event(self.job.id, key, "started", data, executor=self.job.executor)
        if not is_stored:
            raise asyncio.CancelledError

    async def record(self, kind: str, data: Any, **state: Any) -> None:
        """Store an event, and with it these fields of the job's state and the pending notes."""
        changes = self.notes | state
        self.notes = {}
        key = f"event-{next(self._event_numbers)}"
        await self._log.append_event(self.job.id, key, kind, data, changes, executor=self.job.executor)

    async def show_progress(self, **state: Any) -> None:
        """Change fields of the job's state, and report them in a `progress` event that is not stored."""
        await self._log.update_state(self.job.id, state, self.job.executor)
        self.announce("progress", state)

    def note(self, **state: Any) -> None:
        """Set fields of the job's state with its next event."""
        self.notes |= state

    def announce(self, kind: str, data: Json) -> None:
        """Send an event to whoever is listening now, without storing it."""
        self._log.publish(self.job.id, JobEvent(NOT_STORED, kind, jsontext.to_text(data)))

    async def wait(self, status: str, **state: Any) -> Json | None:
        """Put the job in a waiting status, and return the user's answer, or None if none came in time."""
        wait_number = next(self._wait_numbers)

        async def wait_for_answer() -> Json:
            return await self._wait_for_answer(wait_number, status, state)

        answer = await self.step("wait", wait_for_answer, dict, timed=False)
        return answer or None

    async def stop(self) -> None:
        """Cancel the running steps, and with them their processes. Every later step raises `JobCancelled`."""
        self._is_stopped = True
        for task in self._running_steps:
            task.cancel()
        if self._running_steps:
            await asyncio.wait(self._running_steps, timeout=MAX_STEP_CANCEL_SECONDS)

    async def abandon(self) -> None:
        """Stop this attempt, because another one has taken the job over."""
        self.is_lost = True
        await self.stop()

    async def _run_step(self, name: str, work: Callable[[], Awaitable[Any]]) -> str:
        """Return the step's output as DBOS stores it, which is the JSON of its duration and its result."""
        adopted_step = self.job.adopted_steps.get(str(DBOS.step_id))
        if adopted_step:
            if adopted_step["name"] != name:
                raise RuntimeError(f"The job has reached the step {name}, where it had taken {adopted_step['name']}.")
            return adopted_step["output"]

        async def work_and_finish() -> Any:
            result = await work()
            if self.after_step:
                await self.after_step()
            return result

        # The work is a task of its own, so that `stop` can cancel it without cancelling DBOS's workflow.
        started_at = time.monotonic()
        task = asyncio.create_task(work_and_finish())
        self._running_steps.add(task)
        if self._is_stopped:
            task.cancel()
        await asyncio.wait([task])
        self._running_steps.discard(task)
        if self._log.is_closing:
            await hang_until_exit()
        if task.cancelled():
            return _CANCELLED_STEP
        return jsontext.to_text([time.monotonic() - started_at, task.result()])

    async def _wait_for_answer(self, wait_number: int, status: str, state: Json) -> Json:
        """Store the waiting status, and return the answer, which is empty if the wait ran out."""
        job = self.job
        answer_key = f"answer-{wait_number}"
        changes = self.notes | state | {"wait": wait_number}
        await self._log.set_status(job.id, f"wait-{wait_number}", status, changes, job.executor)
        with suppress(TimeoutError):
            async with asyncio.timeout(MAX_ANSWER_WAIT_SECONDS):
                while not await self._log.read_event(job.id, answer_key):
                    await self.answered.wait()
                    self.answered.clear()
        # An empty answer ends a wait that ran out. It is ignored if the user has answered.
        await self._log.deliver_answer(job.id, wait_number, {}, job.executor)
        event = await self._log.read_event(job.id, answer_key)
        return dict(event["given"]) if event else {}


async def hang_until_exit() -> None:
    """Never return, so that what a job produces during a shutdown is not stored as its result.

    DBOS then sees an unfinished workflow, which runs again at the next start or on another node.
    """
    await asyncio.Future()
