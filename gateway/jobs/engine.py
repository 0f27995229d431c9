"""Runs jobs as DBOS workflows. All of it lives on the jobs' own loop."""

import asyncio
import logging
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextvars import Context
from typing import Any, NamedTuple, TypeAlias, TypeVar

from dbos import DBOS, DBOSPortableJSONSerializer
from sqlalchemy import Engine

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.accounts.keys.key import get_owner
from gateway.config.logs import LogContext, log_context
from gateway.config.settings import Settings
from gateway.jobs import store
from gateway.jobs.journal import Journal, Stopped
from gateway.jobs.records import ENDED, JobEvent, JobRecord, new_id
from gateway.storage.causes import describe_full_disk
from gateway.storage.sql.database import Database, retry_seconds
from gateway.storage.sql.tables import jobs as table

log = logging.getLogger(__name__)
T = TypeVar("T")

Worker: TypeAlias = Callable[[Journal], Awaitable[tuple[str, Json]]]
"""Does a job of one kind, and gives its last status and state."""
Listener: TypeAlias = Callable[[JobEvent], None]

VERSION = "1"
"""DBOS strands the runs of any other version. A change in the order of a job's steps needs `DBOS.patch` instead."""
MOST_OPEN = 256
_PATIENCE_SECONDS = 86400
_NOT_WAITING = {"approval": None, "question": None, "wait": None}


class Hooks(NamedTuple):
    workers: Mapping[str, Worker]
    work_on_sample: Callable[[JobRecord, int], Coroutine[Any, Any, str]]
    """Gives the result of the job's sample with that number."""
    on_removed: Callable[[str], None]
    """Is told of each old job that goes, in a thread."""
    on_beat: Callable[[], Awaitable[None]]
    """Is called every few seconds in a cluster."""


