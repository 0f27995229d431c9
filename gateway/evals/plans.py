"""This module checks a client's request for a measurement, and turns it into a plan for a job."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import msgspec

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from agent.loop.planner import NO_MODEL
from agent.policy import Policy
from agent.trace import ToolError
from gateway.config.settings import Settings
from gateway.evals import bakeoff, selftest, solvers
from gateway.evals.context import EvalContext
from gateway.evals.data.rows import read_rows, rows_from_request
from gateway.evals.data.samples import QUESTION_KEYS, to_openai_tool
from gateway.evals.data.source import load_samples, rows_to_samples
from gateway.evals.document_store import DocumentStore
from gateway.evals.requests import BakeoffRequest, EvaluationRequest, Rubric, SelftestRequest, SolverName
from gateway.evals.scoring.judge import DEFAULT_RUBRIC
from gateway.evals.stored_requests import AgentOptions, StoredBakeoff, StoredEvaluation, StoredRequest, StoredSelftest
from gateway.evals.types import Sample
from gateway.inventory.discovery import discover_models
from gateway.jobs.thread import run_on_loop
from gateway.providers.names import ModelResolver
from gateway.providers.prices import get_pricing
from gateway.providers.recommendation import AUTO_ALIASES

_MAX_NAME_CHARACTERS = 100
_SAVED_TESTS = "saved"


class Plan(NamedTuple):
    """A plan is everything that a new job is stored with."""

    request: StoredRequest
    state: Json
    """The state holds the first values of the fields that clients see."""
    samples: Iterator[Sample]
    """Reading the samples blocks, and raises `GatewayError` for a bad row."""


async def plan_bakeoff(body: BakeoffRequest, context: EvalContext, documents: DocumentStore) -> Plan:
    """Plan a bakeoff, whose samples are every task for the first model, then every task for the second, and so on."""
    models = await _choose_bakeoff_models(body, context)
    suite = await _load_saved_tests(documents, "suite") if body.suite == _SAVED_TESTS else body.suite
    tasks = await asyncio.to_thread(_read_suite, suite, context.policy)
    notes = []
    if body.suite == "default" and not await context.can_run_code():
        tasks = [task for task in tasks if task.category != "code"]
        notes.append("The code tasks are left out, since this machine has no sandbox.")
    request = StoredBakeoff(recommend=body.recommend, **_common_fields(body, context))
    state = {
        "models": models,
        "suite": body.suite if isinstance(body.suite, str) else "custom",
        "notes": notes,
        "ranking": [],
        "ties": [],
        "recommendation": None,
    }
    samples = (msgspec.structs.replace(task, model=model) for model in models for task in tasks)
    return Plan(request, state, samples)


async def _choose_bakeoff_models(body: BakeoffRequest, context: EvalContext) -> list[str]:
    """Return the models to rank, once each. `auto:small` and `auto:heavy` become the models that they lead to now."""
    if not body.models:
        return await _discover_usable_models(context)
    resolver = context.models.router.names
    models = [str(resolver.resolve(name)[0]) if name in AUTO_ALIASES else name for name in body.models]
    await _check_any_usable(models, context)
    return list(dict.fromkeys(models))


async def _check_any_usable(models: list[str], context: EvalContext) -> None:
    """Raise the first model's refusal if the caller can use none of the models.

    One usable model is enough. Each of the others then fails its own samples, and the job goes on.
    """
    refusals = []
    for model in models:
        try:
            await context.models.check_usable(model, context.caller)
        except GatewayError as refusal:
            refusals.append(refusal)
        else:
            return
    raise refusals[0]


async def _discover_usable_models(context: EvalContext) -> list[str]:
    """Return the local chat models that the caller may use, or raise `GatewayError` if there are none."""
    models = context.models
    names = await run_on_loop(models.loop, discover_models(models.router, ("chat",), remote=False))
    usable_names = [name for name in dict.fromkeys(names) if await models.first_target(name, context.caller)]
    if usable_names:
        return usable_names
    if names:
        await models.check_usable(names[0], context.caller)  # This says why the key allows none of them.
    message = "No chat model is installed or running here. Run `hobgate models pull default`, or name some."
    raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="models")


async def _load_saved_tests(documents: DocumentStore, field: str) -> list[Json]:
    tests = await documents.list_latest("test")
    if not tests:
        raise invalid_input("No test is saved yet. Save one in the console's chat, or POST /tests.", field)
    return [test | {"id": test["name"]} for test in tests]


def _read_suite(suite: str | list[Json] | Json, policy: Policy) -> list[Sample]:
    """Return the tasks of the built-in suite, of a file in the workspace, or of the request. This function blocks."""
    if not isinstance(suite, str):
        return bakeoff.read_tasks(rows_from_request(suite, "suite"), "The suite")
    file = bakeoff.BUILT_IN_SUITE if suite == "default" else _resolve_in_workspace(policy, suite)
    return bakeoff.read_tasks(read_rows(file, QUESTION_KEYS), file.name)


async def plan_evaluation(
    body: EvaluationRequest, context: EvalContext, documents: DocumentStore, settings: Settings
) -> Plan:
    """Plan an evaluation. Raise `GatewayError` if the caller may not use one of the models that it needs."""
    _check_one_source(body)
    solver: SolverName = "agent" if body.agent else body.solver
    if body.learn and solver != "agent":
        raise invalid_input("Only the agent can learn from an evaluation. Set `agent` too.", "learn")
    model = _choose_evaluation_model(body, solver)
    for name in _list_required_models(body, solver, model):
        await context.models.check_usable(name, context.caller)
    prompt = await documents.find("prompt", body.prompt) if body.prompt else None
    rubric, rubric_name = await resolve_rubric(body.rubric, documents)

    agent_options = AgentOptions(
        model=model,
        max_steps=min(body.max_steps, settings.agent.max_steps),
        max_seconds=settings.agent.max_seconds,
        max_tokens=settings.agent.max_tokens,
    )
    request = StoredEvaluation(
        model=model,
        solver=solver,
        run=agent_options,
        rubric=rubric,
        prompt=prompt["text"] if prompt else None,
        judge_model=body.judge_model,
        temperature=body.temperature,
        max_tokens=body.max_tokens,
        learn=body.learn,
        **_common_fields(body, context),
    )
    state: Json = {
        "model": model,
        "solver": solver,
        "temperature": body.temperature,
        "max_tokens": body.max_tokens,
        "name": body.name or _name_after_dataset(body.dataset),
        "dataset": body.dataset or None,
        "score_mode": body.score_mode,
        "hobgate": version("hobgate"),
        "prompt": _versioned_name(prompt) if prompt else None,
        "correct": 0,
        "accuracy": None,
    }
    if body.score_mode == "judge":
        state["rubric"] = rubric_name
        state["judge_model"] = body.judge_model
    if await _names_saved_tests(body, context.policy):
        body = msgspec.structs.replace(body, samples=await _load_saved_tests(documents, "dataset"))
    return Plan(request, state, _read_evaluation_samples(body, context.policy, settings))


async def _names_saved_tests(body: EvaluationRequest, policy: Policy) -> bool:
    """Return whether the data set is the saved tests. A file of the same name wins, as it does over a preset."""
    if body.dataset != _SAVED_TESTS or body.upload:
        return False
    return not await asyncio.to_thread((policy.workspace / _SAVED_TESTS).exists)


def _check_one_source(body: EvaluationRequest) -> None:
    """Raise unless the samples have exactly one source. Beside an `upload`, `dataset` is only a label."""
    has_samples = body.samples is not None
    has_other_source = bool(body.dataset or body.upload)
    if has_samples == has_other_source:
        raise invalid_input("Give one of `dataset`, `samples` and `upload`.", "dataset")


def _choose_evaluation_model(body: EvaluationRequest, solver: SolverName) -> str:
    """Return the model that the request names, or else the solver's own default."""
    if body.model == "default" and solver == "refine":
        return "generator"
    if body.model == "default" and solver == "given":
        return "given"  # No model is called, and this is only the label in the report.
    return body.model


