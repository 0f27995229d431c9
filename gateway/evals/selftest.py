"""This module defines the tool self-test, which measures whether a model picks the right tools.

A case is a question and the tools that it needs. One kind of job has a model write cases, and the other runs them.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle, islice, product
from typing import NamedTuple

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.config.suggest import did_you_mean
from gateway.evals.context import EvalContext
from gateway.evals.data.rows import Row, rows_from_request
from gateway.evals.data.samples import row_fields
from gateway.evals.requests import SelftestRequest
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.scoring.judge import find_first_json
from gateway.evals.solvers import generate_solver, parse_tools
from gateway.evals.stored_requests import StoredSelftest
from gateway.evals.types import Check, Output, Result, Sample, Score

_MAX_CALLS = 20_000
_MAX_TOOLS_PER_CASE = 3
_MAX_CASE_TOKENS = 300
_MAX_REPLY_TOKENS = 400
_WRITING_TEMPERATURE = 0.7
_WRITING_PROMPT = """An assistant has these tools:

{tools}

Write one request, as a user would type it, that needs {needs}. Put in every value that the call needs, \
and do not name a tool. This is case {number}: make it unlike the usual example.
Reply with only JSON: {{"tools": ["the names of the tools that it needs"], "question": "the request"}}"""


class _Case(NamedTuple):
    question: str
    tools: list[str]


class _WritingTask(NamedTuple):
    """This class says what the model that writes one case is shown, and what the case may need."""

    visible_tools: list[str]
    allowed_tools: list[str]
    needs: str
    """This text completes the prompt's phrase "that needs"."""


def build_samples(body: SelftestRequest, tools: list[Json]) -> Iterator[Sample]:
    """Return the samples of a self-test. They hold no tools, since the job's request has one copy for all."""
    names = _tool_names(tools)
    for name in body.selected:
        if name not in names:
            message = f"`selected` names '{name[:100]}', which is no tool.{did_you_mean(name, names)}"
            raise invalid_input(message, "selected")
    if body.cases:
        return _build_test_samples(body, names)
    return _build_writing_samples(body, tools)


def _tool_names(tools: list[Json]) -> list[str]:
    return [tool["function"]["name"] for tool in tools]


def _build_writing_samples(body: SelftestRequest, tools: list[Json]) -> Iterator[Sample]:
    """Yield the samples that each ask a model to write one case. They take the tools in turn as their subject."""
    if body.strategy == "selected_with_dummies" and not body.selected:
        raise invalid_input("The strategy selected_with_dummies needs some `selected` tools.", "selected")
    descriptions = {tool["function"]["name"]: tool["function"].get("description", "") for tool in tools}
    all_names = list(descriptions)
    subjects = islice(cycle(body.selected or all_names), body.count)
    for index, subject in enumerate(subjects):
        task = _plan_writing_task(body, subject, all_names)
        tool_list = "\n".join(f"- {name}: {descriptions[name]}" for name in task.visible_tools)
        yield Sample(
            index=index,
            id=str(index),
            question=_WRITING_PROMPT.format(tools=tool_list, needs=task.needs, number=index + 1),
            schema=_case_schema(task.allowed_tools),
            checks=[Check("tools", task.allowed_tools)],
            max_tokens=_MAX_CASE_TOKENS,
        )


def _plan_writing_task(body: SelftestRequest, subject: str, all_names: list[str]) -> _WritingTask:
    """Apply the request's strategy to a case about the tool `subject`."""
    match body.strategy:
        case "use_all":
            return _WritingTask(all_names, all_names, f"from one to three of them, such as {subject}")
        case "only_selected":
            return _WritingTask([subject], [subject], "that tool")
        case "selected_with_dummies":
            return _WritingTask(all_names, body.selected, f"{subject}, and no tool but {', '.join(body.selected)}")


def _case_schema(allowed_tools: list[str]) -> Json:
    tools_schema = {
        "type": "array",
        "items": {"type": "string", "enum": allowed_tools},
        "minItems": 1,
        "maxItems": min(_MAX_TOOLS_PER_CASE, len(allowed_tools)),
    }
    return {
        "type": "object",
        "properties": {"tools": tools_schema, "question": {"type": "string", "minLength": 10, "maxLength": 400}},
        "required": ["tools", "question"],
        "additionalProperties": False,
    }


def _build_test_samples(body: SelftestRequest, tool_names: list[str]) -> Iterator[Sample]:
    """Yield a sample for each model, tool mode and case."""
    cases = [_read_case(row, tool_names) for row in rows_from_request(body.cases, "cases")]
    models = list(dict.fromkeys(body.models or [body.model]))
    if len(cases) * len(models) * len(body.modes) > _MAX_CALLS:
        raise invalid_input(f"One self-test makes up to {_MAX_CALLS:,} calls. Give fewer cases or models.")
    modes = list(dict.fromkeys(body.modes))
    for model, mode in product(models, modes):
        for index, case in enumerate(cases):
            yield Sample(
                index=index,
                id=str(index),
                question=case.question,
                answers=[", ".join(case.tools)],
                checks=[Check("tools", case.tools)],
                max_tokens=_MAX_REPLY_TOKENS,
                model=model,
                tool_mode=mode,
            )


