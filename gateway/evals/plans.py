"""From what a client asks for to a job's request, first state and samples."""

import asyncio
import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import Json
from agent.loop.planner import NO_MODEL
from agent.trace import ToolError
from gateway.evals import bakeoff, selftest, solvers
from gateway.evals.data.rows import read_rows, rows_from_request
from gateway.evals.data.samples import QUESTION_KEYS, to_openai_tool
from gateway.evals.data.source import load_samples, rows_to_samples
from gateway.evals.requests import BakeoffRequest, EvaluationRequest, SelftestRequest
from gateway.evals.types import Sample
from gateway.inventory.discovery import discover_models
from gateway.jobs.thread import run_on_loop
from gateway.providers.prices import get_pricing
from gateway.providers.recommendation import AUTO_ALIASES

if TYPE_CHECKING:
    from gateway.evals.service import EvalService


class Plan(NamedTuple):
    request: Json
    state: Json
    samples: Iterator[Sample]
    """Reading it blocks."""


async def plan_bakeoff(lab: "EvalService", asked: BakeoffRequest, caller: str) -> Plan:
    models, router = lab.bench.models, lab.bench.models.router
    names = asked.models
    if not names:
        found = await run_on_loop(models.loop, discover_models(router, ("chat",), remote=False))
        names = [name for name in found if await models.first_target(name, caller)]
        if found and not names:
            await models.check_usable(found[0], caller)  # This says why the key allows none of them.
    if not names:
        message = "No chat model is installed or running here. Run `hobgate models pull smollm2-360m`, or name some."
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="models")
    names = list(dict.fromkeys(str(router.names.resolve(name)[0]) if name in AUTO_ALIASES else name for name in names))

    suite = await lab.saved_tests() if asked.suite == "saved" else asked.suite

    def read() -> list[Sample]:
        if not isinstance(suite, str):
            return bakeoff.read_tasks(rows_from_request(suite, "suite"), "The suite")
        file = bakeoff.BUILT_IN_SUITE if suite == "default" else _locate(lab, suite)
        return bakeoff.read_tasks(read_rows(file, QUESTION_KEYS), file.name)

    tasks, notes = await asyncio.to_thread(read), []
    if asked.suite == "default" and not await lab.bench.can_run_code():
        tasks = [task for task in tasks if task.category != "code"]
        notes.append("The code tasks are left out, since this machine has no sandbox.")
    state: Json = {"models": names, "suite": asked.suite if isinstance(asked.suite, str) else "custom", "notes": notes}
    state |= {"ranking": [], "ties": [], "recommendation": None}
    samples = (msgspec.structs.replace(task, model=name) for name in names for task in tasks)
    return Plan({"recommend": asked.recommend}, state, samples)


async def plan_evaluation(lab: "EvalService", asked: EvaluationRequest, caller: str) -> Plan:
    if sum(map(bool, (asked.dataset and not asked.upload, asked.samples is not None, asked.upload))) != 1:
        raise invalid_input("Give one of `dataset`, `samples` and `upload`.", "dataset")
    solver, limits = "agent" if asked.agent else asked.solver, lab.settings.agent
    model = (
        {"refine": "generator", "given": "given"}.get(solver, asked.model) if asked.model == "default" else asked.model
    )
    models = lab.bench.models
    if solver != "given" and (solver, model) != ("agent", NO_MODEL):
        await models.check_usable(model, caller)
    if solver == "refine":
        await models.check_usable("reviewer", caller)
        await models.check_usable("refiner", caller)
    if asked.score_mode == "judge":
        await models.check_usable(asked.judge_model, caller)
    prompt = await lab.document("prompt", asked.prompt) if asked.prompt else None
    rubric, rubric_name = await lab.rubric(asked.rubric)
    run = dict.fromkeys(("session_id", "tools", "trusted_domains")) | {"model": model, "unattended": True}
    run |= {"max_steps": min(asked.max_steps, limits.max_steps), "max_seconds": limits.max_seconds}
    run |= {"max_tokens": limits.max_tokens, "background": True, "skills": True, "learn": False}
    request = {"model": model, "solver": solver, "run": run, "rubric": rubric, "prompt": prompt and prompt["text"]}
    request |= {name: getattr(asked, name) for name in ("judge_model", "temperature", "max_tokens")}
    state = {name: request[name] for name in ("model", "solver", "temperature", "max_tokens")}
    state |= {"name": asked.name or re.sub(r"[^\w.-]+", "-", Path(asked.dataset).stem)[:100] or "samples"}
    state |= {"dataset": asked.dataset or None, "score_mode": asked.score_mode, "hobgate": version("hobgate")}
    state |= {"prompt": prompt and f"{prompt['name']}@{prompt['version']}", "correct": 0, "accuracy": None}
    state |= {"rubric": rubric_name, "judge_model": asked.judge_model} if asked.score_mode == "judge" else {}

    def read() -> Iterator[Sample]:
        if asked.samples is not None:
            yield from rows_to_samples(rows_from_request(asked.samples, "samples"), asked, asked.preset)
        elif not asked.upload:
            yield from load_samples(asked, lab.settings, lambda path: _locate(lab, path))

    return Plan(request, state, read())


async def plan_selftest(lab: "EvalService", asked: SelftestRequest, caller: str) -> Plan:
    router, models = lab.bench.models.router, asked.models or [asked.model]
    tools = list(map(to_openai_tool, asked.tools or await lab.agent_tools()))
    solvers.parse_tools(tools)
    if not asked.cases:
        await lab.bench.models.check_usable(models[0], caller)

    def prices() -> Json:
        found = {model: router.names.resolve(model) for model in models}
        return {model: get_pricing(targets[0])[:2] if targets else (None, None) for model, targets in found.items()}

    request = {"is_run": bool(asked.cases), "tools": tools, "model": models[0], "strategy": asked.strategy}
    state = (
        {"models": models, "prices": await asyncio.to_thread(prices), "table": []}
        if asked.cases
        else {"model": models[0], "cases": []}
    )
    return Plan(request, state, selftest.build_samples(asked, tools))


def _locate(lab: "EvalService", path: str) -> Path:
    try:
        return lab.bench.policy.path(path)
    except ToolError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, f"{error} Send the rows themselves.") from None
