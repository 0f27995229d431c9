"""This module runs jobs as DBOS workflows. All of its code runs on the jobs' own event loop."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine
from contextlib import AbstractContextManager
from contextvars import Context
from dataclasses import dataclass
from typing import Any, TypeVar

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy import Engine

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.accounts.keys.key import get_owner
from gateway.config.logs import LogContext, log_context
from gateway.config.settings import Settings
from gateway.jobs import store
from gateway.jobs.journal import JobCancelled, Journal, hang_until_exit
from gateway.jobs.listeners import Listener, Listeners
from gateway.jobs.records import ENDED, JobEvent, JobRecord, new_id
from gateway.storage.disk_errors import describe_full_disk
from gateway.storage.sql.database import Database, retry_seconds
from gateway.storage.sql.tables import jobs as jobs_table

log = logging.getLogger(__name__)
T = TypeVar("T")

WORKFLOW_VERSION = "1"
"""DBOS does not recover workflows of another version. To change the order of a job's steps, use `DBOS.patch`."""
MAX_OPEN_JOBS = 256
MAX_DBOS_THREADS = 64
MAX_SUBMIT_SECONDS = 10
MAX_DATABASE_OUTAGE_SECONDS = 86400
"""A running job waits this long for a database that is unreachable or full."""
_NOT_WAITING = {"approval": None, "question": None, "wait": None}
"""This change to a job's state clears the fields that say what it waits for."""


@dataclass(frozen=True)
class JobKind:
    """This class holds the functions that a service registers for one kind of job."""

    run: Callable[[Journal], Awaitable[tuple[str, Json]]]
    """This function runs a job, and returns its final status and the last changes to its state."""
    run_sample: Callable[[JobRecord, int], Coroutine[Any, Any, str]] | None = None
    """This function returns the result of one numbered part of a job, which any node of a cluster may run."""
    on_removed: Callable[[str], None] | None = None
    """This function is called in a thread with the id of each old job that is removed to make room."""


