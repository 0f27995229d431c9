"""Several models on one suite: a ranking, and a recommendation."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from statistics import mean, median

from msgspec.structs import replace

from adapters.errors import GatewayError, invalid_input
from adapters.request import ChatRequest, Json, UserMessage
from gateway.evals import solvers
from gateway.evals.context import EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.data.rows import Row
from gateway.evals.data.source import rows_to_samples
from gateway.evals.requests import Source
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.statistics import differ_significantly, wilson_interval
from gateway.evals.types import Output, Result, Sample
from gateway.jobs.journal import Journal

BUILT_IN_SUITE = Path(__file__).with_name("suite.yaml")
MAX_TASKS = 2000
_POINTS_A_SECOND, _LONGEST_COUNTED = 0.15, 120
_GOOD_ENOUGH = 2 / 3
"""The share of the winner's quality that a small model needs."""


def read_tasks(rows: Iterator[Row], name: str) -> list[Sample]:
    """It blocks."""
    tasks = list(islice(rows_to_samples(rows, Source(dataset=name), "auto"), MAX_TASKS + 1))
    if len(tasks) > MAX_TASKS:
        raise invalid_input(f"A suite has up to {MAX_TASKS:,} tasks. `hobgate eval` takes more.", "suite")
    return tasks


def method(bench: EvalContext, journal: Journal) -> EvalSpec:
    loads: dict[str, float | None] = dict(journal.job.state.get("load_s", {}))
    generate, warm = solvers.generate(bench, "", stream=True, temperature=0), set[str]()

    async def solve(sample: Sample) -> Output:
        """A first small request loads the model, so that no task is timed with that."""
        if (model := str(sample.model)) not in warm:
            warm.add(model)
            with suppress(GatewayError):
                first = await bench.call_model(
                    ChatRequest(model=model, messages=[UserMessage(content="Say OK.")], max_tokens=16)
                )
                loads.setdefault(model, first.elapsed_s)
                await journal.show_progress(load_s=loads)
        return await generate(sample)

    return EvalSpec(
        solver=solve,
        scorer=lambda sample, output: score_attempt(Attempt(sample, output, bench)),
        summary=BakeoffSummary(loads),
        outlives_a_model=True,
        finish=_charge_for_time,
    )


def _charge_for_time(result: Result) -> None:
    if result.quality is not None:
        result.score = round(max(result.quality - min(result.elapsed_s, _LONGEST_COUNTED) * _POINTS_A_SECOND, 0), 2)


class BakeoffSummary:
    def __init__(self, loads: dict[str, float | None]) -> None:
        self._loads = loads
        self._results: defaultdict[str, dict[int, Result]] = defaultdict(dict)

    def add(self, result: Result) -> None:
        self._results[result.model][result.index] = replace(result, question="", response="")

    def state(self) -> Json:
        ranking = [self._standing(model, [*results.values()]) for model, results in self._results.items()]
        ranking.sort(
            key=lambda one: (one["errors"] == one["tasks"], -one["score"], -one["quality"], one["latency_s"] or 0)
        )
        working = [one for one in ranking if one["errors"] < one["tasks"]]
        good = [one for one in working if one["quality"] >= _GOOD_ENOUGH * working[0]["quality"]]
        small = min(good, key=lambda one: one["latency_s"])["model"] if good else None
        ties = [pair for pair in combinations([one["model"] for one in working], 2) if not self._differ(*pair)]
        return {
            "ranking": ranking,
            "ties": ties,
            "recommendation": {"small": small, "heavy": working[0]["model"] if working else None},
        }

    def _differ(self, one: str, other: str) -> bool:
        pairs = (
            (result.quality, theirs.quality)
            for n, result in self._results[one].items()
            if (theirs := self._results[other].get(n))
        )
        return differ_significantly((a, b) for a, b in pairs if a is not None and b is not None)

    def _standing(self, model: str, results: list[Result]) -> Json:
        scored = [one for one in results if one.quality is not None]
        answered = [one for one in results if not (one.error and one.error["stage"] == "model")]
        quality, by_category = mean([one.quality or 0 for one in scored] or [0]), defaultdict(list)
        for one in scored:
            by_category[one.category or "other"].append(one.quality or 0)
        firsts = [one.first_token_s for one in answered if one.first_token_s is not None]
        # A reply with calls comes whole, so it tells nothing of the rate.
        streamed = [
            one for one in answered if one.first_token_s is not None and one.completion_tokens > 1 and not one.calls
        ]
        seconds = sum(one.elapsed_s - (one.first_token_s or 0) for one in streamed)
        return {
            "model": model,
            "score": round(mean([one.score or 0 for one in scored] or [0]), 2),
            "quality": round(quality, 2),
            "quality_interval": [round(100 * end, 1) for end in wilson_interval(quality / 100, len(scored))],
            "categories": {name: round(mean(values), 1) for name, values in by_category.items()},
            "latency_s": round(median(one.elapsed_s for one in answered), 4) if answered else None,
            "first_token_s": round(median(firsts), 4) if firsts else None,
            "tokens_per_s": round(sum(one.completion_tokens - 1 for one in streamed) / seconds, 1) if seconds else None,
            "load_s": self._loads.get(model),
            "cost": add_costs(*(one.cost for one in results)),
            "tasks": len(results),
            "errors": len(results) - len(answered),
            "unscored": len(results) - len(scored),
            "error": next((one.error for one in results if one.error), None),
        }


def recommended_routes(state: Json) -> tuple[list[str], list[str]]:
    """For `auto:small` and `auto:heavy`: the recommended model, and then the rest that answered, best first."""
    heavy = [one["model"] for one in state["ranking"] if one["errors"] < one["tasks"]]
    return sorted(heavy, key=lambda model: model != state["recommendation"]["small"]), heavy
