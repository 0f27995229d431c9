"""This module runs jobs on one machine.

A job stays with the process that started it, until that process ends and another one adopts the job.
"""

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
from gateway.jobs.engine import Jobs, outside_workflow
from gateway.jobs.records import ENDED, OPEN, JobRecord, StoredStep
from gateway.storage.sql.database import Database, is_transient_in_sqlite, sqlite_engine
from gateway.storage.sql.tables import jobs as jobs_table

log = logging.getLogger(__name__)

MAX_PROCESSES = 32
MAX_STOP_SECONDS = 30
STOP_POLL_SECONDS = 0.02
MAX_FINISHED_WORKFLOWS = 100


class LocalJobs(Jobs):
    """This class runs the jobs of one process outside a cluster.

    All processes share the table of jobs. Each has its own executor name and its own DBOS database, so that none runs
    a job of another's. A process holds its executor's file lock while it lives, which tells the others not to adopt.
    """

    def __init__(self, settings: Settings) -> None:
        database = Database(settings.home / "hobgate.db")
        self._folder = settings.home / "jobs"
        self._lock = _lock_free_executor(self._folder, settings.workspace_id)
        super().__init__(database, settings, executor=Path(self._lock.lock_file).stem)
        self._open_job_ids: set[str] = set()
        self._finished_workflow_ids: list[str] = []
        self._adoption_lock = asyncio.Lock()

    async def launch(self) -> None:
        dbos_file = self._dbos_file(self._executor)
        engine = sqlite_engine(dbos_file)
        event.listen(engine, "handle_error", _mark_transient_as_locked)
        self._configure_dbos(f"sqlite:///{dbos_file}", engine)

        await self._cancel_non_restartable(self._executor)
        for executor in await self._list_other_executors():
            with suppress(Timeout), _executor_lock(self._folder, executor):
                await self._cancel_non_restartable(executor)

        DBOS.launch()
        finished = await DBOS.list_workflows_async(status=["SUCCESS", "ERROR"], load_input=False, load_output=False)
        await DBOS.delete_workflows_async([workflow.workflow_id for workflow in finished])
        for job in await self._list_unfinished(self._executor):
            self._open_job_ids.add(job.id)
            # A job has no workflow if the server died between storing it and submitting it.
            if not await DBOS.get_workflow_status_async(job.workflow_id):
                await self._submit_and_wait(job)

    async def adopt_orphans(self) -> None:
        for executor in await self._list_other_executors():
            try:
                await self._adopt_from(executor)
            except Exception as error:
                log.error("The jobs of the executor %s cannot be adopted", executor, exc_info=error)

    async def resume(self, job_id: str, request_changes: Json) -> None:
        job = await self.get(job_id)
        if job.status in ENDED:
            await self._wait_until_stopped(job_id)
        await super().resume(job_id, request_changes | {"adopted_steps": None})

    async def aclose(self) -> None:
        await super().aclose()
        self.database.close()
        self._lock.release()

    async def _count_open(self) -> int:
        return len(self._open_job_ids)

    async def _submit(self, job: JobRecord) -> None:
        self._open_job_ids.add(job.id)
        with SetWorkflowID(job.workflow_id):
            await DBOS.start_workflow_async(self._job_workflow, job.id)
        await self._delete_old_workflows()

    async def _claim_and_run(self, job: JobRecord) -> None:
        if job.status not in ENDED:
            await self._run(job)
        if job.adopted_steps:
            await self.database.run(lambda db: store.drop_adopted_steps(db, job.id))
        self._open_job_ids.discard(job.id)
        self._finished_workflow_ids.append(job.workflow_id)

    async def _make_reachable(self, job: JobRecord) -> None:
        if job.executor == self._executor or job.status in ENDED:
            return
        # The task is shielded, since a job that has changed hands must also begin.
        await asyncio.shield(outside_workflow(self._adopt_from(job.executor)))
        job = await self.get(job.id)
        if job.executor != self._executor and job.status not in ENDED:
            message = "It belongs to another Hobgate that has this workspace open. Send this there."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)

    async def _delete_old_workflows(self) -> None:
        """Delete DBOS's copy of the steps of finished jobs, once there are many."""
        if len(self._finished_workflow_ids) < MAX_FINISHED_WORKFLOWS:
            return
        # Only the older half is deleted, since DBOS may still be closing the newest workflows.
        half = MAX_FINISHED_WORKFLOWS // 2
        oldest = self._finished_workflow_ids[:half]
        del self._finished_workflow_ids[:half]
        await DBOS.delete_workflows_async(oldest)

    async def _wait_until_stopped(self, job_id: str) -> None:
        """Wait until the last steps of an ended job have stopped, or raise `GatewayError`."""
        try:
            async with asyncio.timeout(MAX_STOP_SECONDS):
                while job_id in self._open_job_ids:  # noqa: ASYNC110
                    await asyncio.sleep(STOP_POLL_SECONDS)
        except TimeoutError:
            message = f"The job is still stopping after {MAX_STOP_SECONDS} s, so it cannot resume yet. Try again."
            raise GatewayError(ErrorCode.TIMEOUT, message) from None

    async def _list_unfinished(self, executor: str) -> list[JobRecord]:
        return await self._find(jobs_table.c.executor == executor, jobs_table.c.status.in_(OPEN))

    async def _list_other_executors(self) -> set[str]:
        """Return the other executors that have unfinished jobs, whether their processes live or not."""
        jobs = await self._find(jobs_table.c.executor != self._executor, jobs_table.c.status.in_(OPEN))
        return {job.executor for job in jobs}

    async def _cancel_non_restartable(self, executor: str) -> None:
        """Cancel the jobs that asked not to outlive their process. The caller holds the executor's lock."""
        for job in await self._list_unfinished(executor):
            if not job.request.get("restart", True):
                error = {"code": "interrupted", "message": "Its server stopped. It can be resumed."}
                await self.set_status(job.id, "end", "cancelled", {"error": error})

    async def _adopt_from(self, executor: str) -> None:
        """Take over the executor's unfinished jobs, unless a living process holds its lock."""
        async with self._adoption_lock:
            try:
                executor_lock = _executor_lock(self._folder, executor).acquire()
            except Timeout:
                return
            with executor_lock:
                await self._cancel_non_restartable(executor)
                # The newest come first, so a job that was started by another is here before the one that waits for it.
                for job in await self._list_unfinished(executor):
                    await self._adopt(job)

    async def _adopt(self, job: JobRecord) -> None:
        """Move the job to this process. Its finished steps are saved in the same transaction, so a crash loses none."""
        steps = await asyncio.to_thread(_read_steps, self._dbos_file(job.executor), job.workflow_id)
        changes = {"adoptions": job.request.get("adoptions", 0) + 1, "adopted_steps": job.adopted_steps | steps}
        await self.database.run(lambda db: store.reassign(db, job.id, self._executor, changes))
        log.info("%s goes on here, since the process that ran it has ended.", job.id)
        await self._submit_and_wait(await self.get(job.id))

    def _dbos_file(self, executor: str) -> Path:
        return self._folder / f"{executor}.db"


