"""Jobs on many machines. Any node of a workspace takes them from its queue, and takes over those of a dead node."""

import asyncio
import datetime
import logging
import re
import secrets
import time
from contextlib import suppress
from contextvars import Context
from typing import Any

from dbos import DBOS, SetWorkflowID

from adapters.errors import GatewayError
from gateway.config.logs import LogContext, log_context
from gateway.config.settings import Settings
from gateway.jobs import nodes, store
from gateway.jobs.engine import Hooks, Jobs, outside_workflow
from gateway.jobs.notifier import Notifier
from gateway.jobs.records import ENDED, JobEvent, JobRecord
from gateway.storage.sql.database import Database, postgres_engine
from gateway.storage.sql.tables import jobs as table

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_BEATS_TO_DIE = 6
_WORKFLOWS_KEPT = datetime.timedelta(hours=1)
_NO_DATA: Any = {"load_input": False, "load_output": False}


class ClusterJobs(Jobs):
    """Each attempt at a job puts its own name in the job's `executor`, and only that name may add to the job.

    A side effect is claimed there first, so a node that was paused and taken for dead cannot begin one.
    """

    def __init__(self, url: str, settings: Settings, hooks: Hooks) -> None:
        super().__init__(Database(url), settings, f"node_{secrets.token_hex(8)}", hooks)
        self._url = url
        self._timeout = settings.server.node_timeout
        self._queue = f"workspace-{settings.workspace_id}"
        self._samples: dict[asyncio.Task[str], JobRecord] = {}
        self._stirred = asyncio.Event()
        loop = asyncio.get_running_loop()
        self._news = Notifier(url, lambda *heard: loop.call_soon_threadsafe(self._hear, *heard))
        self._tasks: list[asyncio.Task[None]] = []

    async def launch(self) -> None:
        self._configure(re.sub("^postgres:", "postgresql:", self._url), postgres_engine(self._url))
        self._sample_workflow = DBOS.workflow(name="sample", max_recovery_attempts=None)(self._sample_runner())
        DBOS.listen_queues([self._queue])
        await self.database.run(lambda db: nodes.beat(db, self._executor))
        DBOS.launch()
        await DBOS.register_queue_async(self._queue, polling_interval_sec=_POLL_SECONDS)
        self._news.start()
        self._tasks = [asyncio.create_task(work(), context=Context()) for work in (self._beat, self._follow_jobs)]

    async def share_sample(self, job: JobRecord, number: int) -> str:
        """The result of one sample, from whichever node is free. It is empty if the job has ended."""

        async def enqueue() -> str:
            with SetWorkflowID(f"{job.workflow_id}/{number}"):
                handle = await DBOS.enqueue_workflow_async(self._queue, self._sample_workflow, job.id, number)
            return str(await handle.get_result(polling_interval_sec=_POLL_SECONDS))

        return await outside_workflow(enqueue())

    def tell(self, job_id: str, event: JobEvent) -> None:
        self._hear(job_id, event)
        self._news.send(job_id, event)

    async def aclose(self) -> None:
        """The other nodes take over at once."""
        self.is_closing = True
        for task in (*self._tasks, *self._samples):
            task.cancel()
        await super().aclose()
        self._news.stop()
        with suppress(GatewayError):
            await self.database.run(lambda db: nodes.leave(db, self._executor))
        self.database.close()

    async def _count_open(self) -> int:
        return await self.database.run(lambda db: store.count_open(db, self._workspace))

    async def _submit(self, job: JobRecord) -> None:
        with SetWorkflowID(job.workflow_id):
            await DBOS.enqueue_workflow_async(self._queue, self._workflow, job.id)

    async def _take_up(self, job: JobRecord) -> None:
        attempt = f"{self._executor}.{secrets.token_hex(4)}"
        # The job is read before DBOS is asked whose it is, so that a node which pauses here cannot take it back.
        while job.status not in ENDED and job.workflow_id == DBOS.workflow_id:
            status = await outside_workflow(DBOS.get_workflow_status_async(job.workflow_id))
            if not status or (status.executor_id, status.status) != (self._executor, "PENDING"):
                return
            if await self.database.run(lambda db, read=job: store.take(db, read, attempt)):  # type: ignore[misc]
                if earlier := self._journals.get(job.id):
                    await earlier.lose()
                await self._work(job._replace(executor=attempt))
                return
            job = await self.get(job.id)

    def _sample_runner(self) -> Any:
        async def sample(job_id: str, number: int) -> str:
            """Empty if its job has ended."""
            self._enter(job_id)
            job = await self.get(job_id)
            if job.status in ENDED:
                return ""
            self._samples[task := asyncio.create_task(self._hooks.work_on_sample(job, number))] = job
            await asyncio.wait([task])
            del self._samples[task]
            if self.is_closing:  # What it gave while the node went down is not its result.
                await asyncio.Future()
            return "" if task.cancelled() else task.result()

        return sample

    def _hear(self, job_id: str, event: JobEvent) -> None:
        super().tell(job_id, event)
        if event.kind == "status":
            self._stirred.set()

    async def _follow_jobs(self) -> None:
        """Act on what other nodes have done to the jobs in hand. News only makes this prompt, and may be lost."""
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stirred.wait(), 2)
            self._stirred.clear()
            journals, samples = dict(self._journals), dict(self._samples)
            if not (ids := [*journals, *(job.id for job in samples.values())]):
                continue
            with suppress(GatewayError):
                states = await self.database.run(lambda db, ids=ids: store.states(db, ids))  # type: ignore[misc]
                for task, job in samples.items():
                    if states.get(job.id, ENDED)[0] in ENDED:
                        task.cancel()
                for job_id, journal in journals.items():
                    status, executor = states.get(job_id, ("", ""))
                    if executor != journal.job.executor:
                        await journal.lose()
                    elif status in ENDED:
                        await journal.stop()
                    elif status == "running":
                        journal.answered.set()

    async def _beat(self) -> None:
        """After an outage of the database every node looks dead, so a node judges others only once it is steady."""
        log_context.set(LogContext(self._executor))
        steady_since = last = time.monotonic()
        while True:
            try:
                await self.database.run(lambda db: nodes.beat(db, self._executor))
                if time.monotonic() - last > self._timeout / 2:
                    steady_since = time.monotonic()
                last = time.monotonic()
                if last - steady_since > self._timeout / 2:
                    await asyncio.wait_for(self._mend(), self._timeout / 2)
                await self._hooks.on_beat()
            except Exception as error:
                log.warning("This node cannot reach the others. %s", str(error).partition("\n")[0] or "It timed out.")
            await asyncio.sleep(self._timeout / _BEATS_TO_DIE)

    async def _mend(self) -> None:
        """Queue again the work of dead nodes, and jobs whose node died before it could queue them."""
        queued = await self.find(table.c.status == "queued")
        under_way = await DBOS.list_workflows_async(status=["PENDING", "ENQUEUED"], queue_name=self._queue, **_NO_DATA)
        alive = await self.database.run(lambda db: nodes.alive(db, self._timeout))
        if dead := {one.executor_id for one in under_way if one.status == "PENDING" and one.executor_id} - alive:
            log.warning("The jobs of %s go on elsewhere.", ", ".join(dead))
            await DBOS.recover_workflows_async(list(dead))
        known = {one.workflow_id for one in under_way}
        for job in queued:
            if job.workflow_id not in known:
                await self._submit(job)
        before = (datetime.datetime.now(datetime.UTC) - _WORKFLOWS_KEPT).isoformat()
        old = await DBOS.list_workflows_async(
            status=["SUCCESS", "ERROR"], completed_before=before, limit=500, **_NO_DATA
        )
        await DBOS.delete_workflows_async([one.workflow_id for one in old])
