"""Jobs on one machine. Each stays with the process that started it, until that one ends and another adopts it."""

import asyncio
import logging
from contextlib import suppress
from pathlib import Path

from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, SetWorkflowID
from filelock import FileLock, Timeout
from sqlalchemy import ExceptionContext, event

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.config.settings import Settings
from gateway.jobs import store
from gateway.jobs.engine import Hooks, Jobs, outside_workflow
from gateway.jobs.records import ENDED, OPEN, JobRecord, StoredStep
from gateway.storage.sql.database import Database, is_transient_in_sqlite, sqlite_engine
from gateway.storage.sql.tables import jobs as table

log = logging.getLogger(__name__)

_MOST_PROCESSES = 32
MAX_STOP_SECONDS = 30


class LocalJobs(Jobs):
    def __init__(self, settings: Settings, hooks: Hooks) -> None:
        database = Database(settings.home / "hobgate.db")
        self._folder = settings.home / "jobs"
        self._lock = _free_executor(self._folder, settings.workspace_id)
        super().__init__(database, settings, Path(self._lock.lock_file).stem, hooks)
        self._open: set[str] = set()
        self._ended: list[str] = []
        self._adopting = asyncio.Lock()

    async def launch(self) -> None:
        file = Path(self._lock.lock_file).with_suffix(".db")
        event.listen(engine := sqlite_engine(file), "handle_error", _wait_for_room)
        self._configure(f"sqlite:///{file}", engine)
        await self._end_interrupted(self._executor)
        for executor in await self._other_executors():
            with suppress(Timeout), _executor_lock(self._folder, executor):
                await self._end_interrupted(executor)
        DBOS.launch()
        finished = await DBOS.list_workflows_async(status=["SUCCESS", "ERROR"], load_input=False, load_output=False)
        await DBOS.delete_workflows_async([one.workflow_id for one in finished])
        for job in await self._unfinished(self._executor):
            self._open.add(job.id)
            if not await DBOS.get_workflow_status_async(job.workflow_id):  # The server died between the two writes.
                await self._begin(job)

    async def adopt_orphans(self) -> None:
        for executor in await self._other_executors():
            try:
                await self._adopt_from(executor)
            except Exception as error:
                log.error("The jobs of the executor %s cannot be adopted", executor, exc_info=error)

    async def reopen(self, job_id: str, request: Json) -> None:
        if (await self.get(job_id)).status in ENDED:
            await self._wait_until_stopped(job_id)
        await super().reopen(job_id, request | {"adopted_steps": None})

    async def aclose(self) -> None:
        await super().aclose()
        self.database.close()
        self._lock.release()

    async def _wait_until_stopped(self, job_id: str) -> None:
        try:
            async with asyncio.timeout(MAX_STOP_SECONDS):
                while job_id in self._open:  # noqa: ASYNC110  (its last steps are being wound up)
                    await asyncio.sleep(0.02)
        except TimeoutError:
            message = f"The job is still stopping after {MAX_STOP_SECONDS} s, so it cannot resume yet. Try again."
            raise GatewayError(ErrorCode.TIMEOUT, message) from None

    async def _make_reachable(self, job: JobRecord) -> None:
        if job.executor == self._executor or job.status in ENDED:
            return
        # The task is shielded, since a job that has changed hands must also begin.
        await asyncio.shield(outside_workflow(self._adopt_from(job.executor)))
        job = await self.get(job.id)
        if job.executor != self._executor and job.status not in ENDED:
            message = "It belongs to another Hobgate that has this workspace open. Send this there."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)

    async def _unfinished(self, executor: str) -> list[JobRecord]:
        return await self.find(table.c.executor == executor, table.c.status.in_(OPEN))

    async def _other_executors(self) -> set[str]:
        """Return the other executors that have unfinished jobs, whether their processes live or not."""
        return {job.executor for job in await self.find(table.c.executor != self._executor, table.c.status.in_(OPEN))}

    async def _end_interrupted(self, executor: str) -> None:
        """Cancel the jobs that asked not to outlive their process. The caller holds the executor's lock."""
        for job in await self._unfinished(executor):
            if not job.request.get("restart", True):
                error = {"code": "interrupted", "message": "Its server stopped. It can be resumed."}
                await self.set_status(job.id, "end", "cancelled", {"error": error})

    async def _adopt_from(self, executor: str) -> None:
        """Take over the executor's unfinished jobs, unless a living process holds its lock."""
        async with self._adopting:
            try:
                lock = _executor_lock(self._folder, executor).acquire()
            except Timeout:
                return
            with lock:
                await self._end_interrupted(executor)
                # The newest come first, so an agent's run is here before the evaluation that waits for it.
                for job in await self._unfinished(executor):
                    await self._adopt(job)

    async def _adopt(self, job: JobRecord) -> None:
        """Move the job here. Its finished steps are saved in the same transaction, so that a crash loses none."""
        steps = await asyncio.to_thread(_read_steps, self._folder / f"{job.executor}.db", job.workflow_id)
        changes = {"adoptions": job.request.get("adoptions", 0) + 1, "adopted_steps": job.adopted_steps | steps}
        await self.database.run(lambda db: store.reassign(db, job.id, self._executor, changes))
        log.info("%s goes on here, since the process that ran it has ended.", job.id)
        await self._begin(await self.get(job.id))

    async def _count_open(self) -> int:
        return len(self._open)

    async def _submit(self, job: JobRecord) -> None:
        self._open.add(job.id)
        with SetWorkflowID(job.workflow_id):
            await DBOS.start_workflow_async(self._workflow, job.id)
        if len(self._ended) >= 100:  # DBOS's copy of their steps is of no more use. The newest may still be closing.
            old, self._ended = self._ended[:50], self._ended[50:]
            await DBOS.delete_workflows_async(old)

    async def _take_up(self, job: JobRecord) -> None:
        if job.status not in ENDED:
            await self._work(job)
        if job.adopted_steps:
            await self.database.run(lambda db: store.drop_adopted_steps(db, job.id))
        self._open.discard(job.id)
        self._ended.append(job.workflow_id)


