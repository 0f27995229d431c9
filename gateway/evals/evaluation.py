"""This module defines the evaluation, which scores one model, or the agent, on a data set."""

from collections import Counter, defaultdict

from msgspec.structs import replace

from adapters.request import Json
from gateway.evals import solvers
from gateway.evals.context import EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.statistics import wilson_interval
from gateway.evals.stored_requests import StoredEvaluation
from gateway.evals.types import Output, Result, Sample, Score, Solver

_MAX_CATEGORIES = 200


def build_spec(context: EvalContext, request: StoredEvaluation, attempt_id: str) -> EvalSpec:
    """Return the solver, scorer and summary of an evaluation. `attempt_id` is the job's, and names the agent's runs."""
    solver = _choose_solver(context, request, attempt_id)

    async def solve(sample: Sample) -> Output:
        return await solver(_apply_request(sample, request))

    async def score(sample: Sample, output: Output) -> list[Score]:
        return await score_attempt(Attempt(sample, output, context, request.judge_model, request.rubric))

    return EvalSpec(model=request.model, solver=solve, scorer=score, summary=EvaluationSummary())


def _choose_solver(context: EvalContext, request: StoredEvaluation, attempt_id: str) -> Solver:
    match request.solver:
        case "generate":
            return solvers.generate_solver(context, request.model, temperature=request.temperature)
        case "refine":
            return solvers.refine_solver(context, request.model)
        case "agent":
            return solvers.agent_solver(context, request.run, attempt_id)
        case "given":
            return solvers.use_given_response


def _apply_request(sample: Sample, request: StoredEvaluation) -> Sample:
    """Return the sample with the evaluation's token limit and prompt, and with no model of its own."""
    sample = replace(sample, max_tokens=request.max_tokens or sample.max_tokens, model=None)
    if not request.prompt:
        return sample
    if "{question}" in request.prompt:
        return replace(sample, question=request.prompt.replace("{question}", sample.question))
    return replace(sample, system=request.prompt)


class EvaluationSummary:
    """This class adds up an evaluation's results.

    A model's failure counts as a wrong answer. An answer that could not be scored does not count. If every sample
    ended in an error, there is no accuracy.
    """

    def __init__(self) -> None:
        self._scored = 0
        self._unscored = 0
        self._correct = 0
        self._cut_off = 0
        self._checks = 0
        self._passed_checks = 0
        self._prompt_tokens = 0
        self._completion_tokens = 0
        self._elapsed_seconds: float = 0
        self._cost: float | None = 0
        self._error_codes: Counter[str] = Counter()
        self._categories: dict[str, dict[str, int]] = {}
        self._verdicts = _VerdictSummary()

    def add(self, result: Result) -> None:
        if result.quality is None:
            self._unscored += 1
        else:
            self._scored += 1
        if result.correct:
            self._correct += 1
        if result.cut_off:
            self._cut_off += 1
        if result.error:
            self._error_codes[result.error["code"]] += 1
        self._prompt_tokens += result.prompt_tokens
        self._completion_tokens += result.completion_tokens
        self._elapsed_seconds += result.elapsed_s
        self._cost = add_costs(self._cost, result.cost)
        self._add_checks(result)
        self._add_to_category(result)

    def state(self) -> Json:
        has_scored_answer = self._scored + self._unscored > self._error_codes.total()
        accuracy = self._correct / self._scored if self._scored and has_scored_answer else None
        return {
            "correct": self._correct,
            "accuracy": accuracy,
            "accuracy_interval": wilson_interval(accuracy or 0, 0 if accuracy is None else self._scored),
            "checks": {"total": self._checks, "passed": self._passed_checks},
            "categories": {name: dict(counts) for name, counts in self._categories.items()},
            "judge": self._verdicts.means(),
            "errors": dict(self._error_codes),
            "unscored": self._unscored,
            "cut_off": self._cut_off,
            "prompt_tokens": self._prompt_tokens,
            "completion_tokens": self._completion_tokens,
            "elapsed_s": round(self._elapsed_seconds, 3),
            "cost": self._cost,
        }

    def _add_checks(self, result: Result) -> None:
        for check in result.checks:
            self._checks += 1
            if check["passed"]:
                self._passed_checks += 1
            if check["type"] == "judge":
                self._verdicts.add(check["detail"])

    def _add_to_category(self, result: Result) -> None:
        if not result.category:
            return
        if result.category not in self._categories and len(self._categories) >= _MAX_CATEGORIES:
            return
        counts = self._categories.setdefault(result.category, {"total": 0, "correct": 0})
        if result.quality is not None:
            counts["total"] += 1
        if result.correct:
            counts["correct"] += 1


class _VerdictSummary:
    """This class averages the judge's verdicts, overall and for each criterion."""

    def __init__(self) -> None:
        self._count = 0
        self._total_score = 0.0
        self._total_by_criterion: defaultdict[str, float] = defaultdict(float)

    def add(self, verdict: Json) -> None:
        self._count += 1
        self._total_score += verdict["score"]
        for criterion in verdict["criteria"]:
            self._total_by_criterion[criterion["name"]] += criterion["score"]

    def means(self) -> Json | None:
        """Return the mean scores, or None if nothing was judged."""
        if not self._count:
            return None
        return {
            "judged": self._count,
            "mean": round(self._total_score / self._count, 2),
            "criteria": {name: round(total / self._count, 2) for name, total in self._total_by_criterion.items()},
        }