def _read_case(row: Row, tool_names: list[str]) -> _Case:
    fields = row_fields(row)
    question = fields.get("question")
    needed_tools = fields.get("tools")
    if not isinstance(question, str) or not isinstance(needed_tools, list):
        raise row.error("a case is a `question`, and the list of `tools` that it needs")
    for name in needed_tools:
        if name not in tool_names:
            raise row.error(f"it needs '{name}', which is not among the tools")
    return _Case(question, needed_tools)


def build_spec(context: EvalContext, request: StoredSelftest, state: Json) -> EvalSpec:
    """Return the solver, scorer and summary of a self-test whose job has that request and state."""
    if request.is_run:
        return _build_test_spec(context, request, state["prices"])
    return _build_writing_spec(context, request)


def _build_test_spec(context: EvalContext, request: StoredSelftest, prices: Json) -> EvalSpec:
    async def score(sample: Sample, output: Output) -> list[Score]:
        return await score_attempt(Attempt(sample, output, context))

    return EvalSpec(
        solver=generate_solver(context, temperature=0, repair_tools=True, tools=parse_tools(request.tools)),
        scorer=score,
        summary=SelftestSummary(set(_tool_names(request.tools)), prices),
        skip_failed_models=True,
    )


def _build_writing_spec(context: EvalContext, request: StoredSelftest) -> EvalSpec:
    async def write_case(sample: Sample) -> Output:
        solver = generate_solver(context, request.model, temperature=_WRITING_TEMPERATURE, seed=sample.index)
        return await solver(sample)

    return EvalSpec(
        model=request.model,
        solver=write_case,
        scorer=_score_written_case,
        summary=GeneratedCases(request.strategy),
    )


async def _score_written_case(sample: Sample, output: Output) -> list[Score]:
    """Return a passing score whose detail is the case in the reply. Raise `parse_error` if it has no valid case."""
    allowed_tools = sample.checks[0].value
    case = _parse_written_case(output.response)
    if case and case.question and case.tools and set(case.tools) <= set(allowed_tools):
        return [Score.pass_or_fail(True, {"question": case.question, "tools": case.tools})]
    raise GatewayError(ErrorCode.PARSE_ERROR, "The reply is not a question with some of the tools that were allowed.")


def _parse_written_case(reply: str) -> _Case | None:
    try:
        fields = find_first_json(reply)
        return _Case(fields["question"].strip(), sorted(set(fields["tools"])))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None


class GeneratedCases:
    """This summary collects the cases that a model has written, and keeps one of each question."""

    def __init__(self, strategy: str) -> None:
        self._strategy = strategy
        self._seen_questions: set[str] = set()
        self._case_by_index: dict[int, Json] = {}

    def add(self, result: Result) -> None:
        if not result.correct:
            return
        case = result.checks[0]["detail"]
        question = case["question"].casefold()
        if question not in self._seen_questions:
            self._seen_questions.add(question)
            origin = {"labels": "model-labelled", "generator": result.answered_by, "strategy": self._strategy}
            self._case_by_index[result.index] = case | origin

    def state(self) -> Json:
        return {"cases": [self._case_by_index[index] for index in sorted(self._case_by_index)]}


@dataclass
class _Totals:
    """This class holds the sums for one model in one tool mode."""

    cases: int = 0
    correct: int = 0
    overlap: float = 0
    invented_tools: int = 0
    invented_tools_after_repair: int = 0
    repairs: int = 0
    errors: int = 0


class SelftestSummary:
    """This summary makes a table with a row for each model and tool mode.

    `accuracy` is the share of cases with exactly the right tools. `score` is the mean intersection over union of the
    chosen and the expected tools. `n_invented_tools` counts the calls to tools that do not exist, before any repair.
    """

    def __init__(self, tool_names: set[str], prices: Json) -> None:
        """`prices` gives each model's dollars for a million tokens of input and of output."""
        self._tool_names = tool_names
        self._prices = prices
        self._totals: defaultdict[tuple[str, str], _Totals] = defaultdict(_Totals)

    def add(self, result: Result) -> None:
        totals = self._totals[result.model, str(result.tool_mode)]
        final_names = [call.name for call in result.calls]
        first_names = result.rejected[0] if result.rejected else final_names
        totals.cases += 1
        totals.overlap += (result.quality or 0) / 100
        totals.invented_tools += self._count_invented(first_names)
        totals.invented_tools_after_repair += self._count_invented(final_names)
        if result.correct:
            totals.correct += 1
        if result.rejected:
            totals.repairs += 1
        if result.error:
            totals.errors += 1

    def state(self) -> Json:
        return {"table": [self._build_row(model, mode, totals) for (model, mode), totals in self._totals.items()]}

    def _count_invented(self, called_names: list[str]) -> int:
        return len([name for name in called_names if name not in self._tool_names])

    def _build_row(self, model: str, mode: str, totals: _Totals) -> Json:
        input_price, output_price = self._prices[model]
        return {
            "model": model,
            "mode": mode,
            "cases": totals.cases,
            "accuracy": round(totals.correct / totals.cases, 4),
            "score": round(totals.overlap / totals.cases, 4),
            "n_invented_tools": totals.invented_tools,
            "n_invented_tools_after_repair": totals.invented_tools_after_repair,
            "repairs": totals.repairs,
            "errors": totals.errors,
            "price_per_million_in": input_price,
            "price_per_million_out": output_price,
        }
