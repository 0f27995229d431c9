"""What a job would cost, before it starts."""

from collections import defaultdict

from adapters import tokens
from adapters.errors import invalid_input
from adapters.request import Json
from gateway.evals.context import EvalContext, estimate_tokens
from gateway.evals.costs import add_costs
from gateway.evals.types import Sample

_USUAL_REPLY, _JUDGE_PROMPT = 300, 200
_AGENT_STEPS, _AGENT_PROMPT = 5, 5000


class CostEstimator:
    """From the prompts' lengths, and replies of 300 tokens or their limit. Reasoning is not foreseen."""

    def __init__(self, request: Json) -> None:
        self._request = request
        if request.get("is_run"):
            self._shared = estimate_tokens(request["tools"])
        else:
            self._shared = tokens.likely(tokens.Size(len(request.get("prompt") or "")))
        self._calls: defaultdict[str, list[int]] = defaultdict(lambda: [0, 0, 0])

    def add(self, sample: Sample) -> None:
        asked, solver = self._request, self._request.get("solver", "generate")
        read = self._shared + estimate_tokens(
            [sample.question, sample.system, sample.history, sample.tools], len(sample.files)
        )
        written = min(asked.get("max_tokens") or sample.max_tokens or _USUAL_REPLY, _USUAL_REPLY)
        model = sample.model or asked["model"]
        calls = {
            "generate": [(model, read, written)],
            "refine": [
                (model, read, written),
                ("reviewer", read + written, written),
                ("refiner", read + 2 * written, written),
            ],
            "agent": [(model, read + _AGENT_PROMPT, written)] * _AGENT_STEPS,
            "given": [],
        }[solver]
        if any(check.type == "judge" for check in sample.checks):
            calls.append((asked.get("judge_model", "reviewer"), read + written + _JUDGE_PROMPT, _USUAL_REPLY))
        for name, *amounts in calls:
            self._calls[name] = [old + new for old, new in zip(self._calls[name], [1, *amounts], strict=True)]

    async def state(self, bench: EvalContext, caller: str) -> Json:
        by_model: dict[str, float | None] = {}
        for model, (count, read, written) in self._calls.items():
            target = await bench.models.first_target(model, caller)
            cost = await bench.cost_of_calls(str(target), count, read, written) if target else 0
            by_model[model] = cost and round(cost, 6)
        return {"cost": add_costs(*by_model.values()), "by_model": by_model}


def check_affordable(estimate: Json, max_cost: float | None) -> None:
    if max_cost is None:
        return
    if unknown := [model for model, cost in estimate["by_model"].items() if cost is None]:
        advice = "Give its input_price and output_price under [profiles]."
        raise invalid_input(f"The price of {unknown[0]} is not known, so max_cost cannot hold. {advice}", "max_cost")
    if estimate["cost"] > max_cost:
        raise invalid_input(
            f"It would cost about ${estimate['cost']:.4f}, over the limit of ${max_cost:g}. Nothing was sent.",
            "max_cost",
        )
