"""This module works through a job's samples. Each result is stored as it comes, so that none is made twice."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import msgspec

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.evals import sample_store
from gateway.evals.context import AttemptError
from gateway.evals.costs import add_costs
from gateway.evals.sample_store import StoredJson
from gateway.evals.stored_requests import StoredRequest
from gateway.evals.types import Output, Result, Sample, Score, Solver, Summary
from gateway.jobs.journal import Journal
from gateway.storage.sql.database import Database

_PROGRESS_INTERVAL_SECONDS = 0.25
_MAX_CONSECUTIVE_FAILURES = 5
_MAX_REPORTED_CAUSES = 5
_CODES_FROM_A_WORKING_MODEL = (ErrorCode.INVALID_INPUT, ErrorCode.PARSE_ERROR)
"""These failures are the fault of one sample, and show that the model can be reached."""


@dataclass(frozen=True, kw_only=True)
class EvalSpec:
    """This class says how one kind of job solves, scores and summarizes its samples."""

    model: str = ""
    """This is the model of the samples that name none."""
    solver: Solver
    scorer: Callable[[Sample, Output], Awaitable[list[Score]]]
    summary: Summary
    skip_failed_models: bool = False
    """If this is set, a model that keeps failing fails only its own remaining samples, and not the whole job."""
    adjust_result: Callable[[Result], None] | None = None
    """This function may change each result before it is stored."""


async def read_pages(database: Database, batch_id: str, *, finished: bool) -> AsyncIterator[list[StoredJson]]:
    """Yield a batch's results if `finished` is set, and otherwise its samples that have none, a page at a time."""
    last_number = -1
    while True:
        page = await database.run(
            partial(sample_store.read_page, batch_id=batch_id, after=last_number, finished=finished)
        )
        if not page:
            return
        yield page
        last_number = page[-1].number


async def attempt_sample(spec: EvalSpec, sample: Sample) -> Result:
    """Solve and score one sample. A failure of either step is recorded in the result, and is not raised."""
    try:
        output = await spec.solver(sample)
    except GatewayError as error:
        return _failed_result(spec, sample, error)
    try:
        scores = await spec.scorer(sample, output)
    except GatewayError as error:
        if isinstance(error, AttemptError):  # A judge whose reply cannot be read has still been paid.
            output.cost = add_costs(output.cost, error.output.cost)
        return _build_result(spec, sample, output, [], quality=None, error=_describe_error(error, "scoring"))
    return _build_result(spec, sample, output, scores, quality=_weighted_quality(sample, scores), error=None)


def _failed_result(spec: EvalSpec, sample: Sample, error: GatewayError) -> Result:
    """Return the result of a sample that the model did not answer."""
    output = error.output if isinstance(error, AttemptError) else Output(response="")
    return _build_result(spec, sample, output, [], quality=0.0, error=_describe_error(error, "model"))


def _describe_error(error: GatewayError, stage: Literal["model", "scoring"]) -> Json:
    return {"code": error.code.value, "message": error.message, "stage": stage}


def _weighted_quality(sample: Sample, scores: list[Score]) -> float:
    """Return the weighted mean of the checks' scores, from 0 to 100."""
    pairs = list(zip(sample.checks, scores, strict=False))
    if not pairs:
        return 0.0
    weighted_sum = sum(score.score * check.weight for check, score in pairs)
    total_weight = sum(check.weight for check, _ in pairs)
    return round(100 * weighted_sum / total_weight, 2)


def _build_result(
    spec: EvalSpec, sample: Sample, output: Output, scores: list[Score], *, quality: float | None, error: Json | None
) -> Result:
    output.cost = add_costs(output.cost, *(score.cost for score in scores))
    checks = []
    for check, score in zip(sample.checks, scores, strict=False):
        entry = {
            "type": check.type,
            "weight": check.weight,
            "score": score.score,
            "passed": score.passed,
            "detail": score.detail,
        }
        checks.append(jsontext.without_nulls(entry))
    return Result(
        **msgspec.structs.asdict(output),
        index=sample.index,
        id=sample.id,
        digest=sample.digest,
        model=sample.model or spec.model,
        question=sample.question,
        expected=" | ".join(sample.answers) or None,
        correct=error is None and all(score.passed for score in scores),
        quality=quality,
        error=error,
        checks=checks,
        category=sample.category,
        tool_mode=sample.tool_mode,
    )


