"""This module gives the agent a sandbox that notes when its code can change files."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from agent.policy import Policy
from agent.sandbox.process import Finished
from agent.sandbox.sandbox import Sandbox
from agent.settings import AgentSettings
from gateway.agents.writes import AgentWrites


class WatchedSandbox(Sandbox):
    """This sandbox tells `writes` how far each command can reach, for as long as the command runs."""

    def __init__(self, settings: AgentSettings, writes: AgentWrites) -> None:
        super().__init__(settings)
        self._writes = writes

    async def run(
        self,
        command: list[str],
        policy: Policy,
        artifacts: Path,
        *,
        may_write: bool,
        on_output: Callable[[str], None],
        shared: Mapping[Path, bool] = {},
    ) -> Finished:
        noting: AbstractContextManager[None] = nullcontext()
        # The first read of `kind` starts a process to test the sandbox.
        if await asyncio.to_thread(lambda: self.kind) == "none":
            noting = self._writes.anywhere.during()
        elif may_write and policy.workspace == self._writes.workspace:
            noting = self._writes.in_workspace.during()
        with noting:
            return await super().run(
                command, policy, artifacts, may_write=may_write, on_output=on_output, shared=shared
            )