class Jobs(ABC):
    """What is the same on one machine and on many. Making one opens the database, so it blocks."""

    def __init__(self, database: Database, settings: Settings, executor: str, hooks: Hooks) -> None:
        self.database = database
        self.is_closing = False
        self._workspace = str(settings.workspace.resolve())
        self._executor = executor
        self._hooks = hooks
        self._journals: dict[str, Journal] = {}
        self._listeners: dict[str, set[Listener]] = {}

    @abstractmethod
    async def launch(self) -> None:
        """Begin to run jobs, with those that were left unfinished."""

    async def adopt_orphans(self) -> None:  # noqa: B027
        """Go on with the unfinished jobs of dead processes. The nodes of a cluster do that without being asked."""

    async def first_step_name(self, job: JobRecord) -> str | None:
        """Return the name of the job's first step, or None if that step has not finished."""
        if adopted := job.adopted_steps.get("1"):
            return adopted["name"]
        steps = await outside_workflow(DBOS.list_workflow_steps_async(job.workflow_id, load_output=False, limit=1))
        return steps[0]["function_name"] if steps else None

    async def start(self, kind: str, request: Json, state: Json, job_id: str | None = None) -> str:
        await self._check_room()
        job = JobRecord(job_id or new_id(kind), kind, self._workspace, self._executor, "queued", request, state)
        job = job._replace(owner=get_owner(request.get("caller", "")))
        for removed in await self.database.run(lambda db: store.create(db, job)):
            await asyncio.to_thread(self._hooks.on_removed, removed)
        await self._begin(job)
        return job.id

    async def reopen(self, job_id: str, request: Json) -> None:
        """Run a job that was cancelled or has failed again, from its start, with these changes to its request."""
        await self._check_room()
        if not await self.database.run(lambda db: store.reopen(db, job_id, self._executor, request)):
            message = f"It is {(await self.get(job_id)).status}. Only one that was cancelled or has failed can resume."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        await self._begin(await self.get(job_id))

    def is_here(self, job_id: str) -> bool:
        return job_id in self._journals

    async def find(self, *conditions: Any, limit: int | None = None) -> list[JobRecord]:
        return await self.database.run(
            lambda db: store.find(db, table.c.workspace == self._workspace, *conditions, limit=limit)
        )

    async def newest(self, kind: str, owner: str, limit: int, status: str | None = None) -> list[JobRecord]:
        return await self.find(
            table.c.kind == kind, table.c.owner == owner, *[table.c.status == status] * bool(status), limit=limit
        )

    async def exists(self, job_id: str) -> bool:
        return bool(await self.find(table.c.id == job_id))

    async def get(self, job_id: str, kind: str | None = None, owner: str | None = None) -> JobRecord:
        if (
            (found := await self.find(table.c.id == job_id))
            and kind in (None, found[0].kind)
            and owner in (None, found[0].owner)
        ):
            return found[0]
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"This workspace has no {kind or 'job'} '{job_id[:100]}'.")

    async def events(
        self, job_id: str, after: int = 0, kind: str | None = None, limit: int | None = None
    ) -> list[JobEvent]:
        return await self.database.run(lambda db: store.events(db, job_id, after, kind, limit))

    async def answer(self, job_id: str, status: str, given: Json, wait: int | None = None) -> None:
        """With `wait`, the answer is only for the wait of that number."""
        job = await self.get(job_id)
        await self._make_reachable(job)
        is_meant = job.status == status and wait in (None, job.state["wait"])
        if not (is_meant and await self.resume(job_id, job.state["wait"], given)):
            message = f"It is {job.status}, and not waiting for that answer."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        if journal := self._journals.get(job_id):
            journal.answered.set()

    async def resume(self, job_id: str, wait: int, given: Json, by: str | None = None) -> bool:
        return await self.append(
            job_id, f"answer-{wait}", "status", {"status": "running", "given": given}, _NOT_WAITING, "running", by
        )

    async def cancel(self, job_id: str) -> None:
        if (job := await self.get(job_id)).status not in ENDED:
            await self._make_reachable(job)
            if journal := self._journals.get(job_id):
                await journal.stop()
            await self.set_status(job_id, "end", "cancelled", (journal.notes if journal else {}) | _NOT_WAITING)
            if late := self._journals.get(job_id):  # It may have begun meanwhile.
                await late.stop()

    async def set_status(self, job_id: str, key: str, status: str, state: Json, by: str | None = None) -> None:
        shown = {name: value for name, value in state.items() if value is not None}
        await self.append(job_id, key, "status", {"status": status, **shown}, state, status, by)

    async def append(
        self,
        job_id: str,
        key: str,
        kind: str,
        data: Any,
        state: Json | None = None,
        status: str | None = None,
        by: str | None = None,
    ) -> bool:
        event = await self.database.run(lambda db: store.append(db, job_id, key, kind, data, state or {}, status, by))
        if event:
            self.tell(job_id, event)
        return event is not None

    def tell(self, job_id: str, event: JobEvent) -> None:
        """From any thread."""
        for listener in list(self._listeners.get(job_id, ())):
            listener(event)

    async def listen(self, job_id: str, listener: Listener, *, on: bool) -> None:
        listeners = self._listeners.setdefault(job_id, set())
        listeners.add(listener) if on else listeners.discard(listener)
        if not listeners:
            del self._listeners[job_id]

    async def aclose(self) -> None:
        """Unfinished jobs go on at the next start."""
        self.is_closing = True
        await asyncio.gather(*(journal.stop() for journal in list(self._journals.values())))
        DBOS.destroy(destroy_registry=True)

    @abstractmethod
    async def _count_open(self) -> int: ...

    @abstractmethod
    async def _submit(self, job: JobRecord) -> None:
        """Hand the job to DBOS, which will call `_take_up`."""

    @abstractmethod
    async def _take_up(self, job: JobRecord) -> None: ...

    async def _make_reachable(self, job: JobRecord) -> None:  # noqa: B027
        """See that the process which runs the job will hear of an answer or a cancel, or raise `GatewayError`."""

    def _configure(self, url: str, engine: Engine) -> None:
        config: Any = {
            "name": "hobgate",
            "system_database_url": url,
            "system_database_engine": engine,
            "application_version": VERSION,
            "executor_id": self._executor,
            "serializer": DBOSPortableJSONSerializer(),  # The default is pickle.
            "log_level": "ERROR",
            "max_executor_threads": 64,
            "use_listen_notify": False,
        }
        DBOS(config=config)

        @DBOS.workflow(name="job", max_recovery_attempts=None)
        async def workflow(job_id: str) -> None:
            self._enter(job_id)
            if (job := await self.get(job_id)).workflow_id == DBOS.workflow_id:
                await self._take_up(job)

        self._workflow = workflow

    def _enter(self, job_id: str) -> None:
        log_context.set(LogContext(job_id))
        retry_seconds.set(_PATIENCE_SECONDS)

    async def _check_room(self) -> None:
        if await self._count_open() >= MOST_OPEN:
            message = f"{MOST_OPEN} jobs are running or waiting already. Answer or cancel some."
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)

    async def _begin(self, job: JobRecord) -> None:
        """The job is on record by now, so it is begun later if DBOS's database is away. DBOS keeps trying."""
        done, _ = await asyncio.wait([outside_workflow(self._submit(job))], timeout=10)
        for submitted in done:
            submitted.result()

    async def _work(self, job: JobRecord) -> None:
        journal = self._journals[job.id] = Journal(self, job)
        try:
            await self.set_status(job.id, "begin", "running", {}, job.executor)
            status, state = await self._hooks.workers[job.kind](journal)
        except Stopped:
            status, state = "cancelled", _NOT_WAITING
        except GatewayError as error:
            status, state = "failed", {"error": {"code": error.code.value, "message": error.message}}
        except TimeoutError as error:
            log.error("%s timed out", job.id, exc_info=error)
            message = f"An operation inside Hobgate timed out. The server's log has the details under {job.id}."
            status, state = "failed", {"error": {"code": ErrorCode.TIMEOUT.value, "message": message}}
        except Exception as error:
            log.error("%s failed unexpectedly", job.id, exc_info=error)
            message = f"Hobgate failed unexpectedly. The server's log has the details under {job.id}."
            if cause := describe_full_disk(error):
                message = f"Hobgate cannot write a file: {cause}."
            status, state = "failed", {"error": {"code": "internal_error", "message": message}}
        finally:
            if self._journals.get(job.id) is journal:
                del self._journals[job.id]
        if self.is_closing:
            await asyncio.Future()
        await self.set_status(job.id, "end", status, journal.notes | state, job.executor)


def outside_workflow(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    """In a context of its own, or DBOS would record it as a step or a child of the job that asks."""
    return asyncio.create_task(work, context=Context())
