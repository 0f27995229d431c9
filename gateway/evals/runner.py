"""Works through a job's samples. Each result is stored as it comes, so that none is made twice."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import dataclass

import msgspec

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.evals import sample_store as store
from gateway.evals.context import AttemptError
from gateway.evals.costs import add_costs
from gateway.evals.types import Output, Result, Sample, Score, Solver, Summary
from gateway.jobs.journal import Journal
from gateway.storage.sql.database import Database

_SHOWN_EVERY_SECONDS = 0.25
_FAILURES_TO_GIVE_UP = 5
_ANSWERED = (ErrorCode.INVALID_INPUT, ErrorCode.PARSE_ERROR)
"""Failures that show that the model is there."""


@dataclass(frozen=True, kw_only=True)
class EvalSpec:
    """What a kind of job does with each sample."""

    model: str = ""
    """For samples that name none."""
    solver: Solver
    scorer: Callable[[Sample, Output], Awaitable[list[Score]]]
    summary: Summary
    outlives_a_model: bool = False
    """Whether a model that is down fails its remaining samples, and not the job."""
    finish: Callable[[Result], None] = lambda result: None


async def read_pages(database: Database, batch: str, *, finished: bool) -> AsyncIterator[list[tuple[int, str]]]:
    after = -1
    while page := await database.run(lambda db, last=after: store.page(db, batch, last, finished=finished)):  # type: ignore[misc]
        yield page
        after = page[-1][0]


async def attempt_sample(method: EvalSpec, sample: Sample, refusal: GatewayError | None = None) -> Result:
    """Solve and score one sample. With `refusal` it is not tried."""
    model, output, marks, failure = sample.model or method.model, Output(response=""), None, None
    is_answered = False
    try:
        if refusal:
            raise refusal
        output, is_answered = await method.solver(sample), True
        marks = await method.scorer(sample, output)
    except GatewayError as error:
        failure = {
            "code": error.code.value,
            "message": error.message,
            "stage": "scoring" if is_answered else "model",
        }
        if isinstance(error, AttemptError) and is_answered:
            output.cost = add_costs(output.cost, error.output.cost)
        elif isinstance(error, AttemptError):
            output = error.output
    output.cost = add_costs(output.cost, *(mark.cost for mark in marks or ()))
    checks = [
        jsontext.without_nulls(
            {"type": c.type, "weight": c.weight, "score": m.score, "passed": m.passed, "detail": m.detail}
        )
        for c, m in zip(sample.checks, marks or (), strict=False)
    ]
    quality = 100 * sum(c["score"] * c["weight"] for c in checks) / (sum(c["weight"] for c in checks) or 1)
    return Result(
        **msgspec.structs.asdict(output),
        index=sample.index,
        id=sample.id,
        digest=sample.digest,
        model=model,
        question=sample.question,
        expected=" | ".join(sample.answers) or None,
        correct=marks is not None and all(mark.passed for mark in marks),
        quality=None if failure and is_answered else round(quality, 2),
        error=failure,
        checks=checks,
        category=sample.category,
        tool_mode=sample.tool_mode,
    )


class Runner:
    def __init__(
        self,
        journal: Journal,
        database: Database,
        method: EvalSpec,
        elsewhere: Callable[[int], Awaitable[Result]] | None,
    ) -> None:
        """`elsewhere` has another node attempt the sample with that number."""
        self._journal, self._database, self._method, self._elsewhere = journal, database, method, elsewhere
        self._done, self._spent, self._moved = 0, 0.0, asyncio.Event()
        self._failures: Counter[str] = Counter()
        self._down: dict[str, GatewayError] = {}
        self._stop: Json | None = None

    async def run(self) -> Json | None:
        """The error that ended it early, if any. The summary is noted in any case."""
        batch, queue = self._journal.job.id, asyncio.Queue[tuple[int, str] | None](1)
        try:
            async for page in read_pages(self._database, batch, finished=True):
                for _, text in page:
                    self._count(msgspec.json.decode(text, type=Result))
            async with asyncio.TaskGroup() as group:
                shower = group.create_task(self._show_progress())
                workers = [
                    group.create_task(self._work(queue)) for _ in range(self._journal.job.request["concurrency"])
                ]
                async for page in read_pages(self._database, batch, finished=False):
                    for entry in page:
                        await queue.put(entry)
                    if self._stop:
                        break
                for _ in workers:
                    await queue.put(None)
                await asyncio.wait(workers)
                shower.cancel()
        except ExceptionGroup as failures:
            raise failures.exceptions[0] from None
        finally:
            self._journal.note(**self._progress(), **await asyncio.to_thread(self._method.summary.state))
        return self._stop

    async def _work(self, queue: asyncio.Queue[tuple[int, str] | None]) -> None:
        batch, most = self._journal.job.id, self._journal.job.request["max_cost"]
        while entry := await queue.get():
            if most is not None and self._spent and self._spent >= most:
                message = f"It has spent ${self._spent:.4f}, and its limit is ${most:g}. Resume it with a higher one."
                self._stop = self._stop or {"code": "max_cost", "message": message}
            if self._stop:
                continue
            result = await self._result(entry[0], msgspec.json.decode(entry[1], type=Sample))
            self._method.finish(result)
            self._count(result)
            stored = (entry[0], jsontext.to_text(result), bool(result.error))
            await asyncio.shield(self._database.run(lambda db, stored=stored: store.finish(db, batch, *stored)))  # type: ignore[misc]
            self._moved.set()

    async def _show_progress(self) -> None:
        while await self._moved.wait():
            self._moved.clear()
            await self._journal.show_progress(**self._progress())
            await asyncio.sleep(_SHOWN_EVERY_SECONDS)

    async def _result(self, number: int, sample: Sample) -> Result:
        if down := self._down.get(sample.model or self._method.model):
            return await attempt_sample(
                self._method, sample, down.reworded(f"It was not asked, after this failure. {down}")
            )
        result = await (self._elsewhere(number) if self._elsewhere else attempt_sample(self._method, sample))
        if result.error and result.error["stage"] == "model":
            self._note_failure(result.model, GatewayError(ErrorCode(result.error["code"]), result.error["message"]))
        else:
            self._failures[result.model] = 0
        return result

    def _note_failure(self, model: str, error: GatewayError) -> None:
        self._failures[model] = 0 if error.code in _ANSWERED else self._failures[model] + 1
        if self._failures[model] < _FAILURES_TO_GIVE_UP:
            return
        if self._method.outlives_a_model:
            self._down.setdefault(model, error)
        else:
            self._stop = {
                "code": error.code.value,
                "message": f"{_FAILURES_TO_GIVE_UP} samples in a row failed. {error}",
            }

    def _count(self, result: Result) -> None:
        self._done, self._spent = self._done + 1, self._spent + (result.cost or 0)
        self._method.summary.add(result)

    def _progress(self) -> Json:
        return {"done": self._done, "total": self._journal.job.state["total"], "spent": round(self._spent, 6)}
