"""Runs jobs as DBOS workflows. All of it lives on the jobs' own loop."""

import asyncio
import hashlib
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from contextvars import Context
from pathlib import Path
from typing import Any, TypeAlias

from dbos import DBOS, DBOSPortableJSONSerializer, SetWorkflowID
from filelock import FileLock, Timeout

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.jobs.journal import Journal, Stopped
from gateway.jobs.shapes import ENDED, JobEvent, JobRecord, new_id
from gateway.keys.key import owner_of
from gateway.logs import Origin, origin
from gateway.stores import jobs as store
from gateway.stores.database import Database, sqlite_engine
from gateway.stores.tables import jobs as table

log = logging.getLogger(__name__)

Worker: TypeAlias = Callable[[Journal], Awaitable[tuple[str, Json]]]
"""Does a job of one kind, and gives its last status and state."""
Listener: TypeAlias = Callable[[JobEvent], None]

VERSION = "1"
"""DBOS strands the runs of any other version. A change in the order of a job's steps needs `DBOS.patch` instead."""
MOST_OPEN = 256
_MOST_PROCESSES = 32
_NOT_WAITING = {"approval": None, "question": None, "wait": None}


class Jobs:
    def __init__(
        self, home: Path, workspace: Path, workers: Mapping[str, Worker], on_removed: Callable[[str], None]
    ) -> None:
        """Opens the database, so it blocks. `on_removed` is told of each old job that goes, in a thread."""
        self.database = Database(home / "hobgate.db")
        self.is_closing = False
        self._workspace = str(workspace)
        self._workers = workers
        self._on_removed = on_removed
        self._lock = _free_executor(home / "jobs", self._workspace)
        self._executor = Path(self._lock.lock_file).stem
        self._journals: dict[str, Journal] = {}
        self._listeners: dict[str, set[Listener]] = {}
        self._open: set[str] = set()
        self._ended: list[str] = []

    async def launch(self) -> None:
        """Take up the jobs that an earlier server left unfinished."""
        file = Path(self._lock.lock_file).with_suffix(".db")
        config: Any = {
            "name": "hobgate",
            "system_database_url": f"sqlite:///{file}",
            "system_database_engine": sqlite_engine(file),
            "application_version": VERSION,
            "executor_id": self._executor,
            "serializer": DBOSPortableJSONSerializer(),  # The default is pickle.
            "log_level": "ERROR",
            "max_executor_threads": 64,
        }
        DBOS(config=config)

        @DBOS.workflow(name="job", max_recovery_attempts=None)
        async def workflow(job_id: str) -> None:
            job = await self.get(job_id)
            if job.status not in ENDED and job.workflow_id == DBOS.workflow_id:
                await self._work(job)
            elif job.status in ENDED:
                self._open.discard(job_id)

        self._workflow = workflow
        for job in await self.find(table.c.executor == self._executor, table.c.status.not_in(ENDED)):
            if not job.request.get("restart", True):
                error = {"code": "interrupted", "message": "Its server stopped. It can be resumed."}
                await self.set_status(job.id, "end", "cancelled", {"error": error})
        DBOS.launch()
        finished = await DBOS.list_workflows_async(status=["SUCCESS", "ERROR"], load_input=False, load_output=False)
        await DBOS.delete_workflows_async([one.workflow_id for one in finished])
        for job in await self.find(table.c.executor == self._executor, table.c.status.not_in(ENDED)):
            self._open.add(job.id)
            if not await DBOS.get_workflow_status_async(job.workflow_id):  # The server died between the two writes.
                await self._begin(job)

    async def start(self, kind: str, request: Json, state: Json, job_id: str | None = None) -> str:
        self._check_room()
        job = JobRecord(job_id or new_id(kind), kind, self._workspace, self._executor, "queued", request, state)
        job = job._replace(owner=owner_of(request.get("caller", "")))
        for removed in await self.database.run(lambda db: store.create(db, job)):
            await asyncio.to_thread(self._on_removed, removed)
        await self._begin(job)
        if len(self._ended) >= 100:  # DBOS's copy of their steps is of no more use. The newest may still be closing.
            old, self._ended = self._ended[:50], self._ended[50:]
            await DBOS.delete_workflows_async(old)
        return job.id

    async def reopen(self, job_id: str, request: Json) -> None:
        """Run a job that was cancelled or has failed again, from its start, with these changes to its request."""
        self._check_room()
        if (await self.get(job_id)).status in ENDED:
            async with asyncio.timeout(30):
                while job_id in self._open:  # noqa: ASYNC110  (its last steps are being wound up)
                    await asyncio.sleep(0.02)
        if not await self.database.run(lambda db: store.reopen(db, job_id, self._executor, request)):
            message = f"It is {(await self.get(job_id)).status}. Only one that was cancelled or has failed can resume."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        await self._begin(await self.get(job_id))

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
        job = self._own(await self.get(job_id))
        is_meant = job.status == status and wait in (None, job.state["wait"])
        if not (is_meant and await self.resume(job_id, job.state["wait"], given)):
            message = f"It is {job.status}, and not waiting for that answer."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        if journal := self._journals.get(job_id):
            journal.answered.set()

    async def resume(self, job_id: str, wait: int, given: Json) -> bool:
        return await self.append(
            job_id, f"answer-{wait}", "status", {"status": "running", "given": given}, _NOT_WAITING, "running"
        )

    async def cancel(self, job_id: str) -> None:
        if (job := await self.get(job_id)).status not in ENDED:
            self._own(job)
            if journal := self._journals.get(job_id):
                await journal.stop()
            await self.set_status(job_id, "end", "cancelled", (journal.notes if journal else {}) | _NOT_WAITING)
            if late := self._journals.get(job_id):  # It may have begun meanwhile.
                await late.stop()

    async def set_status(self, job_id: str, key: str, status: str, state: Json) -> None:
        shown = {name: value for name, value in state.items() if value is not None}
        await self.append(job_id, key, "status", {"status": status, **shown}, state, status)

    async def append(
        self, job_id: str, key: str, kind: str, data: Any, state: Json | None = None, status: str | None = None
    ) -> bool:
        event = await self.database.run(lambda db: store.append(db, job_id, key, kind, data, state or {}, status))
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
        self.database.close()
        self._lock.release()

    def _own(self, job: JobRecord) -> JobRecord:
        if job.executor != self._executor:
            message = "It belongs to another Hobgate that has this workspace open. Send this there."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        return job

    def _check_room(self) -> None:
        if len(self._open) >= MOST_OPEN:
            message = f"{MOST_OPEN} jobs are running or waiting already. Answer or cancel some."
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)

    async def _begin(self, job: JobRecord) -> None:
        self._open.add(job.id)
        # In a context of its own, or a job that another one starts would be DBOS's child of it.
        await asyncio.create_task(self._start_workflow(job), context=Context())

    async def _start_workflow(self, job: JobRecord) -> None:
        with SetWorkflowID(job.workflow_id):
            await DBOS.start_workflow_async(self._workflow, job.id)

    async def _work(self, job: JobRecord) -> None:
        journal = self._journals[job_id := job.id] = Journal(self, job)
        origin.set(Origin(job_id))
        try:
            await self.set_status(job_id, "begin", "running", {})
            status, state = await self._workers[journal.job.kind](journal)
        except Stopped:
            status, state = "cancelled", _NOT_WAITING
        except GatewayError as error:
            status, state = "failed", {"error": {"code": error.code.value, "message": error.message}}
        except Exception as error:
            log.error("%s failed unexpectedly", job_id, exc_info=error)
            message = f"Hobgate failed unexpectedly. The server's log has the details under {job_id}."
            status, state = "failed", {"error": {"code": "internal_error", "message": message}}
        finally:
            del self._journals[job_id]
        if self.is_closing:
            await asyncio.Future()
        await self.set_status(job_id, "end", status, journal.notes | state)
        self._open.discard(job_id)
        self._ended.append(journal.job.workflow_id)


def _free_executor(folder: Path, workspace: str) -> FileLock:
    """Each process has a name and a DBOS database of its own, so that none takes up a job that another is running."""
    folder.mkdir(exist_ok=True)
    name = hashlib.sha256(workspace.encode(errors="replace")).hexdigest()[:16]
    for number in range(_MOST_PROCESSES):
        with suppress(Timeout):
            lock = FileLock(folder / f"{name}-{number}.lock", thread_local=False)
            lock.acquire(timeout=0)
            return lock
    raise GatewayError(ErrorCode.RATE_LIMITED, f"{_MOST_PROCESSES} Hobgates have this workspace open already.")
