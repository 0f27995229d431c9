"""Jobs on one machine. Each stays with the process that started it, or with that one's successor."""

import asyncio
from contextlib import suppress
from pathlib import Path

from dbos import DBOS, SetWorkflowID
from filelock import FileLock, Timeout
from sqlalchemy import ExceptionContext, event

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.config.settings import Settings
from gateway.jobs.engine import Hooks, Jobs
from gateway.jobs.shapes import ENDED, JobRecord
from gateway.stores.database import Database, may_pass_in_sqlite, sqlite_engine
from gateway.stores.tables import jobs as table

_MOST_PROCESSES = 32


class LoneJobs(Jobs):
    def __init__(self, settings: Settings, hooks: Hooks) -> None:
        database = Database(settings.home / "hobgate.db")
        self._lock = _free_executor(settings.home / "jobs", settings.workspace_id)
        super().__init__(database, settings, Path(self._lock.lock_file).stem, hooks)
        self._open: set[str] = set()
        self._ended: list[str] = []

    async def launch(self) -> None:
        file = Path(self._lock.lock_file).with_suffix(".db")
        event.listen(engine := sqlite_engine(file), "handle_error", _wait_for_room)
        self._configure(f"sqlite:///{file}", engine)
        unfinished = table.c.executor == self._executor, table.c.status.not_in(ENDED)
        for job in await self.find(*unfinished):
            if not job.request.get("restart", True):
                error = {"code": "interrupted", "message": "Its server stopped. It can be resumed."}
                await self.set_status(job.id, "end", "cancelled", {"error": error})
        DBOS.launch()
        finished = await DBOS.list_workflows_async(status=["SUCCESS", "ERROR"], load_input=False, load_output=False)
        await DBOS.delete_workflows_async([one.workflow_id for one in finished])
        for job in await self.find(*unfinished):
            self._open.add(job.id)
            if not await DBOS.get_workflow_status_async(job.workflow_id):  # The server died between the two writes.
                await self._begin(job)

    async def reopen(self, job_id: str, request: Json) -> None:
        if (await self.get(job_id)).status in ENDED:
            async with asyncio.timeout(30):
                while job_id in self._open:  # noqa: ASYNC110  (its last steps are being wound up)
                    await asyncio.sleep(0.02)
        await super().reopen(job_id, request)

    async def aclose(self) -> None:
        await super().aclose()
        self.database.close()
        self._lock.release()

    def _check_reachable(self, job: JobRecord) -> None:
        if job.executor != self._executor:
            message = "It belongs to another Hobgate that has this workspace open. Send this there."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)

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
        self._open.discard(job.id)
        self._ended.append(job.workflow_id)


def _wait_for_room(context: ExceptionContext) -> None:
    """Of SQLite's failures DBOS waits out only a lock, which it knows by these words. A full disk passes too."""
    if may_pass_in_sqlite(error := context.original_exception):
        error.args = (f"{error}, so in effect the database is locked",)


def _free_executor(folder: Path, name: str) -> FileLock:
    """Each process has a name and a DBOS database of its own, so that none takes up a job that another is running."""
    folder.mkdir(exist_ok=True)
    for number in range(_MOST_PROCESSES):
        with suppress(Timeout):
            lock = FileLock(folder / f"{name}-{number}.lock", thread_local=False)
            lock.acquire(timeout=0)
            return lock
    raise GatewayError(ErrorCode.RATE_LIMITED, f"{_MOST_PROCESSES} Hobgates have this workspace open already.")