class Jobs(ABC):
    """This class holds what is the same for the jobs of one machine and those of a cluster.

    Services `register` their kinds of job, and then `launch` begins to run them. An executor is the name of the
    process that runs a job. Where a method takes `executor`, it does nothing if the job has passed to another one.
    """

    def __init__(self, database: Database, settings: Settings, executor: str) -> None:
        self.database = database
        self.is_closing = False
        self._workspace = str(settings.workspace.resolve())
        self._executor = executor
        self._kinds: dict[str, JobKind] = {}
        self._heartbeat_callbacks: list[Callable[[], Awaitable[None]]] = []
        self._journals: dict[str, Journal] = {}
        self._listeners = Listeners()

    def register(self, name: str, kind: JobKind) -> None:
        """Add a kind of job. Every kind must be registered before `launch`."""
        self._kinds[name] = kind

    def on_heartbeat(self, callback: Callable[[], Awaitable[None]]) -> None:
        """Have a cluster's node await `callback` every few seconds. Outside a cluster it is never called."""
        self._heartbeat_callbacks.append(callback)

    @abstractmethod
    async def launch(self) -> None:
        """Begin to run jobs, starting with those that were left unfinished."""

    async def adopt_orphans(self) -> None:  # noqa: B027
        """Go on with the unfinished jobs of dead processes. The nodes of a cluster do that without being asked."""

    async def aclose(self) -> None:
        """Stop running jobs. Those that are unfinished go on at the next start."""
        self.is_closing = True
        journals = list(self._journals.values())
        await asyncio.gather(*(journal.stop() for journal in journals))
        DBOS.destroy(destroy_registry=True)

    # These methods start, answer and stop jobs.

    async def start(self, kind: str, request: Json, state: Json, job_id: str | None = None) -> str:
        """Store a new job, submit it to DBOS, and return its id."""
        await self._check_capacity()
        job = JobRecord(
            id=job_id or new_id(kind),
            kind=kind,
            workspace=self._workspace,
            executor=self._executor,
            status="queued",
            request=request,
            state=state,
            owner=get_owner(request.get("caller", "")),
        )
        removed_ids = await self.database.run(lambda db: store.create(db, job))
        on_removed = self._kinds[kind].on_removed
        if on_removed:
            for removed_id in removed_ids:
                await asyncio.to_thread(on_removed, removed_id)
        await self._submit_and_wait(job)
        return job.id

    async def resume(self, job_id: str, request_changes: Json) -> None:
        """Run a cancelled or failed job again from its start, with these changes to its request."""
        await self._check_capacity()
        is_requeued = await self.database.run(lambda db: store.requeue(db, job_id, self._executor, request_changes))
        job = await self.get(job_id)
        if not is_requeued:
            message = f"It is {job.status}. Only one that was cancelled or has failed can resume."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        await self._submit_and_wait(job)

    async def answer(self, job_id: str, expected_status: str, answer: Json, wait_number: int | None = None) -> None:
        """Give the user's answer to a waiting job, or raise `GatewayError` if the job is not waiting for it.

        With `wait_number`, the answer is accepted only for the wait of that number.
        """
        job = await self.get(job_id)
        await self._make_reachable(job)
        is_delivered = False
        if job.status == expected_status and wait_number in (None, job.state["wait"]):
            is_delivered = await self.deliver_answer(job_id, job.state["wait"], answer)
        if not is_delivered:
            message = f"It is {job.status}, and not waiting for that answer."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        journal = self._journals.get(job_id)
        if journal:
            journal.answered.set()

    async def cancel(self, job_id: str) -> None:
        """Stop the job and mark it as cancelled, unless it has already ended or is about to."""
        job = await self.get(job_id)
        if job.status in ENDED:
            return
        await self._make_reachable(job)
        notes: Json = {}
        journal = self._journals.get(job_id)
        if journal:
            if journal.is_finishing:
                return
            await journal.stop()
            notes = journal.notes
        await self.set_status(job_id, "end", "cancelled", notes | _NOT_WAITING)
        # A queued job may have begun to run while its status was being written.
        journal = self._journals.get(job_id)
        if journal:
            await journal.stop()

    # These methods read jobs and their events.

    async def get(self, job_id: str, kind: str | None = None, owner: str | None = None) -> JobRecord:
        """Return the job, or raise `GatewayError`. A job of another `kind` or `owner` counts as missing."""
        for job in await self._find(jobs_table.c.id == job_id):
            if kind in (None, job.kind) and owner in (None, job.owner):
                return job
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"This workspace has no {kind or 'job'} '{job_id[:100]}'.")

    async def exists(self, job_id: str) -> bool:
        return bool(await self._find(jobs_table.c.id == job_id))

    async def list_newest(self, kind: str, owner: str, limit: int, status: str | None = None) -> list[JobRecord]:
        """Return the owner's jobs of one kind, the newest first."""
        conditions = [jobs_table.c.kind == kind, jobs_table.c.owner == owner]
        if status:
            conditions.append(jobs_table.c.status == status)
        return await self._find(*conditions, limit=limit)

    def is_running_here(self, job_id: str) -> bool:
        return job_id in self._journals

    async def first_step_name(self, job: JobRecord) -> str | None:
        """Return the name of the job's first step, or None if that step has not finished."""
        adopted_step = job.adopted_steps.get("1")
        if adopted_step:
            return adopted_step["name"]
        steps = await outside_workflow(DBOS.list_workflow_steps_async(job.workflow_id, load_output=False, limit=1))
        return steps[0]["function_name"] if steps else None

    async def list_events(
        self, job_id: str, after: int = 0, kind: str | None = None, limit: int | None = None
    ) -> list[JobEvent]:
        """Return the job's stored events whose numbers are above `after`, the oldest first."""
        return await self.database.run(lambda db: store.list_events(db, job_id, after, kind, limit))

    async def subscribe(self, job_id: str, listener: Listener) -> AbstractContextManager[None]:
        """Return a context manager within which `listener` is called with each of the job's new events.

        This is a coroutine so that other loops can call it too. Any thread may enter the context manager.
        """
        return self._listeners.subscribe(job_id, listener)

    # These methods are the `JobLog` that a running job's `Journal` writes to.

    async def append_event(
        self,
        job_id: str,
        key: str,
        kind: str,
        data: Any,
        state: Json | None = None,
        status: str | None = None,
        executor: str | None = None,
    ) -> bool:
        """Store and publish an event, and change the job's state and status with it.

        Return False, and do nothing, if the job has ended or already has an event with this key.
        """
        event = await self.database.run(
            lambda db: store.append(db, job_id, key, kind, data, state or {}, status, executor)
        )
        if event is None:
            return False
        self.publish(job_id, event)
        return True

    async def read_event(self, job_id: str, key: str) -> Any:
        """Return the data of the job's event with this key, or None if there is no such event."""
        return await self.database.run(lambda db: store.read_event(db, job_id, key))

    async def set_status(self, job_id: str, key: str, status: str, state: Json, executor: str | None = None) -> None:
        """Change the job's status and state, with a `status` event that reports both."""
        data = {"status": status, **jsontext.without_nulls(state)}
        await self.append_event(job_id, key, "status", data, state, status, executor)

    async def update_state(self, job_id: str, state: Json, executor: str) -> None:
        """Change fields of the job's state, without an event."""
        await self.database.run(lambda db: store.update_state(db, job_id, state, executor))

    async def deliver_answer(self, job_id: str, wait_number: int, answer: Json, executor: str | None = None) -> bool:
        """Store the answer to a wait, and mark the job as running. Return False if the wait was already over."""
        data = {"status": "running", "given": answer}
        key = f"answer-{wait_number}"
        return await self.append_event(job_id, key, "status", data, _NOT_WAITING, "running", executor)

    def publish(self, job_id: str, event: JobEvent) -> None:
        """Pass an event to the job's listeners. Any thread may call this."""
        self._listeners.notify(job_id, event)

    # Each subclass says how its jobs reach DBOS, and come back from it.

    @abstractmethod
    async def _count_open(self) -> int:
        """Return the number of unfinished jobs that count against `MAX_OPEN_JOBS`."""

    @abstractmethod
    async def _submit(self, job: JobRecord) -> None:
        """Hand the job to DBOS, whose workflow will call `_claim_and_run`."""

    @abstractmethod
    async def _claim_and_run(self, job: JobRecord) -> None:
        """Call `_run`, unless the job has ended or belongs to another executor."""

    async def _make_reachable(self, job: JobRecord) -> None:  # noqa: B027
        """Make sure that the process which runs the job will hear of an answer or a cancel, or raise `GatewayError`."""

    def _configure_dbos(self, url: str, engine: Engine) -> None:
        """Set DBOS up on this database, and define the workflow that runs every kind of job."""
        config: Any = {
            "name": "hobgate",
            "system_database_url": url,
            "system_database_engine": engine,
            "application_version": WORKFLOW_VERSION,
            "executor_id": self._executor,
            "serializer": DBOSPortableJSONSerializer(),  # DBOS would use pickle otherwise.
            "log_level": "ERROR",
            "max_executor_threads": MAX_DBOS_THREADS,
            "use_listen_notify": False,
        }
        DBOS(config=config)

        @DBOS.workflow(name="job", max_recovery_attempts=None)
        async def job_workflow(job_id: str) -> None:
            set_job_context(job_id)
            job = await self.get(job_id)
            # A job that was resumed or adopted has a newer workflow, and this one must then do nothing.
            if job.workflow_id == DBOS.workflow_id:
                await self._claim_and_run(job)

        self._job_workflow = job_workflow

    async def _find(self, *conditions: Any, limit: int | None = None) -> list[JobRecord]:
        """Return this workspace's jobs that meet the SQL conditions, the newest first."""
        in_workspace = jobs_table.c.workspace == self._workspace
        return await self.database.run(lambda db: store.find(db, in_workspace, *conditions, limit=limit))

    async def _check_capacity(self) -> None:
        """Raise `GatewayError` if there is no room for another unfinished job."""
        if await self._count_open() >= MAX_OPEN_JOBS:
            message = f"{MAX_OPEN_JOBS} jobs are running or waiting already. Answer or cancel some."
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)

    async def _submit_and_wait(self, job: JobRecord) -> None:
        """Submit a stored job, and wait a short while for DBOS to accept it.

        If DBOS's database is unreachable, the submission keeps trying in the background, and the job begins later.
        """
        submission = outside_workflow(self._submit(job))
        await asyncio.wait([submission], timeout=MAX_SUBMIT_SECONDS)
        if submission.done():
            submission.result()

    async def _run(self, job: JobRecord) -> None:
        """Run the job with the function of its kind, and store how it ended."""
        journal = Journal(self, job)
        self._journals[job.id] = journal
        state: Json
        try:
            await self.set_status(job.id, "begin", "running", {}, job.executor)
            status, state = await self._kinds[job.kind].run(journal)
        except JobCancelled:
            status = "cancelled"
            state = _NOT_WAITING
        except Exception as error:
            status = "failed"
            state = {"error": _report_failure(job.id, error)}
        finally:
            if self._journals.get(job.id) is journal:
                del self._journals[job.id]
        if self.is_closing:
            await hang_until_exit()
        await self.set_status(job.id, "end", status, journal.notes | state, job.executor)


def _report_failure(job_id: str, error: Exception) -> Json:
    """Return the `error` field of a failed job. An unexpected error is logged, and its details are kept private."""
    if isinstance(error, GatewayError):
        return {"code": error.code.value, "message": error.message}
    if isinstance(error, TimeoutError):
        log.error("%s timed out", job_id, exc_info=error)
        message = f"An operation inside Hobgate timed out. The server's log has the details under {job_id}."
        cause = describe_full_disk(error)
        if cause:
            message = f"Hobgate cannot write a file: {cause}."
        return {"code": ErrorCode.TIMEOUT.value, "message": message}
    log.error("%s failed unexpectedly", job_id, exc_info=error)
    message = f"Hobgate failed unexpectedly. The server's log has the details under {job_id}."
    return {"code": "internal_error", "message": message}


def set_job_context(job_id: str) -> None:
    """Make the current task log under the job's id, and wait out an outage of the database."""
    log_context.set(LogContext(job_id))
    retry_seconds.set(MAX_DATABASE_OUTAGE_SECONDS)


def outside_workflow(coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """Start the coroutine in an empty context, so that DBOS does not record it as a step or child of this workflow."""
    return asyncio.create_task(coroutine, context=Context())
