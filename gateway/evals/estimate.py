"""This module estimates what a job would cost, before the job starts."""

from collections import defaultdict
from dataclasses import dataclass

from adapters import tokens
from adapters.errors import invalid_input
from adapters.request import Json
from gateway.evals.context import EvalContext, estimate_tokens
from gateway.evals.costs import add_costs
from gateway.evals.requests import SolverName
from gateway.evals.stored_requests import StoredEvaluation, StoredRequest, StoredSelftest
from gateway.evals.types import Sample

_TYPICAL_REPLY_TOKENS = 300
_JUDGE_PROMPT_TOKENS = 200
_TYPICAL_AGENT_STEPS = 5
_AGENT_PROMPT_TOKENS = 5000


@dataclass
class _ModelUsage:
    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0


class CostEstimator:
    """This class adds up the calls that a job's samples will need, and prices them.

    It counts the prompts' lengths, and assumes replies of 300 tokens, or of their limit if that is lower. It does
    not foresee reasoning.
    """

    def __init__(self, request: StoredRequest) -> None:
        self._usage_by_model: defaultdict[str, _ModelUsage] = defaultdict(_ModelUsage)
        self._solver: SolverName = "generate"
        self._default_model = ""
        self._judge_model = "reviewer"
        self._max_tokens: int | None = None
        self._shared_tokens = 0
        """Every sample's prompt has these tokens too: an evaluation's prompt, or a self-test's tools."""
        if isinstance(request, StoredEvaluation):
            self._solver = request.solver
            self._default_model = request.model
            self._judge_model = request.judge_model
            self._max_tokens = request.max_tokens
            self._shared_tokens = tokens.likely(tokens.Size(len(request.prompt or "")))
        elif isinstance(request, StoredSelftest):
            self._default_model = request.model
            if request.is_run:
                self._shared_tokens = estimate_tokens(request.tools)

    def add(self, sample: Sample) -> None:
        """Count the calls that will solve and score one sample."""
        content = [sample.question, sample.system, sample.history, sample.tools]
        prompt_tokens = self._shared_tokens + estimate_tokens(content, images=len(sample.files))
        token_limit = self._max_tokens or sample.max_tokens or _TYPICAL_REPLY_TOKENS
        reply_tokens = min(token_limit, _TYPICAL_REPLY_TOKENS)
        model = sample.model or self._default_model
        if self._solver == "generate":
            self._add_call(model, prompt_tokens, reply_tokens)
        elif self._solver == "refine":
            self._add_call(model, prompt_tokens, reply_tokens)
            self._add_call("reviewer", prompt_tokens + reply_tokens, reply_tokens)
            self._add_call("refiner", prompt_tokens + 2 * reply_tokens, reply_tokens)
        elif self._solver == "agent":
            for _ in range(_TYPICAL_AGENT_STEPS):
                self._add_call(model, prompt_tokens + _AGENT_PROMPT_TOKENS, reply_tokens)
        if sample.has_check("judge"):
            judge_prompt_tokens = prompt_tokens + reply_tokens + _JUDGE_PROMPT_TOKENS
            self._add_call(self._judge_model, judge_prompt_tokens, _TYPICAL_REPLY_TOKENS)

    async def price(self, context: EvalContext) -> Json:
        """Return the total cost and each model's. A model that the caller cannot use costs nothing."""
        cost_by_model: dict[str, float | None] = {}
        for model, usage in self._usage_by_model.items():
            target = await context.models.first_target(model, context.caller)
            if not target:
                cost_by_model[model] = 0
                continue
            cost = await context.price_calls(str(target), usage.calls, usage.prompt_tokens, usage.completion_tokens)
            cost_by_model[model] = None if cost is None else round(cost, 6)
        return {"cost": add_costs(*cost_by_model.values()), "by_model": cost_by_model}

    def _add_call(self, model: str, prompt_tokens: int, completion_tokens: int) -> None:
        usage = self._usage_by_model[model]
        usage.calls += 1
        usage.prompt_tokens += prompt_tokens
        usage.completion_tokens += completion_tokens


def check_affordable(estimate: Json, max_cost: float | None) -> None:
    """Raise `GatewayError` if the estimate is over the limit, or if an unknown price makes the limit useless."""
    if max_cost is None:
        return
    for model, cost in estimate["by_model"].items():
        if cost is None:
            advice = "Give its input_price and output_price under [profiles]."
            raise invalid_input(f"The price of {model} is not known, so max_cost cannot hold. {advice}", "max_cost")
    if estimate["cost"] > max_cost:
        message = f"It would cost about ${estimate['cost']:.4f}, over the limit of ${max_cost:g}. Nothing was sent."
        raise invalid_input(message, "max_cost")