def _wait_for_room(context: ExceptionContext) -> None:
    """Of SQLite's failures DBOS waits out only a lock, which it knows by these words. A full disk passes too."""
    if is_transient_in_sqlite(error := context.original_exception):
        error.args = (f"{error}, so in effect the database is locked",)


def _read_steps(file: Path, workflow_id: str) -> dict[str, StoredStep]:
    """Read a workflow's finished steps from another executor's DBOS database. This call blocks."""
    if not file.exists():
        return {}
    engine = sqlite_engine(file)
    client = DBOSClient(
        system_database_engine=engine, serializer=DBOSPortableJSONSerializer(), retry_connection_errors=False
    )
    try:
        steps = client.list_workflow_steps(workflow_id)
    finally:
        client.destroy()
        engine.dispose()
    return {
        str(step["function_id"]): StoredStep(name=step["function_name"], output=step["output"])
        for step in steps
        if step["output"] is not None
    }


def _executor_lock(folder: Path, executor: str) -> FileLock:
    """Return the lock that an executor's process holds while it lives. Acquiring it never waits."""
    return FileLock(folder / f"{executor}.lock", timeout=0, thread_local=False)


def _free_executor(folder: Path, name: str) -> FileLock:
    """Each process has a name and a DBOS database of its own, so that none takes up a job that another is running."""
    folder.mkdir(exist_ok=True)
    for number in range(_MOST_PROCESSES):
        with suppress(Timeout):
            lock = _executor_lock(folder, f"{name}-{number}")
            lock.acquire()
            return lock
    raise GatewayError(ErrorCode.RATE_LIMITED, f"{_MOST_PROCESSES} Hobgates have this workspace open already.")
