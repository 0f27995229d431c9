"""What the routes under `/agent` do. It lives on the jobs' own loop, and is slow to import."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import AssistantMessage, CallOptions, Json
from agent.browser import Browsers
from agent.knowledge.index import Knowledge
from agent.loop.acting import ASK_USER, ToolEffects
from agent.loop.contract import CheckedCall
from agent.loop.guidance import Guidance, guidance_for, learn
from agent.loop.planner import NO_MODEL
from agent.loop.run import Run, Task
from agent.mcp.servers import Server
from agent.policy import Policy
from agent.sandbox.sandbox import Sandbox
from agent.tools import Context, Tool
from agent.tools.registry import load_tools
from bridges.network.clients import network_variables
from gateway.accounts.keys.key import get_owner
from gateway.agents import artifacts, uploads
from gateway.agents.models import GatewayModels
from gateway.agents.sessions import Sessions
from gateway.agents.storage import Storage
from gateway.config.settings import Settings
from gateway.config.suggest import did_you_mean
from gateway.evals.context import EvalContext
from gateway.evals.service import EvalService
from gateway.jobs.engine import Hooks
from gateway.jobs.journal import Journal
from gateway.jobs.records import ENDED, MEASUREMENTS, JobEvent, JobRecord

if TYPE_CHECKING:
    from agent.mcp.connection import Connection

log = logging.getLogger(__name__)

KIND = "run"
DIRECT = "direct"
_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class AgentService:
    def __init__(
        self,
        settings: Settings,
        models: GatewayModels,
        redact: Callable[[str], str],
        servers: dict[str, Server],
        mcp_file: Path,
    ) -> None:
        workspace, home, agent = settings.workspace.resolve(), settings.home.resolve(), settings.agent
        storage = self._storage = Storage(settings, models.router.names.recommendation)
        self.skills = storage.skills
        models_folder = Path(settings.variables["HOBGATE_MODELS_DIR"]).expanduser()
        policy = Policy(
            workspace=workspace,
            protected=tuple(
                path.resolve() for path in (home, *settings.files, mcp_file, models_folder, self.skills.folder)
            ),
            trusted_domains=agent.trusted_domains,
            approved_tools=agent.approved_tools,
        )
        self._redact, self._artifacts = redact, storage.artifacts
        self._common = Context(
            policy=policy,
            sandbox=Sandbox(agent),
            artifacts=self._artifacts / f"{DIRECT}-{settings.workspace_id}",
            cache=home / "cache" / "tools",
            settings=agent,
            models=models,
            knowledge=Knowledge(storage.index, models),
            browsers=Browsers(settings.variables),
            skills=self.skills,
            variables=network_variables(settings.variables),
        )
        self._own_tools, self._problems = load_tools()
        for problem in self._problems.values():
            log.error("%s", problem)
        self._connections: list[Connection] = []
        if servers:
            from agent.mcp import connection

            self._connections = [
                connection.Connection(*entry, workspace, settings.variables) for entry in servers.items()
            ]
        workers = {KIND: self._run} | dict.fromkeys(MEASUREMENTS, lambda journal: self.lab.work(journal))
        hooks = Hooks(
            workers, lambda *sample: self.lab.work_on_sample(*sample), storage.remove_artifacts, storage.keep_up
        )
        self.jobs = storage.open_jobs(hooks)
        bench = EvalContext(models, self._common.sandbox, policy, self.run_to_end)
        self.lab: EvalService = EvalService(self.jobs, bench, settings, self.offered_tools, storage.recommend)

    def sessions(self, caller: str) -> Sessions:
        return Sessions.of(self._common.policy.workspace, get_owner(caller))

    async def tools(self) -> dict[str, Tool]:
        await asyncio.gather(*(connection.ready() for connection in self._connections))
        return {tool.name: tool for connection in self._connections for tool in connection.tools} | self._own_tools

    async def offered_tools(self) -> list[Json]:
        usable = (tool for tool in (await self.tools()).values() if not tool.obstacle(self._common))
        return [{"name": tool.name, "description": tool.description, "parameters": tool.parameters} for tool in usable]

    async def describe_tools(self) -> Json:
        facts = ("name", "description", "parameters", "owner", "permissions", "risk", "timeout", "retries")
        tools = [
            {fact: getattr(tool, fact) for fact in facts}
            | {"available": not (why := tool.obstacle(self._common)), "reason": why}
            for tool in (await self.tools()).values()
        ]
        of_servers = {one.name: self._redact(one.problem) for one in self._connections if one.problem}
        servers = [
            {"name": one.name, "tools": [tool.name for tool in one.tools], "problem": of_servers.get(one.name)}
            for one in self._connections
        ]
        return {
            "data": tools,
            "servers": servers,
            "problems": {name: self._redact(text) for name, text in self._problems.items()} | of_servers,
            "sandbox": await asyncio.to_thread(lambda: self._common.sandbox.kind),
        }

    async def call_tool(self, name: str, arguments: Json, approve: bool, model: str, caller: str) -> Json:
        if name not in (tools := await self.tools()):
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no tool '{name[:100]}'.{did_you_mean(name, tools)}")
        context = self._context(await self.artifacts_of(DIRECT, caller), model, caller)
        before = await asyncio.to_thread(artifacts.listed, context.artifacts, DIRECT)
        outcome = await CheckedCall(tools[name], arguments, context, self._redact).run(approve)
        if approval := outcome.approval:
            message = f"It needs approval. {approval.reason} Send approve: true to run it."
            return {"ok": False, "result": None, "failure": "policy_block", "message": message, "approval": approval}
        message = f"{outcome.verdict.message} {outcome.verdict.suggested_fix}".strip()
        made = [
            one for one in await asyncio.to_thread(artifacts.listed, context.artifacts, DIRECT) if one not in before
        ]
        await asyncio.to_thread(artifacts.prune, context.artifacts)
        await self._storage.share(context.artifacts, artifacts.MOST_DIRECT)
        reply = {"ok": not outcome.failure, "result": outcome.result, "failure": outcome.failure, "message": message}
        return reply | ({"artifacts": made} if made else {})

    async def start(self, request: Json, run_id: str | None = None) -> str:
        """`request` has the fields of `Task`, with `session_id`, `tools` and `trusted_domains`."""
        tools = await self.tools()
        known = [*tools, ASK_USER]
        for name in request["tools"] or ():
            if name not in known:
                raise invalid_input(
                    f"`tools` names '{name[:100]}', which is no tool.{did_you_mean(name, known)}", "tools"
                )
        session_id = request["session_id"] or f"session_{secrets.token_hex(12)}"
        await self.jobs.database.run(lambda db: self.sessions(request["caller"]).touch(db, session_id))
        state = {"task": request["task"], "model": request["model"], "session_id": session_id, "usage": _NO_USAGE}
        state |= dict.fromkeys(("answer", "error", "stop_reason", "approval", "question", "wait")) | {
            "planner": False,
            "skills": [],
            "usage_by_model": {},
        }
        # A run is replayed after a restart, so whatever decides the order of its steps is fixed now.
        fixed = {
            "may_ask": request["tools"] is None or ASK_USER in request["tools"],
            "loads_skills": self._would_load_skills(request),
            "tool_effects": ToolEffects.of(_allowed_tools(tools, request)),
        }
        return await self.jobs.start(KIND, request | fixed, state, run_id)

    async def run_to_end(self, run_id: str, request: Json, files: dict[str, bytes]) -> Json:
        """Start an unattended run with `files` as its first artifacts, unless it was started before a crash."""
        changed = asyncio.Event()

        def listener(event: JobEvent) -> None:
            if event.kind == "status":
                changed.set()

        await self.jobs.listen(run_id, listener, on=True)
        try:
            if not await self.jobs.exists(run_id):
                await asyncio.to_thread(artifacts.place, self._artifacts / run_id, files)
                await self._storage.share(self._artifacts / run_id)
                await asyncio.shield(self.start(request, run_id))
            while (await self.jobs.get(run_id, "run")).status not in ENDED:
                with suppress(TimeoutError):
                    await asyncio.wait_for(changed.wait(), 30)
                changed.clear()
            return await self.show(run_id)
        except asyncio.CancelledError:
            if not self.jobs.is_closing and await self.jobs.exists(run_id):
                await self.jobs.cancel(run_id)
            raise
        finally:
            await self.jobs.listen(run_id, listener, on=False)

    async def show(self, run_id: str) -> Json:
        job = await self.jobs.get(run_id, "run")
        steps = [msgspec.Raw(event.data) for event in await self.jobs.events(run_id, kind="step")]
        return job.to_json() | {
            "steps": steps,
            "artifacts": await asyncio.to_thread(artifacts.listed, await self._artifacts_of_run(job.id), job.id),
        }

    async def artifacts_of(self, run_id: str, caller: str) -> Path:
        if run_id == DIRECT:
            folder = self._common.artifacts
            return await self._storage.fetch(folder.with_name(folder.name + get_owner(caller)))
        return await self._artifacts_of_run((await self.jobs.get(run_id, "run")).id)

    async def _artifacts_of_run(self, run_id: str) -> Path:
        folder = self._artifacts / run_id
        return folder if self.jobs.is_here(run_id) else await self._storage.fetch(folder)

    def save_upload(self, name: str, data: bytes) -> str:
        return uploads.save(self._common.policy, name, data)

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.aclose() for connection in self._connections), self.jobs.aclose())
        self._common.browsers.close()
        self._storage.index.close()

    def _context(self, artifacts: Path, model: str, caller: str, trusted: list[str] | None = None) -> Context:
        policy = replace(self._common.policy.narrowed(trusted), artifacts=artifacts)
        named, options = None if model == NO_MODEL else model, CallOptions(caller=caller)
        return replace(self._common, policy=policy, artifacts=artifacts, model=named, options=options, session=caller)

    def _would_load_skills(self, request: Json) -> bool:
        return request["model"] != NO_MODEL and bool(request.get("skills")) and self._common.settings.skills != "off"

    async def _has_skills_step(self, job: JobRecord) -> bool:
        if "loads_skills" in job.request:
            return bool(job.request["loads_skills"])
        # Version 0.1.0 did not store the decision, but a run's first step shows what it was.
        first_step = await self.jobs.first_step_name(job)
        return first_step == "skills" if first_step else self._would_load_skills(job.request)

    async def _run(self, journal: Journal) -> tuple[str, Json]:
        job, run_in_database = journal.job, self.jobs.database.run
        task, session_id = msgspec.convert(job.request, Task), job.state["session_id"]
        earlier = await run_in_database(lambda db: self.sessions(task.caller).history(db, session_id, job.created_at))
        context = replace(
            self._context(self._artifacts / job.id, task.model, task.caller, job.request["trusted_domains"]),
            run_id=job.id,
            session=f"{task.caller} {session_id}",
            progress=lambda text: journal.announce("progress", {"text": self._redact(text)}),
        )
        journal.after_step = partial(self._storage.share, await self._storage.fetch(context.artifacts))
        every_tool, guidance = await self.tools(), Guidance()
        if await self._has_skills_step(job):
            guidance = await journal.step("skills", partial(guidance_for, task.task, every_tool, context), Guidance)
            journal.note(skills=guidance.skills)
        tools = _allowed_tools(every_tool, job.request)
        run, outcome = Run(task, earlier, tools, context, journal, self._redact, guidance), ("cancelled", "cancelled")
        try:
            ending = await run.execute()
            outcome = "succeeded" if ending.reason == "answered" else "failed", ending.reason
        finally:
            if not (self.jobs.is_closing or journal.is_lost) and job.request.get("learn", True):
                context = context if run.has_model else replace(context, model=None)
                await learn(task.task, outcome, run.steps, guidance, every_tool, context, self._redact)
        if ending.reason != "answered":
            run.history.add(AssistantMessage(content=ending.text))
        await run_in_database(
            partial(
                self.sessions(task.caller).add_turn, session_id=session_id, job_id=job.id, messages=run.history.added
            )
        )
        error = {"code": ending.code or ending.reason, "message": ending.text}
        result = {"answer": ending.text} if ending.reason == "answered" else {"error": error}
        return outcome[0], result | {"stop_reason": ending.reason}


def _allowed_tools(tools: dict[str, Tool], request: Json) -> dict[str, Tool]:
    names = request["tools"]
    return {name: tool for name, tool in tools.items() if names is None or name in names}
