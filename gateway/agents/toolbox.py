"""This module gathers the agent's tools from Hobgate, plugins and MCP servers, and calls one outside any run."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError
from adapters.request import CallOptions, Json
from agent.loop.contract import CheckedCall
from agent.loop.planner import NO_MODEL
from agent.tools import Context, Tool
from agent.tools.registry import load_tools
from agent.trace import Approval
from gateway.accounts.keys.key import get_owner
from gateway.agents import approvals, artifacts
from gateway.agents.mcp_servers import McpServers
from gateway.agents.requests import DIRECT_CALLS_ID
from gateway.agents.storage import Storage
from gateway.config.suggest import did_you_mean

log = logging.getLogger(__name__)

_DESCRIBED_FIELDS = ("name", "description", "parameters", "owner", "permissions", "risk", "timeout", "retries")


class Toolbox:
    """This class holds every tool, and builds the context in which a tool is called."""

    def __init__(
        self,
        base_context: Context,
        storage: Storage,
        redact: Callable[[str], str],
        mcp_servers: McpServers,
    ) -> None:
        """`base_context` holds what all calls share."""
        self._base_context = base_context
        self._storage = storage
        self._redact = redact
        self._installed_tools, self._plugin_problems = load_tools()
        for problem in self._plugin_problems.values():
            log.error("%s", problem)
        self.mcp_servers = mcp_servers

    async def by_name(self) -> dict[str, Tool]:
        """Return every tool, once the MCP servers have listed theirs. An installed tool wins a clash of names."""
        tools = {tool.name: tool for tool in await self.mcp_servers.list_tools()}
        return tools | self._installed_tools

    async def list_usable(self) -> list[Json]:
        """Return the name, description and parameters of each tool that can be used on this machine."""
        tools = await self.by_name()
        return [
            {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
            for tool in tools.values()
            if not tool.obstacle(self._base_context)
        ]

    async def describe(self) -> Json:
        """Return the reply of `GET /agent/tools`: the tools, the MCP servers, their problems, and the sandbox."""
        tools = await self.by_name()
        problems = {name: self._redact(problem) for name, problem in self._plugin_problems.items()}
        servers = []
        for connection in await self.mcp_servers.connect_all():
            problem = None
            if connection.problem:
                problem = self._redact(connection.problem)
                problems[connection.name] = problem
            tool_names = [tool.name for tool in connection.tools]
            servers.append({"name": connection.name, "tools": tool_names, "problem": problem})
        return {
            "data": [self._describe_tool(tool) for tool in tools.values()],
            "servers": servers,
            "problems": problems,
            # The first read of `kind` starts a process to test the sandbox.
            "sandbox": await asyncio.to_thread(lambda: self._base_context.sandbox.kind),
        }

    async def call(
        self, name: str, arguments: Json, *, approve: bool, model: str, caller: str, approval_id: str | None = None
    ) -> Json:
        """Call one tool outside any run, under the same checks and policy, and return the outcome.

        `approve` allows whatever the call does, unless `approval_id` names the one preview that it allows.
        """
        tools = await self.by_name()
        if name not in tools:
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no tool '{name[:100]}'.{did_you_mean(name, tools)}")
        folder = await self.fetch_artifacts(caller)
        context = self.build_context(folder, model, caller)
        old_artifacts = await asyncio.to_thread(artifacts.describe, folder, DIRECT_CALLS_ID)
        checked_call = CheckedCall(tools[name], arguments, context, self._redact)
        outcome = await checked_call.run(approve and approval_id is None)
        if outcome.approval and approve and approvals.identify(outcome.approval) == approval_id:
            outcome = await checked_call.run(outcome.approval)
        if outcome.approval:
            return _ask_for_approval(outcome.approval, has_changed=approve)

        all_artifacts = await asyncio.to_thread(artifacts.describe, folder, DIRECT_CALLS_ID)
        new_artifacts = [artifact for artifact in all_artifacts if artifact not in old_artifacts]
        await asyncio.to_thread(artifacts.remove_oldest, folder, artifacts.MAX_DIRECT_CALL_FILES)
        await self._storage.push_artifacts(folder, artifacts.MAX_DIRECT_CALL_FILES)
        reply = {
            "ok": not outcome.failure,
            "result": outcome.result,
            "failure": outcome.failure,
            "message": f"{outcome.verdict.message} {outcome.verdict.suggested_fix}".strip(),
        }
        if new_artifacts:
            reply["artifacts"] = new_artifacts
        return reply

    async def fetch_artifacts(self, caller: str) -> Path:
        """Return the folder of the files that the caller's direct calls have made, brought up to date."""
        unowned_folder = self._base_context.artifacts
        folder = unowned_folder.with_name(unowned_folder.name + get_owner(caller))
        await self._storage.pull_artifacts(folder)
        return folder

    def build_context(
        self, artifacts_folder: Path, model: str, caller: str, trusted_domains: list[str] | None = None
    ) -> Context:
        """Return the context for one caller's tool calls, which save their files in `artifacts_folder`."""
        policy = self._base_context.policy.narrowed(trusted_domains)
        return replace(
            self._base_context,
            policy=replace(policy, artifacts=artifacts_folder),
            artifacts=artifacts_folder,
            model=None if model == NO_MODEL else model,
            options=CallOptions(caller=caller),
            session=caller,
        )

    async def aclose(self) -> None:
        """Disconnect from the MCP servers."""
        await self.mcp_servers.aclose()

    def _describe_tool(self, tool: Tool) -> Json:
        description = {field: getattr(tool, field) for field in _DESCRIBED_FIELDS}
        why_unavailable = tool.obstacle(self._base_context)
        return description | {"available": not why_unavailable, "reason": why_unavailable}


def _ask_for_approval(approval: Approval, *, has_changed: bool) -> Json:
    """Return the reply to a direct call that has not run, since it lacks an approval of what it would do now."""
    message = f"It needs approval. {approval.reason} Send approve: true to run it."
    if has_changed:
        message = "What the call would do has changed since that preview, so nothing was done. Review the new one."
    return {
        "ok": False,
        "result": None,
        "failure": "policy_block",
        "message": message,
        "approval": approval,
        "approval_id": approvals.identify(approval),
    }
