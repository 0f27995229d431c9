"""This module serves the routes of bakeoffs, evaluations, self-tests and the judge, and runs their jobs."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from itertools import islice

import msgspec

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.agents.models import GatewayModels
from gateway.agents.service import AgentService
from gateway.config.settings import Settings
from gateway.evals import bakeoff, evaluation, plans, sample_store, selftest
from gateway.evals.context import EvalContext
from gateway.evals.data.rows import Row
from gateway.evals.document_store import DocumentStore
from gateway.evals.estimate import CostEstimator, check_affordable
from gateway.evals.recommender import Recommender
from gateway.evals.requests import (
    BakeoffRequest,
    EvaluationRequest,
    JudgeRequest,
    SelftestRequest,
    Uploaded,
    UploadRequest,
)
from gateway.evals.runner import EvalSpec, Runner, attempt_sample, read_pages
from gateway.evals.sample_store import StoredJson
from gateway.evals.scoring.checks import validate_check
from gateway.evals.scoring.judge import judge
from gateway.evals.stored_requests import StoredBakeoff, StoredEvaluation, StoredRequest, StoredSelftest
from gateway.evals.types import Result, Sample
from gateway.jobs.cluster import ClusterJobs
from gateway.jobs.engine import JobKind, Jobs
from gateway.jobs.journal import Journal
from gateway.jobs.records import ENDED, JobRecord, new_id
from gateway.storage.mirror import Mirror

_SAMPLES_PER_TRANSACTION = 50

MeasurementRequest = BakeoffRequest | EvaluationRequest | SelftestRequest


class EvalService:
    """This class starts, runs, resumes and deletes measurements. It lives on the jobs' event loop."""

    def __init__(
        self, jobs: Jobs, agents: AgentService, settings: Settings, models: GatewayModels, mirror: Mirror | None
    ) -> None:
        """Register bakeoffs, evaluations and self-tests as kinds of job. `mirror` is None outside a cluster."""
        self.documents = DocumentStore(jobs.database)
        self._jobs = jobs
        self._database = jobs.database
        self._settings = settings
        self._list_agent_tools = agents.tools.list_usable
        self._context = EvalContext(models, agents.sandbox, agents.policy, agents.runs.run_to_end)
        self._verdicts = agents.verdicts
        self._recommender = Recommender(settings, mirror)
        jobs.register("bakeoff", JobKind(run=self._run_bakeoff))
        jobs.register("evaluation", JobKind(run=self._run_evaluation, run_sample=self._run_evaluation_sample))
        jobs.register("selftest", JobKind(run=self._run_selftest))
        jobs.on_heartbeat(self._recommender.sync)

    async def start(self, kind: str, body: MeasurementRequest, caller: str) -> Json:
        """Store and check the samples, start the job and return it. A dry run returns only its size and estimate."""
        context = self._context.for_caller(caller)
        plan = await self._plan(body, context)
        upload_id = body.upload if isinstance(body, EvaluationRequest) else None
        batch_id = await self._open_batch(kind, upload_id, caller)
        try:
            await self._store_samples(batch_id, plan.samples)
            state = dict(plan.state)
            state["total"] = await self._database.run(lambda db: sample_store.count_samples(db, batch_id))
            state["estimate"] = await self._check_and_estimate(batch_id, plan.request, context)
            if body.dry_run:
                return state
            check_affordable(state["estimate"], body.max_cost)
            if kind == "evaluation":  # Evaluations with the same name are numbered as its versions.
                document = await self.documents.save(kind, state["name"], {"id": batch_id})
                state["version"] = document["version"]
            state |= {"done": 0, "spent": 0, "error": None}
            await self._jobs.start(kind, msgspec.to_builtins(plan.request), state, batch_id)
            job = await self._jobs.get(batch_id)
            return job.to_json()
        finally:
            # An upload is kept, so that the client can use it after a dry run or a refusal.
            if not upload_id and not await self._jobs.exists(batch_id):
                await self._database.run(lambda db: sample_store.delete_batch(db, batch_id))

    async def upload(self, body: UploadRequest, caller: str) -> str:
        """Store samples for an evaluation that has not started yet, and return the upload's id."""
        pairs = await asyncio.to_thread(_validate_and_encode_upload, body.samples)
        batch_id = await self._open_batch("evaluation", body.upload, caller)
        await self._database.run(lambda db: sample_store.add_samples(db, batch_id, pairs))
        return batch_id

    async def read_results(self, job_id: str, after: int) -> list[StoredJson]:
        """Return a page of the job's results whose numbers are above `after`."""
        return await self._database.run(lambda db: sample_store.read_page(db, job_id, after, finished=True))

    async def resume(self, job: JobRecord, max_cost: float | None) -> None:
        """Continue a job, perhaps with a new limit on its cost. Samples that ended in an error are tried again."""
        if job.status in ("cancelled", "failed"):
            await self._database.run(lambda db: sample_store.clear_failed_results(db, job.id))
        request_changes = {} if max_cost is None else {"max_cost": max_cost}
        await self._jobs.resume(job.id, request_changes)

    async def delete(self, job: JobRecord) -> None:
        """Delete a job that has ended, with its samples and results."""
        if job.status not in ENDED:
            raise GatewayError(ErrorCode.INVALID_INPUT, f"It is {job.status}. Cancel it first.", status=409)
        await self._database.run(lambda db: sample_store.delete_batch(db, job.id))

    async def judge(self, body: JudgeRequest, caller: str) -> Json:
        """Return the judge's verdict on one answer, with the name of the rubric."""
        rubric, rubric_name = await plans.resolve_rubric(body.rubric, self.documents)
        context = self._context.for_caller(caller)
        verdict = await judge(context, body.model, rubric, body.question, body.answer, body.gold)
        return verdict | {"rubric": rubric_name}

    async def check_test(self, test: Json) -> None:
        """Raise `GatewayError` if no bakeoff could run the test that a client wants to save."""
        await asyncio.to_thread(bakeoff.read_tasks, iter([Row("The test", test)]), "The test")

    async def _plan(self, body: MeasurementRequest, context: EvalContext) -> plans.Plan:
        match body:
            case BakeoffRequest():
                return await plans.plan_bakeoff(body, context, self.documents)
            case EvaluationRequest():
                return await plans.plan_evaluation(body, context, self.documents, self._settings)
            case SelftestRequest():
                return await plans.plan_selftest(body, context, self._list_agent_tools)

    async def _open_batch(self, kind: str, upload_id: str | None, caller: str) -> str:
        """Return the id of the batch to fill, which is the caller's unused upload or else a new batch."""
        if not upload_id:
            batch_id = new_id(kind)
            await self._database.run(lambda db: sample_store.create_batch(db, batch_id, caller))
            return batch_id
        if not await self._database.run(lambda db: sample_store.is_unclaimed(db, upload_id, caller)):
            message = f"There is no unused upload '{upload_id[:100]}'."
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, message, param="upload")
        return upload_id

    async def _store_samples(self, batch_id: str, samples: Iterator[Sample]) -> None:
        """Store the samples a few at a time, so that a large data set is never in memory whole."""

        def read_chunk() -> list[tuple[str, str | None]]:
            return [(jsontext.to_text(sample), None) for sample in islice(samples, _SAMPLES_PER_TRANSACTION)]

        while chunk := await asyncio.to_thread(read_chunk):
            await self._database.run(partial(sample_store.add_samples, batch_id=batch_id, pairs=chunk))

    async def _check_and_estimate(self, batch_id: str, request: StoredRequest, context: EvalContext) -> Json:
        """Return the estimated cost of the unfinished samples. Raise `GatewayError` if one of them cannot be run."""
        estimator = CostEstimator(request)
        needs_responses = isinstance(request, StoredEvaluation) and request.solver == "given"
        is_sandbox_checked = False
        async for page in read_pages(self._database, batch_id, finished=False):
            for stored in page:
                sample = msgspec.json.decode(stored.text, type=Sample)
                estimator.add(sample)
                if needs_responses and sample.response is None:
                    raise invalid_input(f"The sample '{sample.id}' has no `response` to score.")
                if sample.has_check("python") and not is_sandbox_checked:
                    await context.check_can_run_code()
                    is_sandbox_checked = True
        return await estimator.price(context)

    async def _run_bakeoff(self, journal: Journal) -> tuple[str, Json]:
        request = msgspec.convert(journal.job.request, StoredBakeoff)
        spec = bakeoff.build_spec(self._context.for_caller(request.caller), journal)
        status, state = await self._run_samples(journal, request, spec)
        if status != "succeeded":
            return status, state
        state["recommendation"] = bakeoff.recommend(state["ranking"])
        if request.recommend and state["recommendation"]["heavy"]:
            journal.is_finishing = True  # A bakeoff that moves the aliases must not end as cancelled.
            small_models, heavy_models = bakeoff.recommended_routes(state)
            small_targets = self._resolve_targets(small_models)
            heavy_targets = self._resolve_targets(heavy_models)
            await asyncio.to_thread(self._recommender.save, journal.job.id, small_targets, heavy_targets)
        return status, state

    def _resolve_targets(self, models: list[str]) -> list[str]:
        resolver = self._context.models.router.names
        return [str(target) for model in models for target in resolver.resolve(model)]

    async def _run_evaluation(self, journal: Journal) -> tuple[str, Json]:
        job = journal.job
        request = msgspec.convert(job.request, StoredEvaluation)
        spec = evaluation.build_spec(self._context.for_caller(request.caller), request, job.attempt_id)
        # Only an evaluation is shared out. The other kinds compare models' times, which is fair only on one machine.
        attempt_in_cluster = None
        if isinstance(self._jobs, ClusterJobs):
            attempt_in_cluster = partial(_attempt_on_any_node, self._jobs, job)
        status, state = await self._run_samples(journal, request, spec, attempt_in_cluster)
        # Learning comes last, so that no sample is helped by a skill from another sample of the same evaluation.
        if request.learn and status == "succeeded":
            await journal.step("learn", partial(self._teach_agent, job.id, request.caller), type(None))
        return status, state

    async def _teach_agent(self, job_id: str, caller: str) -> None:
        """Have the agent learn from each of the evaluation's runs that was scored."""
        async for page in read_pages(self._database, job_id, finished=True):
            for stored in page:
                result = msgspec.json.decode(stored.text, type=Result)
                if result.run_id and result.checks:
                    await self._verdicts.learn_from_score(result.run_id, caller, correct=result.correct)

    async def _run_evaluation_sample(self, job: JobRecord, number: int) -> str:
        """Attempt one sample of an evaluation that any node may be running, and return the result's JSON."""
        text = await self._database.run(lambda db: sample_store.read_sample(db, job.id, number))
        request = msgspec.convert(job.request, StoredEvaluation)
        spec = evaluation.build_spec(self._context.for_caller(request.caller), request, job.attempt_id)
        result = await attempt_sample(spec, msgspec.json.decode(text, type=Sample))
        return jsontext.to_text(result)

    async def _run_selftest(self, journal: Journal) -> tuple[str, Json]:
        request = msgspec.convert(journal.job.request, StoredSelftest)
        spec = selftest.build_spec(self._context.for_caller(request.caller), request, journal.job.state)
        return await self._run_samples(journal, request, spec)

    async def _run_samples(
        self,
        journal: Journal,
        request: StoredRequest,
        spec: EvalSpec,
        attempt_in_cluster: Callable[[int], Awaitable[Result]] | None = None,
    ) -> tuple[str, Json]:
        """Run the job's samples as one durable step. Return its final status, and the last changes to its state."""

        async def run() -> Json:
            error = await Runner(journal, self._database, request, spec, attempt_in_cluster).run()
            return {"error": error, **journal.notes}

        state = await journal.step("samples", run, dict)
        status = "failed" if state["error"] else "succeeded"
        return status, state


def _validate_and_encode_upload(entries: list[Uploaded]) -> list[tuple[str, str | None]]:
    """Return the JSON of each sample, and of its result if it has one. This function blocks."""
    pairs = []
    for entry in entries:
        _validate_uploaded_checks(entry.sample)
        result_text = jsontext.to_text(entry.result) if entry.result else None
        pairs.append((jsontext.to_text(entry.sample), result_text))
    return pairs


def _validate_uploaded_checks(sample: Sample) -> None:
    """Raise `GatewayError` unless each check is valid and in full form. Expanding one would change the digest."""
    for check in sample.checks:
        try:
            full_check = validate_check(check)
        except ValueError as error:
            raise invalid_input(f"In `samples`, {error}.", "samples") from None
        if full_check != check:
            raise invalid_input(f"In `samples`, the value of the check '{check.type}' is in short form.", "samples")


async def _attempt_on_any_node(jobs: ClusterJobs, job: JobRecord, number: int) -> Result:
    text = await jobs.share_sample(job, number)
    if not text:
        await asyncio.Future()  # The job has ended, so this waits for the cancellation that is about to come.
    return msgspec.json.decode(text, type=Result)
