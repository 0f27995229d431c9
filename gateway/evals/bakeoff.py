"""This module defines the bakeoff, which runs one suite of tasks on several models, ranks them and recommends two."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import combinations, islice
from pathlib import Path
from statistics import mean, median

from msgspec.structs import replace

from adapters.errors import GatewayError, invalid_input
from adapters.local.catalog import CATALOG
from adapters.request import ChatRequest, Json, UserMessage
from gateway.evals.context import EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.data.rows import Row
from gateway.evals.data.source import rows_to_samples
from gateway.evals.requests import Source
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.solvers import generate_solver
from gateway.evals.statistics import differ_significantly, wilson_interval
from gateway.evals.types import Output, Result, Sample, Score
from gateway.jobs.journal import Journal

BUILT_IN_SUITE = Path(__file__).with_name("suite.yaml")
MAX_TASKS = 2000
_PENALTY_POINTS_PER_SECOND = 0.15
_MAX_PENALIZED_SECONDS = 120
_MIN_SMALL_MODEL_QUALITY_SHARE = 2 / 3
"""A model needs this share of the winner's quality to be recommended as the small one."""


def read_tasks(rows: Iterator[Row], suite_name: str) -> list[Sample]:
    """Return a suite's tasks. Raise `GatewayError` for a bad row, or for too many. This function blocks."""
    samples = rows_to_samples(rows, Source(dataset=suite_name), "auto")
    tasks = list(islice(samples, MAX_TASKS + 1))
    if len(tasks) > MAX_TASKS:
        raise invalid_input(f"A suite has up to {MAX_TASKS:,} tasks. `hobgate eval` takes more.", "suite")
    return tasks


def build_spec(context: EvalContext, journal: Journal) -> EvalSpec:
    """Return the solver, scorer and summary of a bakeoff."""
    load_seconds: dict[str, float | None] = dict(journal.job.state.get("load_s", {}))
    warmed_models: set[str] = set()
    generate = generate_solver(context, stream=True, temperature=0)

    async def warm_up(model: str) -> None:
        """Load the model with a small request, so that no task's time includes the loading."""
        request = ChatRequest(model=model, messages=[UserMessage(content="Say OK.")], max_tokens=16)
        with suppress(GatewayError):
            output = await context.call_model(request)
            load_seconds.setdefault(model, output.elapsed_s)
            await journal.show_progress(load_s=load_seconds)

    async def solve(sample: Sample) -> Output:
        model = str(sample.model)
        if model not in warmed_models:
            warmed_models.add(model)
            await warm_up(model)
        return await generate(sample)

    async def score(sample: Sample, output: Output) -> list[Score]:
        return await score_attempt(Attempt(sample, output, context))

    return EvalSpec(
        solver=solve,
        scorer=score,
        summary=BakeoffSummary(load_seconds),
        skip_failed_models=True,
        adjust_result=_apply_time_penalty,
    )


def _apply_time_penalty(result: Result) -> None:
    """Set the result's score, which is its quality less a penalty for each second that it took."""
    if result.quality is not None:
        penalty = min(result.elapsed_s, _MAX_PENALIZED_SECONDS) * _PENALTY_POINTS_PER_SECOND
        result.score = round(max(result.quality - penalty, 0), 2)


