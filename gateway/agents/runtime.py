"""What the routes under `/agent` do. It lives on the jobs' own loop, and is slow to import."""

import asyncio
import logging
import secrets
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.request import AssistantMessage, Json
from agent.acting import ASK_USER
from agent.contract import Contract
from agent.mcp.servers import Server
from agent.policy import Policy
from agent.ports import Models
from agent.run import Run, Task
from agent.sandbox.sandbox import Sandbox
from agent.tools import Context, Tool
from agent.tools.registry import load_tools
from gateway.config.settings import Settings
from gateway.jobs.engine import Jobs
from gateway.jobs.journal import Journal
from gateway.stores.sessions import Sessions
from gateway.suggest import did_you_mean

if TYPE_CHECKING:
    from agent.mcp.connection import Connection

log = logging.getLogger(__name__)

KIND = "run"
_NO_USAGE = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}


class Runtime:
    def __init__(
        self,
        settings: Settings,
        models: Models,
        redact: Callable[[str], str],
        servers: dict[str, Server],
        mcp_file: Path,
    ) -> None:
        workspace, home, agent = settings.workspace.resolve(), settings.home.resolve(), settings.agent
        own = (home, *settings.files, mcp_file, Path(settings.variables["HOBGATE_MODELS_DIR"]).expanduser())
        self._policy = Policy(
            workspace=workspace,
            protected=tuple(path.resolve() for path in own),
            trusted_domains=agent.trusted_domains,
            approved_tools=agent.approved_tools,
        )
        self._models, self._redact, self._sandbox = models, redact, Sandbox(agent)
        self._artifacts = home / "artifacts"
        self._own_tools, self._problems = load_tools()
        for problem in self._problems.values():
            log.error("%s", problem)
        self._connections: list[Connection] = []
        if servers:
            from agent.mcp import connection

            self._connections = [
                connection.Connection(*entry, workspace, settings.variables) for entry in servers.items()
            ]
        self.sessions = Sessions(str(workspace))
        self.jobs = Jobs(
            home, workspace, {KIND: self._run}, lambda old: shutil.rmtree(self._artifacts / old, ignore_errors=True)
        )

    async def tools(self) -> dict[str, Tool]:
        await asyncio.gather(*(connection.ready() for connection in self._connections))
        return {tool.name: tool for connection in self._connections for tool in connection.tools} | self._own_tools

    async def describe_tools(self) -> Json:
        facts = ("name", "description", "parameters", "owner", "permissions", "risk", "timeout", "retries")
        tools = [{fact: getattr(tool, fact) for fact in facts} for tool in (await self.tools()).values()]
        problems = self._problems | {one.name: one.problem for one in self._connections if one.problem}
        sandbox = await asyncio.to_thread(lambda: self._sandbox.kind)
        return {
            "data": tools,
            "problems": {name: self._redact(text) for name, text in problems.items()},
            "sandbox": sandbox,
        }

    async def call_tool(self, name: str, arguments: Json, approve: bool) -> Json:
        if name not in (tools := await self.tools()):
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no tool '{name[:100]}'.{did_you_mean(name, tools)}")
        context = Context(policy=self._policy, sandbox=self._sandbox, artifacts=self._artifacts / "direct")
        outcome = await Contract(tools[name], arguments, context, self._redact).fulfil(approve)
        if approval := outcome.approval:
            message = f"It needs approval. {approval.reason} Send approve: true to run it."
            return {"ok": False, "result": None, "failure": "policy_block", "message": message, "approval": approval}
        message = f"{outcome.verdict.message} {outcome.verdict.suggested_fix}".strip()
        return {"ok": not outcome.failure, "result": outcome.result, "failure": outcome.failure, "message": message}

    async def start(self, request: Json) -> str:
        """`request` has the fields of `Task`, with `session_id`, `tools` and `trusted_domains`."""
        known = [*await self.tools(), ASK_USER]
        for name in request["tools"] or ():
            if name not in known:
                raise invalid_input(
                    f"`tools` names '{name[:100]}', which is no tool.{did_you_mean(name, known)}", "tools"
                )
        session_id = request["session_id"] or f"session_{secrets.token_hex(12)}"
        await self.jobs.database.run(lambda db: self.sessions.touch(db, session_id))
        state = {"task": request["task"], "model": request["model"], "session_id": session_id, "usage": _NO_USAGE}
        state |= dict.fromkeys(("answer", "error", "stop_reason", "approval", "question", "wait")) | {"planner": False}
        may_ask = request["tools"] is None or ASK_USER in request["tools"]
        return await self.jobs.start(KIND, request | {"may_ask": may_ask}, state)

    async def show(self, run_id: str) -> Json:
        job = await self.jobs.get(run_id)
        steps = [msgspec.Raw(event.data) for event in await self.jobs.events(run_id, kind="step")]
        return job.shown() | {"steps": steps}

    async def aclose(self) -> None:
        await asyncio.gather(*(connection.aclose() for connection in self._connections), self.jobs.aclose())

    async def _run(self, journal: Journal) -> tuple[str, Json]:
        job, run_in_database = journal.job, self.jobs.database.run
        session_id, names = job.state["session_id"], job.request["tools"]
        earlier = await run_in_database(lambda db: self.sessions.history(db, session_id, job.created_at))
        context = Context(
            policy=self._policy.narrowed(job.request["trusted_domains"]),
            sandbox=self._sandbox,
            artifacts=self._artifacts / job.id,
            progress=lambda text: journal.announce("progress", {"text": self._redact(text)}),
        )
        tools = {name: tool for name, tool in (await self.tools()).items() if names is None or name in names}
        run = Run(msgspec.convert(job.request, Task), earlier, tools, context, self._models, journal, self._redact)
        ending = await run.go()
        if ending.reason != "answered":
            run.history.add(AssistantMessage(content=ending.text))
        await run_in_database(
            partial(self.sessions.add_turn, session_id=session_id, job_id=job.id, messages=run.history.added)
        )
        if ending.reason == "answered":
            return "succeeded", {"answer": ending.text, "stop_reason": ending.reason}
        return "failed", {
            "error": {"code": ending.code or ending.reason, "message": ending.text},
            "stop_reason": ending.reason,
        }