class Runner:
    """This class runs the unfinished samples of one job, several at a time, and reports its progress."""

    def __init__(
        self,
        journal: Journal,
        database: Database,
        request: StoredRequest,
        spec: EvalSpec,
        attempt_in_cluster: Callable[[int], Awaitable[Result]] | None,
    ) -> None:
        """If `attempt_in_cluster` is given, it is called with each sample's number to have any node attempt it."""
        self._journal = journal
        self._database = database
        self._request = request
        self._spec = spec
        self._attempt_in_cluster = attempt_in_cluster
        self._batch_id = journal.job.id
        self._queue: asyncio.Queue[StoredJson | None] = asyncio.Queue(maxsize=1)
        """The queue carries samples to the workers. None tells a worker to end."""
        self._done_count = 0
        self._spent_dollars = 0.0
        self._progress_changed = asyncio.Event()
        self._consecutive_failures: Counter[str] = Counter()
        self._skipped_models: dict[str, GatewayError] = {}
        self._stop_error: Json | None = None
        self._has_scored_answer = False
        self._first_errors: dict[str, Json] = {}
        """This holds the first error of each model that has had one."""

    async def run(self) -> Json | None:
        """Run the samples, and return the job's error if it stopped early, or if every sample ended in an error.

        The summary is noted in the journal however the job ends.
        """
        try:
            await self._count_stored_results()
            async with asyncio.TaskGroup() as group:
                progress_task = group.create_task(self._report_progress())
                workers = [group.create_task(self._run_worker()) for _ in range(self._request.concurrency)]
                await self._queue_samples()
                for _ in workers:
                    await self._queue.put(None)
                await asyncio.wait(workers)
                progress_task.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            summary = await asyncio.to_thread(self._spec.summary.state)
            self._journal.note(**self._progress(), **summary)
        return self._stop_error or self._describe_total_failure()

    def _describe_total_failure(self) -> Json | None:
        """Return an error with each model's cause if every sample has failed, since the job then measured nothing."""
        if self._has_scored_answer or not self._first_errors:
            return None
        errors = list(self._first_errors.items())[:_MAX_REPORTED_CAUSES]
        causes = [error["message"] if len(errors) == 1 else f"{model}: {error['message']}" for model, error in errors]
        _, first_error = errors[0]
        return {"code": first_error["code"], "message": f"Every sample failed. {' '.join(causes)}"}

    async def _count_stored_results(self) -> None:
        """Count the results that a resumed job already has."""
        async for page in read_pages(self._database, self._batch_id, finished=True):
            for stored in page:
                self._count_result(msgspec.json.decode(stored.text, type=Result))

    async def _queue_samples(self) -> None:
        async for page in read_pages(self._database, self._batch_id, finished=False):
            for stored in page:
                await self._queue.put(stored)
            if self._stop_error:
                return

    async def _run_worker(self) -> None:
        """Attempt samples from the queue. Once the job is stopping, only drain it, so that no `put` waits for ever."""
        while stored := await self._queue.get():
            self._stop_if_over_budget()
            if self._stop_error:
                continue
            result = await self._attempt(stored.number, msgspec.json.decode(stored.text, type=Sample))
            if self._spec.adjust_result:
                self._spec.adjust_result(result)
            self._count_result(result)
            await self._save_result(stored.number, result)
            self._progress_changed.set()

    def _stop_if_over_budget(self) -> None:
        spent = self._spent_dollars
        max_cost = self._request.max_cost
        if self._stop_error or max_cost is None:
            return
        if spent and spent >= max_cost:  # A limit of 0 still lets free models run.
            message = f"It has spent ${spent:.4f}, and its limit is ${max_cost:g}. Resume it with a higher one."
            self._stop_error = {"code": "max_cost", "message": message}

    async def _attempt(self, number: int, sample: Sample) -> Result:
        """Attempt one sample, unless its model is being skipped, and keep count of that model's failures."""
        earlier_error = self._skipped_models.get(sample.model or self._spec.model)
        if earlier_error:
            error = earlier_error.reworded(f"It was not asked, after this failure. {earlier_error}")
            return _failed_result(self._spec, sample, error)
        if self._attempt_in_cluster:
            result = await self._attempt_in_cluster(number)
        else:
            result = await attempt_sample(self._spec, sample)
        if result.error and result.is_model_failure:
            self._count_failure(result.model, GatewayError(ErrorCode(result.error["code"]), result.error["message"]))
        else:
            self._consecutive_failures[result.model] = 0
        return result

    def _count_failure(self, model: str, error: GatewayError) -> None:
        """Count a failed call. After too many in a row, skip the model or stop the job."""
        if error.code in _CODES_FROM_A_WORKING_MODEL:
            self._consecutive_failures[model] = 0
            return
        self._consecutive_failures[model] += 1
        if self._consecutive_failures[model] < _MAX_CONSECUTIVE_FAILURES:
            return
        if self._spec.skip_failed_models:
            self._skipped_models.setdefault(model, error)
        else:
            message = f"{_MAX_CONSECUTIVE_FAILURES} samples in a row failed. {error}"
            self._stop_error = {"code": error.code.value, "message": message}

    def _count_result(self, result: Result) -> None:
        self._done_count += 1
        self._spent_dollars += result.cost or 0
        self._spec.summary.add(result)
        if result.error:
            self._first_errors.setdefault(result.model, result.error)
        else:
            self._has_scored_answer = True

    async def _save_result(self, number: int, result: Result) -> None:
        """Store a result even if the job is being cancelled, since it has been paid for."""
        text = jsontext.to_text(result)
        failed = bool(result.error)
        await asyncio.shield(
            self._database.run(lambda db: sample_store.save_result(db, self._batch_id, number, text, failed))
        )

    async def _report_progress(self) -> None:
        """Publish the progress whenever it changes, but not too often, until this task is cancelled."""
        while True:
            await self._progress_changed.wait()
            self._progress_changed.clear()
            await self._journal.show_progress(**self._progress())
            await asyncio.sleep(_PROGRESS_INTERVAL_SECONDS)

    def _progress(self) -> Json:
        total = self._journal.job.state["total"]
        return {"done": self._done_count, "total": total, "spent": round(self._spent_dollars, 6)}