class BakeoffSummary:
    """This class ranks the models, and finds those that cannot be told apart."""

    def __init__(self, load_seconds: dict[str, float | None]) -> None:
        self._load_seconds = load_seconds
        self._results_by_model: defaultdict[str, dict[int, Result]] = defaultdict(dict)

    def add(self, result: Result) -> None:
        # The texts are dropped, since every result stays in memory.
        self._results_by_model[result.model][result.index] = replace(result, question="", response="")

    def state(self) -> Json:
        ranking = sorted((self._summarize_model(model) for model in self._results_by_model), key=_ranking_key)
        working = [entry for entry in ranking if _has_answered(entry)]
        pairs = combinations([entry["model"] for entry in working], 2)
        ties = [(first, second) for first, second in pairs if not self._differ_in_quality(first, second)]
        # A bakeoff that is stopped has given its models unequal tasks, so only one that succeeds calls `recommend`.
        return {"ranking": ranking, "ties": ties, "recommendation": {"small": None, "heavy": None}}

    def _differ_in_quality(self, first_model: str, second_model: str) -> bool:
        """Return whether two models differ by more than chance, on the tasks that were scored for both."""
        pairs = []
        for index, first in self._results_by_model[first_model].items():
            second = self._results_by_model[second_model].get(index)
            if second and first.quality is not None and second.quality is not None:
                pairs.append((first.quality, second.quality))
        return differ_significantly(pairs)

    def _summarize_model(self, model: str) -> Json:
        """Return the model's entry in the ranking."""
        results = list(self._results_by_model[model].values())
        scored = [result for result in results if result.quality is not None]
        answered = [result for result in results if not result.is_model_failure]
        quality = _mean_or_zero([result.quality or 0 for result in scored])
        first_token_times = [result.first_token_s for result in answered if result.first_token_s is not None]
        return {
            "model": model,
            "score": round(_mean_or_zero([result.score or 0 for result in scored]), 2),
            "quality": round(quality, 2),
            "quality_interval": [round(100 * end, 1) for end in wilson_interval(quality / 100, len(scored))],
            "categories": _quality_by_category(scored),
            "latency_s": _median_seconds([result.elapsed_s for result in answered]),
            "first_token_s": _median_seconds(first_token_times),
            "tokens_per_s": _tokens_per_second(answered),
            "load_s": self._load_seconds.get(model),
            "cost": add_costs(*(result.cost for result in results)),
            "tasks": len(results),
            "errors": len(results) - len(answered),
            "unscored": len(results) - len(scored),
            "error": next((result.error for result in results if result.error), None),
        }


def _mean_or_zero(values: list[float]) -> float:
    return mean(values) if values else 0


def _median_seconds(times: list[float]) -> float | None:
    return round(median(times), 4) if times else None


def _quality_by_category(results: list[Result]) -> dict[str, float]:
    qualities = defaultdict(list)
    for result in results:
        qualities[result.category or "other"].append(result.quality or 0)
    return {category: round(mean(values), 1) for category, values in qualities.items()}


def _tokens_per_second(results: list[Result]) -> float | None:
    """Return the rate at which tokens came after each reply's first, or None if no reply shows it."""
    token_count = 0
    seconds = 0.0
    for result in results:
        # A reply with tool calls comes whole, so it tells nothing of the rate.
        if result.first_token_s is not None and result.completion_tokens > 1 and not result.calls:
            token_count += result.completion_tokens - 1
            seconds += result.elapsed_s - result.first_token_s
    return round(token_count / seconds, 1) if seconds else None


def _has_answered(entry: Json) -> bool:
    """Return whether the model of an entry in the ranking answered at least one task."""
    return bool(entry["errors"] < entry["tasks"])


def _ranking_key(entry: Json) -> tuple[bool, float, float, float]:
    """Sort by score, then quality, then speed, and put the models that never answered last."""
    return not _has_answered(entry), -entry["score"], -entry["quality"], entry["latency_s"] or 0


def recommend(ranking: list[Json]) -> Json:
    """Recommend the winner as the heavy model, and the quickest that is good enough as the small one."""
    working = _drop_matched_image_models([entry for entry in ranking if _has_answered(entry)])
    if not working:
        return {"small": None, "heavy": None}
    winner = working[0]
    min_quality = _MIN_SMALL_MODEL_QUALITY_SHARE * winner["quality"]
    good_enough = [entry for entry in working if entry["quality"] >= min_quality]
    quickest = min(good_enough, key=lambda entry: entry["latency_s"])
    return {"small": quickest["model"], "heavy": winner["model"]}


def _drop_matched_image_models(ranking: list[Json]) -> list[Json]:
    """Leave out each built-in model for images whose quality a general model has matched.

    Such a model is quick, so on a few easy tasks its speed alone would make it the winner.
    """
    image_models = {f"local:{name}" for name, entry in CATALOG.items() if entry.for_images}
    general_qualities = [entry["quality"] for entry in ranking if entry["model"] not in image_models]
    if not general_qualities:
        return ranking
    best_quality = max(general_qualities)
    return [entry for entry in ranking if entry["model"] not in image_models or entry["quality"] > best_quality]


def recommended_routes(state: Json) -> tuple[list[str], list[str]]:
    """Return the models for `auto:small` and for `auto:heavy`, from the state of a finished bakeoff.

    Each list is the recommended model, and then the others that answered, best first.
    """
    ranked_models = [entry["model"] for entry in state["ranking"] if _has_answered(entry)]
    small_models = dict.fromkeys([state["recommendation"]["small"], *ranked_models])
    heavy_models = dict.fromkeys([state["recommendation"]["heavy"], *ranked_models])
    return list(small_models), list(heavy_models)
