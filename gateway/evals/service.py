"""What the routes for bakeoffs, evaluations, self-tests and the judge do. It lives on the jobs' own loop."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import msgspec

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.agents.models import GatewayModels
from gateway.agents.requests import RunRequest
from gateway.agents.service import AgentService
from gateway.config.settings import Settings
from gateway.evals import bakeoff, evaluation, plans, selftest
from gateway.evals import document_store as documents
from gateway.evals import sample_store as store
from gateway.evals.context import NO_SANDBOX, EvalContext
from gateway.evals.data.rows import Row
from gateway.evals.estimate import CostEstimator, check_affordable
from gateway.evals.recommender import Recommender
from gateway.evals.requests import JudgeRequest, Rubric, UploadRequest
from gateway.evals.runner import EvalSpec, Runner, attempt_sample, read_pages
from gateway.evals.scoring.checks import validate_check
from gateway.evals.scoring.judge import DEFAULT_RUBRIC, judge
from gateway.evals.types import Result, Sample
from gateway.jobs.cluster import ClusterJobs
from gateway.jobs.engine import JobKind, Jobs
from gateway.jobs.journal import Journal
from gateway.jobs.records import ENDED, JobRecord, new_id
from gateway.storage.mirror import Mirror

_PLANS: dict[str, Callable[["EvalService", Any, str], Awaitable[plans.Plan]]] = {
    "bakeoff": plans.plan_bakeoff,
    "evaluation": plans.plan_evaluation,
    "selftest": plans.plan_selftest,
}
_METHODS: dict[str, Callable[[EvalContext, Journal], EvalSpec]] = {
    "bakeoff": bakeoff.method,
    "evaluation": lambda bench, journal: evaluation.method(bench, journal.job),
    "selftest": selftest.method,
}
_STORED_AT_ONCE = 50


class EvalService:
    def __init__(
        self, jobs: Jobs, agents: AgentService, settings: Settings, models: GatewayModels, mirror: Mirror | None
    ) -> None:
        """Register bakeoffs, evaluations and self-tests as kinds of job. `mirror` is None outside a cluster."""
        self.bench = EvalContext(models, agents.sandbox, agents.policy, self._run_agent)
        self.settings = settings
        self.agent_tools = agents.tools.list_usable
        self._jobs = jobs
        self._agents = agents
        self._run = jobs.database.run
        self._recommender = Recommender(settings, mirror)
        for kind in _METHODS:
            jobs.register(kind, JobKind(run=self.work, run_sample=self.work_on_sample))
        jobs.on_heartbeat(self._recommender.sync)

    async def start(self, kind: str, asked: Any, caller: str) -> Json:
        """The job, or in a dry run only its size and estimate."""
        plan, upload = await _PLANS[kind](self, asked, caller), getattr(asked, "upload", None)
        request = plan.request | {name: getattr(asked, name) for name in ("concurrency", "max_cost", "restart")}
        batch = await self._batch(kind, upload, caller)
        try:
            while texts := await asyncio.to_thread(
                lambda: [jsontext.to_text(one) for one in islice(plan.samples, _STORED_AT_ONCE)]
            ):
                await self._run(lambda db: store.add(db, batch, [(text, None) for text in texts]))
            facts: Json = {
                "total": await self._run(lambda db: store.count(db, batch)),
                "estimate": await self._survey(batch, request, caller),
            }
            if asked.dry_run:
                return plan.state | facts
            check_affordable(facts["estimate"], asked.max_cost)
            if kind == "evaluation":
                facts["version"] = (
                    await self._run(lambda db: documents.save(db, kind, plan.state["name"], {"id": batch}))
                )["version"]
            state = plan.state | facts | {"done": 0, "spent": 0, "error": None}
            await self._jobs.start(kind, request | {"caller": caller}, state, batch)
            return (await self._jobs.get(batch)).to_json()
        finally:
            if not upload and not await self._jobs.exists(batch):
                await self._run(lambda db: store.discard(db, batch))

    async def upload(self, asked: UploadRequest, caller: str) -> str:
        def texts() -> list[tuple[str, str | None]]:
            try:
                for check in (check for one in asked.samples for check in one.sample.checks):
                    if validate_check(check) != check:
                        raise ValueError(f"the value of the check '{check.type}' is in short form")
            except ValueError as error:
                raise invalid_input(f"In `samples`, {error}.", "samples") from None
            return [
                (jsontext.to_text(one.sample), jsontext.to_text(one.result) if one.result else None)
                for one in asked.samples
            ]

        pairs, batch = await asyncio.to_thread(texts), await self._batch("evaluation", asked.upload, caller)
        await self._run(lambda db: store.add(db, batch, pairs))
        return batch

    async def results(self, job_id: str, after: int) -> list[tuple[int, str]]:
        """The next page, with each result's number."""
        return await self._run(lambda db: store.page(db, job_id, after, finished=True))

    async def resume(self, job: JobRecord, max_cost: float | None) -> None:
        """Samples that failed are tried again."""
        if job.status in ("cancelled", "failed"):
            await self._run(lambda db: store.forget_failures(db, job.id))
        await self._jobs.resume(job.id, {} if max_cost is None else {"max_cost": max_cost})

    async def delete(self, job: JobRecord) -> None:
        if job.status not in ENDED:
            raise GatewayError(ErrorCode.INVALID_INPUT, f"It is {job.status}. Cancel it first.", status=409)
        await self._run(lambda db: store.discard(db, job.id))

    async def judge(self, asked: JudgeRequest, caller: str) -> Json:
        rubric, name = await self.rubric(asked.rubric)
        bench = replace(self.bench, caller=caller)
        return await judge(bench, asked.model, rubric, asked.question, asked.answer, asked.gold) | {"rubric": name}

    async def document(self, kind: str, reference: str) -> Json:
        return await self._run(lambda db: documents.find(db, kind, reference))

    async def list_documents(self, kind: str) -> list[Json]:
        """Return the last version of each prompt, rubric or test."""
        return await self._run(lambda db: documents.latest(db, kind))

    async def list_document_versions(self, kind: str, reference: str) -> list[Json]:
        """Return every version of a document, the newest first, or raise `GatewayError` if there is none."""
        document = await self.document(kind, reference)
        return await self._run(lambda db: documents.versions(db, kind, document["name"]))

    async def save_document(self, kind: str, name: str, body: Json) -> Json:
        """Store the body as the name's next version, unless it equals the last one. Return that version."""
        return await self._run(lambda db: documents.save(db, kind, name, body))

    async def delete_document(self, kind: str, name: str) -> None:
        """Delete every version of a document."""
        await self._run(lambda db: documents.remove(db, kind, name))

    async def check_test(self, test: Json) -> None:
        """Raises for one that no bakeoff could run."""
        await asyncio.to_thread(bakeoff.read_tasks, iter([Row("The test", test)]), "The test")

    async def saved_tests(self) -> list[Json]:
        if not (tests := await self._run(lambda db: documents.latest(db, "test"))):
            raise invalid_input("No test is saved yet. Save one in the console's chat, or POST /tests.", "suite")
        return [test | {"id": test["name"]} for test in tests]

    async def rubric(self, given: str | Rubric | None) -> tuple[Rubric, str]:
        """With its name and version."""
        if not isinstance(given, str):
            return given or DEFAULT_RUBRIC, (given or DEFAULT_RUBRIC).name
        found = await self.document("rubric", given)
        return msgspec.convert(
            {key: found[key] for key in ("name", "criteria")}, Rubric
        ), f"{found['name']}@{found['version']}"

    async def work(self, journal: Journal) -> tuple[str, Json]:
        job = journal.job
        method = _METHODS[job.kind](replace(self.bench, caller=job.request["caller"]), journal)

        # The other kinds compare models' times, which only one machine can do fairly.
        jobs = self._jobs
        elsewhere = (
            partial(_on_any_node, jobs, job) if isinstance(jobs, ClusterJobs) and job.kind == "evaluation" else None
        )

        async def run() -> Json:
            return {"error": await Runner(journal, jobs.database, method, elsewhere).run(), **journal.notes}

        state = await journal.step("samples", run, dict)
        if (
            job.kind == "bakeoff"
            and job.request["recommend"]
            and not state["error"]
            and state["recommendation"]["heavy"]
        ):
            names = self.bench.models.router.names
            routes = (
                [str(target) for model in models for target in names.resolve(model)]
                for models in bakeoff.recommended_routes(state)
            )
            await asyncio.to_thread(self._recommender.save, job.id, *routes)
        return "failed" if state["error"] else "succeeded", state

    async def work_on_sample(self, job: JobRecord, number: int) -> str:
        sample = msgspec.json.decode(await self._run(lambda db: store.one(db, job.id, number)), type=Sample)
        method = evaluation.method(replace(self.bench, caller=job.request["caller"]), job)
        return jsontext.to_text(await attempt_sample(method, sample))

    async def _run_agent(self, run_id: str, request: Json, files: dict[str, bytes]) -> Json:
        return await self._agents.runs.run_to_end(run_id, msgspec.convert(request, RunRequest), files)

    async def _batch(self, kind: str, upload: str | None, caller: str) -> str:
        batch = upload or new_id(kind)
        if not upload:
            await self._run(lambda db: store.open_batch(db, batch, caller))
        elif not await self._run(lambda db: store.is_unclaimed(db, batch, caller)):
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no unused upload '{batch[:100]}'.", param="upload")
        return batch

    async def _survey(self, batch: str, request: Json, caller: str) -> Json:
        """The estimate. Raises if a sample cannot be run."""
        estimate, can_run_code = CostEstimator(request), None
        async for sample in self._waiting(batch):
            estimate.add(sample)
            if request.get("solver") == "given" and sample.response is None:
                raise invalid_input(f"The sample '{sample.id}' has no `response` to score.")
            if any(check.type == "python" for check in sample.checks) and not (
                can_run_code := can_run_code or await self.bench.can_run_code()
            ):
                raise GatewayError(ErrorCode.PERMISSION_DENIED, NO_SANDBOX)
        return await estimate.state(self.bench, caller)

    async def _waiting(self, batch: str) -> AsyncIterator[Sample]:
        async for page in read_pages(self._jobs.database, batch, finished=False):
            for _, text in page:
                yield msgspec.json.decode(text, type=Sample)


async def _on_any_node(jobs: ClusterJobs, job: JobRecord, number: int) -> Result:
    if not (text := await jobs.share_sample(job, number)):
        await asyncio.Future()  # The job has ended, and is about to be stopped.
    return msgspec.json.decode(text, type=Result)