def _list_required_models(body: EvaluationRequest, solver: SolverName, model: str) -> list[str]:
    models = []
    uses_planner_only = solver == "agent" and model == NO_MODEL
    if solver != "given" and not uses_planner_only:
        models.append(model)
    if solver == "refine":
        models += ["reviewer", "refiner"]
    if body.score_mode == "judge":
        models.append(body.judge_model)
    return models


def _name_after_dataset(dataset: str) -> str:
    name = re.sub(r"[^\w.-]+", "-", Path(dataset).stem)
    return name[:_MAX_NAME_CHARACTERS] or "samples"


def _read_evaluation_samples(body: EvaluationRequest, policy: Policy, settings: Settings) -> Iterator[Sample]:
    """Yield the samples that are still to be stored. Those of an upload have been stored already."""
    if body.samples is not None:
        yield from rows_to_samples(rows_from_request(body.samples, "samples"), body, body.preset)
    elif not body.upload:
        yield from load_samples(body, settings, partial(_resolve_in_workspace, policy))


async def resolve_rubric(rubric: str | Rubric | None, documents: DocumentStore) -> tuple[Rubric, str]:
    """Return the rubric that a request names or holds, or else the default one, and its name for a report."""
    if rubric is None:
        return DEFAULT_RUBRIC, DEFAULT_RUBRIC.name
    if isinstance(rubric, Rubric):
        return rubric, rubric.name
    document = await documents.find("rubric", rubric)
    fields = {"name": document["name"], "criteria": document["criteria"]}
    return msgspec.convert(fields, Rubric), _versioned_name(document)


