"""One model, or the agent, on a data set."""

from collections import Counter, defaultdict

import msgspec

from adapters.request import Json
from gateway.evals import solvers
from gateway.evals.context import EvalContext
from gateway.evals.costs import add_costs
from gateway.evals.requests import Rubric
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.statistics import wilson_interval
from gateway.evals.types import Output, Result, Sample, Solver
from gateway.jobs.records import JobRecord

_MOST_CATEGORIES = 200


def method(bench: EvalContext, job: JobRecord) -> EvalSpec:
    asked = job.request
    rubric, prompt = msgspec.convert(asked["rubric"], Rubric), asked["prompt"]
    solver: Solver = {
        "generate": solvers.generate(bench, asked["model"], temperature=asked["temperature"]),
        "refine": solvers.refine(bench, asked["model"]),
        "agent": solvers.agent(bench, asked["run"], job.attempt_id),
        "given": solvers.given,
    }[asked["solver"]]

    async def solve(sample: Sample) -> Output:
        changes: Json = {"max_tokens": asked["max_tokens"] or sample.max_tokens, "model": None}
        if prompt:
            changes |= (
                {"question": prompt.replace("{question}", sample.question)}
                if "{question}" in prompt
                else {"system": prompt}
            )
        return await solver(msgspec.structs.replace(sample, **changes))

    return EvalSpec(
        model=asked["model"],
        solver=solve,
        scorer=lambda sample, output: score_attempt(Attempt(sample, output, bench, asked["judge_model"], rubric)),
        summary=EvaluationSummary(),
    )


class EvaluationSummary:
    """A model's failure counts as wrong. An answer that could not be scored does not count."""

    def __init__(self) -> None:
        self._sums: defaultdict[str, float] = defaultdict(int)
        self._cost: float | None = 0
        self._codes: Counter[str] = Counter()
        self._categories: dict[str, Counter[str]] = {}
        self._criteria: defaultdict[str, float] = defaultdict(float)

    def add(self, result: Result) -> None:
        is_scored, verdicts = (
            result.quality is not None,
            [one["detail"] for one in result.checks if one["type"] == "judge"],
        )
        amounts: Json = {
            "scored": is_scored,
            "correct": result.correct,
            "unscored": not is_scored,
            "cut_off": result.cut_off,
        }
        amounts |= {"checks": len(result.checks), "passed": sum(one["passed"] for one in result.checks)}
        amounts |= {"judged": len(verdicts), "judge_score": sum(one["score"] for one in verdicts)}
        amounts |= {name: getattr(result, name) for name in ("prompt_tokens", "completion_tokens", "elapsed_s")}
        for name, amount in amounts.items():
            self._sums[name] += amount
        for criterion in (one for verdict in verdicts for one in verdict["criteria"]):
            self._criteria[criterion["name"]] += criterion["score"]
        self._cost = add_costs(self._cost, result.cost)
        self._codes.update([result.error["code"]] if result.error else [])
        if result.category and (result.category in self._categories or len(self._categories) < _MOST_CATEGORIES):
            self._categories.setdefault(result.category, Counter()).update(
                total=int(is_scored), correct=int(result.correct)
            )

    def state(self) -> Json:
        sums = self._sums
        accuracy = sums["correct"] / sums["scored"] if sums["scored"] else None
        judge = sums["judged"] and {
            "judged": sums["judged"],
            "mean": round(sums["judge_score"] / sums["judged"], 2),
            "criteria": {name: round(total / sums["judged"], 2) for name, total in self._criteria.items()},
        }
        return {
            "correct": sums["correct"],
            "accuracy": accuracy,
            "accuracy_interval": wilson_interval(accuracy or 0, int(sums["scored"])),
            "checks": {"total": sums["checks"], "passed": sums["passed"]},
            "categories": {name: dict(counts) for name, counts in self._categories.items()},
            "judge": judge or None,
            "errors": dict(self._codes),
            **{name: sums[name] for name in ("unscored", "cut_off", "prompt_tokens", "completion_tokens")},
            "elapsed_s": round(sums["elapsed_s"], 3),
            "cost": self._cost,
        }
