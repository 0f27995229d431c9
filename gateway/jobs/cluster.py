"""This module runs jobs on many machines.

Any node of a workspace takes jobs from the workspace's queue, and takes over those of a dead node.
"""

import asyncio
import datetime
import logging
import re
import secrets
import time
from contextlib import suppress
from contextvars import Context
from functools import partial
from typing import Any

from dbos import DBOS, SetWorkflowID

from adapters.errors import GatewayError
from gateway.config.logs import LogContext, log_context
from gateway.config.settings import Settings
from gateway.jobs import nodes, store
from gateway.jobs.engine import Jobs, outside_workflow, set_job_context
from gateway.jobs.journal import hang_until_exit
from gateway.jobs.notifier import Notifier
from gateway.jobs.records import ENDED, JobEvent, JobRecord
from gateway.storage.sql.database import Database, postgres_engine
from gateway.storage.sql.tables import jobs as jobs_table

log = logging.getLogger(__name__)

QUEUE_POLL_SECONDS = 0.1
STATUS_POLL_SECONDS = 2
HEARTBEATS_PER_TIMEOUT = 6
MAX_FINISHED_WORKFLOW_AGE = datetime.timedelta(hours=1)
MAX_WORKFLOWS_PER_DELETE = 500
_WITHOUT_DATA: Any = {"load_input": False, "load_output": False}