def _mark_transient_as_locked(context: ExceptionContext) -> None:
    """Make DBOS retry after any SQLite failure that can pass, such as a full disk.

    DBOS itself waits out only a locked database, which it recognises by the words that are added here.
    """
    error = context.original_exception
    if is_transient_in_sqlite(error):
        error.args = (f"{error}, so in effect the database is locked",)


def _read_steps(dbos_file: Path, workflow_id: str) -> dict[str, StoredStep]:
    """Read a workflow's finished steps from another executor's DBOS database. This call blocks."""
    if not dbos_file.exists():
        return {}
    engine = sqlite_engine(dbos_file)
    client = DBOSClient(
        system_database_engine=engine, serializer=DBOSPortableJSONSerializer(), retry_connection_errors=False
    )
    try:
        steps = client.list_workflow_steps(workflow_id)
    finally:
        client.destroy()
        engine.dispose()
    finished_steps = {}
    for step in steps:
        if step["output"] is not None:
            finished_steps[str(step["function_id"])] = StoredStep(name=step["function_name"], output=step["output"])
    return finished_steps


def _executor_lock(folder: Path, executor: str) -> FileLock:
    """Return the lock that an executor's process holds while it lives. Acquiring it never waits."""
    return FileLock(folder / f"{executor}.lock", timeout=0, thread_local=False)


def _lock_free_executor(folder: Path, workspace_id: str) -> FileLock:
    """Acquire and return the lock of the workspace's first executor name that no living process has."""
    folder.mkdir(exist_ok=True)
    for number in range(MAX_PROCESSES):
        with suppress(Timeout):
            lock = _executor_lock(folder, f"{workspace_id}-{number}")
            lock.acquire()
            return lock
    raise GatewayError(ErrorCode.RATE_LIMITED, f"{MAX_PROCESSES} Hobgates have this workspace open already.")
