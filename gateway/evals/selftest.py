"""Whether a model picks the right tools, on cases that a model has made."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import cycle, islice, product

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from gateway.config.suggest import did_you_mean
from gateway.evals import solvers
from gateway.evals.context import EvalContext
from gateway.evals.data.rows import rows_from_request
from gateway.evals.data.samples import row_fields
from gateway.evals.requests import SelftestRequest
from gateway.evals.runner import EvalSpec
from gateway.evals.scoring.checks import Attempt, score_attempt
from gateway.evals.scoring.judge import find_first_json
from gateway.evals.types import Check, Output, Result, Sample, Score
from gateway.jobs.journal import Journal

_MOST_TESTS = 20_000
_WRITE_A_CASE = """An assistant has these tools:

{tools}

Write one request, as a user would type it, that needs {needs}. Put in every value that the call needs, \
and do not name a tool. This is case {number}: make it unlike the usual example.
Reply with only JSON: {{"tools": ["the names of the tools that it needs"], "question": "the request"}}"""


def build_samples(asked: SelftestRequest, tools: list[Json]) -> Iterator[Sample]:
    """They hold no tools: the job has one copy."""
    names = [tool["function"]["name"] for tool in tools]
    for name in asked.selected:
        if name not in names:
            raise invalid_input(
                f"`selected` names '{name[:100]}', which is no tool.{did_you_mean(name, names)}", "selected"
            )
    return _to_run(asked, names) if asked.cases else _to_generate(asked, tools)


def _to_generate(asked: SelftestRequest, tools: list[Json]) -> Iterator[Sample]:
    lines = {
        one["name"]: f"- {one['name']}: {one.get('description', '')}" for one in (tool["function"] for tool in tools)
    }
    if asked.strategy == "selected_with_dummies" and not asked.selected:
        raise invalid_input("The strategy selected_with_dummies needs some `selected` tools.", "selected")
    for number, one in enumerate(islice(cycle(asked.selected or lines), asked.count)):
        shown, allowed, needs = {
            "use_all": (list(lines), list(lines), f"from one to three of them, such as {one}"),
            "only_selected": ([one], [one], "that tool"),
            "selected_with_dummies": (
                list(lines),
                asked.selected,
                f"{one}, and no tool but {', '.join(asked.selected)}",
            ),
        }[asked.strategy]
        chosen = {
            "type": "array",
            "items": {"type": "string", "enum": allowed},
            "minItems": 1,
            "maxItems": min(3, len(allowed)),
        }
        properties = {"tools": chosen, "question": {"type": "string", "minLength": 10, "maxLength": 400}}
        yield Sample(
            index=number,
            id=str(number),
            question=_WRITE_A_CASE.format(
                tools="\n".join(map(lines.__getitem__, shown)), needs=needs, number=number + 1
            ),
            schema={
                "type": "object",
                "properties": properties,
                "required": list(properties),
                "additionalProperties": False,
            },
            checks=[Check("tools", allowed)],
            max_tokens=300,
        )


def _to_run(asked: SelftestRequest, names: list[str]) -> Iterator[Sample]:
    cases, models = [], dict.fromkeys(asked.models or [asked.model])
    for row in rows_from_request(asked.cases, "cases"):
        fields = row_fields(row)
        question, wanted = fields.get("question"), fields.get("tools")
        if not (isinstance(question, str) and isinstance(wanted, list)):
            raise row.error("a case is a `question`, and the list of `tools` that it needs")
        if unknown := [name for name in wanted if name not in names]:
            raise row.error(f"it needs '{unknown[0]}', which is not among the tools")
        cases.append((question, wanted))
    if len(cases) * len(models) * len(asked.modes) > _MOST_TESTS:
        raise invalid_input(f"One self-test makes up to {_MOST_TESTS:,} calls. Give fewer cases or models.")
    for model, mode, (number, (question, wanted)) in product(models, dict.fromkeys(asked.modes), enumerate(cases)):
        about: Json = {
            "model": model,
            "tool_mode": mode,
            "answers": [", ".join(wanted)],
            "checks": [Check("tools", wanted)],
        }
        yield Sample(index=number, id=str(number), question=question, max_tokens=400, **about)


def method(bench: EvalContext, journal: Journal) -> EvalSpec:
    asked = journal.job.request
    if asked["is_run"]:
        return EvalSpec(
            solver=solvers.generate(
                bench, "", temperature=0, repair_tools=True, tools=solvers.parse_tools(asked["tools"])
            ),
            scorer=lambda sample, output: score_attempt(Attempt(sample, output, bench)),
            summary=SelftestSummary({tool["function"]["name"] for tool in asked["tools"]}, journal.job.state["prices"]),
            outlives_a_model=True,
        )

    async def write(sample: Sample) -> Output:
        return await solvers.generate(bench, asked["model"], temperature=0.7, seed=sample.index)(sample)

    return EvalSpec(model=asked["model"], solver=write, scorer=_read_case, summary=GeneratedCases(asked["strategy"]))


async def _read_case(sample: Sample, output: Output) -> list[Score]:
    try:
        case = find_first_json(output.response)
        question, tools = case["question"].strip(), sorted(set(case["tools"]))
        if question and tools and set(tools) <= set(sample.checks[0].value):
            return [Score.pass_or_fail(True, {"question": question, "tools": tools})]
    except (ValueError, LookupError, TypeError, AttributeError):
        pass
    raise GatewayError(ErrorCode.PARSE_ERROR, "The reply is not a question with some of the tools that were allowed.")


class GeneratedCases:
    def __init__(self, strategy: str) -> None:
        self._strategy = strategy
        self._cases: dict[str, tuple[int, Json]] = {}

    def add(self, result: Result) -> None:
        if result.correct:
            case = result.checks[0]["detail"] | {
                "labels": "model-labelled",
                "generator": result.answered_by,
                "strategy": self._strategy,
            }
            self._cases.setdefault(case["question"].casefold(), (result.index, case))

    def state(self) -> Json:
        return {"cases": [case for _, case in sorted(self._cases.values(), key=lambda pair: pair[0])]}


class SelftestSummary:
    def __init__(self, names: set[str], prices: Json) -> None:
        self._names, self._prices = names, prices
        self._sums: defaultdict[tuple[str, str], defaultdict[str, float]] = defaultdict(lambda: defaultdict(int))

    def add(self, result: Result) -> None:
        sums, after = self._sums[result.model, str(result.tool_mode)], [call.name for call in result.calls]
        before = result.rejected[0] if result.rejected else after
        sums["cases"] += 1
        sums["right"] += result.correct
        sums["overlap"] += (result.quality or 0) / 100
        sums["n_invented_tools"] += sum(name not in self._names for name in before)
        sums["n_invented_tools_after_repair"] += sum(name not in self._names for name in after)
        sums["repairs"] += bool(result.rejected)
        sums["errors"] += bool(result.error)

    def state(self) -> Json:
        counts = ("n_invented_tools", "n_invented_tools_after_repair", "repairs", "errors")
        rows = [
            {"model": model, "mode": mode, "cases": sums["cases"]}
            | {"accuracy": round(sums["right"] / sums["cases"], 4), "score": round(sums["overlap"] / sums["cases"], 4)}
            | {name: sums[name] for name in counts}
            | dict(zip(("price_per_million_in", "price_per_million_out"), self._prices[model], strict=True))
            for (model, mode), sums in self._sums.items()
        ]
        return {"table": rows}