class ClusterJobs(Jobs):
    """This class runs the jobs of one node of a cluster.

    Each attempt at a job puts its own name in the job's `executor`, and only that name may add events to the job. A
    side effect is claimed with an event first, so a node that was paused and taken for dead cannot begin one.
    """

    def __init__(self, url: str, settings: Settings) -> None:
        super().__init__(Database(url), settings, f"node_{secrets.token_hex(8)}")
        self._url = url
        self._node_timeout = settings.server.node_timeout
        self._queue_name = f"workspace-{settings.workspace_id}"
        self._running_samples: dict[asyncio.Task[str], JobRecord] = {}
        self._status_changed = asyncio.Event()
        loop = asyncio.get_running_loop()
        self._notifier = Notifier(
            url, lambda job_id, event: loop.call_soon_threadsafe(self._publish_here, job_id, event)
        )
        self._background_tasks: list[asyncio.Task[None]] = []

    async def launch(self) -> None:
        dbos_url = re.sub("^postgres:", "postgresql:", self._url)
        self._configure_dbos(dbos_url, postgres_engine(self._url))

        @DBOS.workflow(name="sample", max_recovery_attempts=None)
        async def sample_workflow(job_id: str, number: int) -> str:
            return await self._run_sample(job_id, number)

        self._sample_workflow = sample_workflow
        DBOS.listen_queues([self._queue_name])
        await self._record_heartbeat()
        DBOS.launch()
        await DBOS.register_queue_async(self._queue_name, polling_interval_sec=QUEUE_POLL_SECONDS)
        self._notifier.start()
        self._background_tasks = [
            asyncio.create_task(self._send_heartbeats(), context=Context()),
            asyncio.create_task(self._watch_statuses(), context=Context()),
        ]

    async def share_sample(self, job: JobRecord, number: int) -> str:
        """Have whichever node is free run one of the job's samples. The result is empty if the job has ended."""

        async def enqueue_and_wait() -> str:
            with SetWorkflowID(f"{job.workflow_id}/{number}"):
                handle = await DBOS.enqueue_workflow_async(self._queue_name, self._sample_workflow, job.id, number)
            return str(await handle.get_result(polling_interval_sec=QUEUE_POLL_SECONDS))

        return await outside_workflow(enqueue_and_wait())

    def publish(self, job_id: str, event: JobEvent) -> None:
        """Pass an event to the job's listeners on every node."""
        self._publish_here(job_id, event)
        self._notifier.send(job_id, event)

    async def aclose(self) -> None:
        """Stop running jobs and leave the cluster, so that the other nodes take them over at once."""
        self.is_closing = True
        for task in (*self._background_tasks, *self._running_samples):
            task.cancel()
        await super().aclose()
        self._notifier.stop()
        with suppress(GatewayError):
            await self.database.run(lambda db: nodes.remove(db, self._executor))
        self.database.close()

    async def _count_open(self) -> int:
        return await self.database.run(lambda db: store.count_open(db, self._workspace))

    async def _submit(self, job: JobRecord) -> None:
        with SetWorkflowID(job.workflow_id):
            await DBOS.enqueue_workflow_async(self._queue_name, self._job_workflow, job.id)

    async def _claim_and_run(self, job: JobRecord) -> None:
        attempt_name = f"{self._executor}.{secrets.token_hex(4)}"
        # The job is read before DBOS is asked whose it is, so that a node which pauses here cannot take it back.
        while job.status not in ENDED and job.workflow_id == DBOS.workflow_id:
            if not await self._is_assigned_here(job):
                return
            is_claimed = await self.database.run(partial(store.claim, job=job, executor=attempt_name))
            if is_claimed:
                earlier_attempt = self._journals.get(job.id)
                if earlier_attempt:
                    await earlier_attempt.abandon()
                await self._run(job._replace(executor=attempt_name))
                return
            job = await self.get(job.id)

    async def _is_assigned_here(self, job: JobRecord) -> bool:
        """Return whether DBOS still counts the job's workflow as running on this node."""
        workflow = await outside_workflow(DBOS.get_workflow_status_async(job.workflow_id))
        return workflow is not None and workflow.executor_id == self._executor and workflow.status == "PENDING"

    async def _run_sample(self, job_id: str, number: int) -> str:
        """Run one of a job's samples on this node. The result is empty if the job has ended."""
        set_job_context(job_id)
        job = await self.get(job_id)
        if job.status in ENDED:
            return ""
        run_sample = self._kinds[job.kind].run_sample
        assert run_sample, f"A job of the kind {job.kind} has no samples."
        task = asyncio.create_task(run_sample(job, number))
        self._running_samples[task] = job
        await asyncio.wait([task])
        del self._running_samples[task]
        if self.is_closing:
            await hang_until_exit()
        return "" if task.cancelled() else task.result()

    def _publish_here(self, job_id: str, event: JobEvent) -> None:
        """Pass an event from any node to this node's listeners."""
        super().publish(job_id, event)
        if event.kind == "status":
            self._status_changed.set()

    async def _watch_statuses(self) -> None:
        """Keep applying what other nodes do to the jobs that run here.

        A notification only makes this prompt. Notifications can be lost, so the database is polled as well.
        """
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._status_changed.wait(), STATUS_POLL_SECONDS)
            self._status_changed.clear()
            with suppress(GatewayError):
                await self._apply_stored_statuses()

    async def _apply_stored_statuses(self) -> None:
        """Stop the jobs and samples that have ended or passed to another node, and wake the jobs that were answered."""
        journals = dict(self._journals)
        samples = dict(self._running_samples)
        job_ids = list(journals) + [job.id for job in samples.values()]
        if not job_ids:
            return
        statuses = await self.database.run(lambda db: store.read_statuses(db, job_ids))
        for task, job in samples.items():
            stored = statuses.get(job.id)
            if stored is None or stored.status in ENDED:
                task.cancel()
        for job_id, journal in journals.items():
            stored = statuses.get(job_id)
            if stored is None or stored.executor != journal.job.executor:
                await journal.abandon()
            elif stored.status in ENDED:
                await journal.stop()
            elif stored.status == "running":
                journal.answered.set()

    async def _send_heartbeats(self) -> None:
        """Keep recording that this node is alive, and requeue the work of nodes that are not.

        After an outage of the database every node looks dead. So a node judges the others only after its own
        heartbeats have been regular for half of the node timeout.
        """
        log_context.set(LogContext(self._executor))
        half_timeout = self._node_timeout / 2
        last_heartbeat = time.monotonic()
        regular_since = last_heartbeat
        while True:
            try:
                await self._record_heartbeat()
                now = time.monotonic()
                if now - last_heartbeat > half_timeout:
                    regular_since = now
                last_heartbeat = now
                if now - regular_since > half_timeout:
                    async with asyncio.timeout(half_timeout):
                        await self._requeue_orphans()
                        await _delete_old_workflows()
                for callback in self._heartbeat_callbacks:
                    await callback()
            except Exception as error:
                first_line = str(error).partition("\n")[0]
                log.warning("This node cannot reach the others. %s", first_line or "It timed out.")
            await asyncio.sleep(self._node_timeout / HEARTBEATS_PER_TIMEOUT)

    async def _record_heartbeat(self) -> None:
        await self.database.run(lambda db: nodes.record_heartbeat(db, self._executor))

    async def _requeue_orphans(self) -> None:
        """Queue again the workflows of dead nodes, and the jobs whose node died before it could queue them."""
        queued_jobs = await self._find(jobs_table.c.status == "queued")
        workflows = await DBOS.list_workflows_async(
            status=["PENDING", "ENQUEUED"], queue_name=self._queue_name, **_WITHOUT_DATA
        )
        live_nodes = await self.database.run(lambda db: nodes.list_alive(db, self._node_timeout))
        busy_nodes = set()
        for workflow in workflows:
            if workflow.status == "PENDING" and workflow.executor_id:
                busy_nodes.add(workflow.executor_id)
        dead_nodes = busy_nodes - live_nodes
        if dead_nodes:
            log.warning("The jobs of %s go on elsewhere.", ", ".join(dead_nodes))
            await DBOS.recover_workflows_async(list(dead_nodes))

        workflow_ids = {workflow.workflow_id for workflow in workflows}
        for job in queued_jobs:
            if job.workflow_id not in workflow_ids:
                await self._submit(job)


async def _delete_old_workflows() -> None:
    """Delete DBOS's records of finished workflows. What clients see of a job is in Hobgate's own tables."""
    cutoff = datetime.datetime.now(datetime.UTC) - MAX_FINISHED_WORKFLOW_AGE
    workflows = await DBOS.list_workflows_async(
        status=["SUCCESS", "ERROR"],
        completed_before=cutoff.isoformat(),
        limit=MAX_WORKFLOWS_PER_DELETE,
        **_WITHOUT_DATA,
    )
    await DBOS.delete_workflows_async([workflow.workflow_id for workflow in workflows])