def _versioned_name(document: Json) -> str:
    return f"{document['name']}@{document['version']}"


async def plan_selftest(
    body: SelftestRequest, context: EvalContext, list_agent_tools: Callable[[], Awaitable[list[Json]]]
) -> Plan:
    """Plan a self-test, which runs the request's cases, or else has its first model write some."""
    models = body.models or [body.model]
    tools = [to_openai_tool(tool) for tool in body.tools or await list_agent_tools()]
    solvers.parse_tools(tools)  # This raises now for a malformed tool, before any job exists.
    state: Json
    if body.cases:
        await _check_any_usable(models, context)
        prices = await asyncio.to_thread(_look_up_prices, models, context.models.router.names)
        state = {"models": models, "prices": prices, "table": []}
    else:
        await context.models.check_usable(models[0], context.caller)
        state = {"model": models[0], "cases": []}
    request = StoredSelftest(
        is_run=bool(body.cases), tools=tools, model=models[0], strategy=body.strategy, **_common_fields(body, context)
    )
    return Plan(request, state, selftest.build_samples(body, tools))


def _look_up_prices(models: list[str], resolver: ModelResolver) -> Json:
    """Return each model's dollars for a million tokens of input and of output. This function blocks."""
    prices: Json = {}
    for model in models:
        targets = resolver.resolve(model)
        if targets:
            pricing = get_pricing(targets[0])
            prices[model] = (pricing.input, pricing.output)
        else:
            prices[model] = (None, None)
    return prices


def _common_fields(body: BakeoffRequest | EvaluationRequest | SelftestRequest, context: EvalContext) -> Json:
    """Return the fields of `StoredRequest`, which every kind of job has."""
    return {
        "concurrency": body.concurrency,
        "max_cost": body.max_cost,
        "restart": body.restart,
        "caller": context.caller,
    }


def _resolve_in_workspace(policy: Policy, path: str) -> Path:
    """Return the real path of a file, or raise `GatewayError` if the agent's policy would not let it be read."""
    try:
        return policy.path(path)
    except ToolError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, f"{error} Send the rows themselves.") from None
