"""This module puts together what the routes under `/agent` use. It is slow to import."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from agent.browser import Browsers
from agent.knowledge.index import Knowledge
from agent.policy import Policy
from agent.tools import Context
from bridges.network.clients import network_variables
from gateway.agents import uploads
from gateway.agents.live_settings import LiveSettings
from gateway.agents.mcp_servers import McpServers
from gateway.agents.models import GatewayModels
from gateway.agents.requests import DIRECT_CALLS_ID, RUN_KIND
from gateway.agents.runs import Runs
from gateway.agents.sandbox import WatchedSandbox
from gateway.agents.sessions import Sessions
from gateway.agents.skills import Skills
from gateway.agents.storage import Storage
from gateway.agents.toolbox import Toolbox
from gateway.agents.verdicts import Verdicts
from gateway.config.settings import Settings
from gateway.jobs.engine import JobKind, Jobs
from gateway.storage.mirror import Mirror


class AgentService:
    """This class holds the agent's runs, tools, sessions and skills. It lives on the jobs' own event loop."""

    def __init__(
        self,
        jobs: Jobs,
        settings: Settings,
        models: GatewayModels,
        redact: Callable[[str], str],
        live: LiveSettings,
        mirror: Mirror | None,
    ) -> None:
        """Load the tools, and register agent runs as a kind of job. `mirror` is None outside a cluster."""
        self._storage = Storage(settings, mirror)
        self.policy = _build_policy(settings, live, self._storage.skills.folder)
        self.sandbox = WatchedSandbox(settings.agent, live.writes)
        self._browsers = Browsers(settings.variables)
        base_context = Context(
            policy=self.policy,
            sandbox=self.sandbox,
            artifacts=self._storage.artifacts / f"{DIRECT_CALLS_ID}-{settings.workspace_id}",
            cache=settings.home.resolve() / "cache" / "tools",
            settings=settings.agent,
            models=models,
            knowledge=Knowledge(self._storage.index, models),
            browsers=self._browsers,
            skills=self._storage.skills,
            variables=network_variables(settings.variables),
            redact=redact,
        )
        self.tools = Toolbox(base_context, self._storage, redact, McpServers(live.get_mcp, live.writes))
        self.sessions = Sessions(jobs.database, self.policy.workspace)
        self.skills = Skills(self._storage.skills, settings.variables)
        self.runs = Runs(jobs, self.tools, self.sessions, self._storage, models, settings.agent, redact)
        self.verdicts = Verdicts(jobs, self.tools, self._storage, settings.agent)
        jobs.register(RUN_KIND, JobKind(run=self.runs.execute, on_removed=self._storage.remove_artifacts))
        jobs.on_heartbeat(self._storage.remove_stale_copies)

    async def find_artifacts_folder(self, run_id: str, caller: str) -> Path:
        """Return the folder of a run's artifacts, or that of the caller's direct calls for `DIRECT_CALLS_ID`."""
        if run_id == DIRECT_CALLS_ID:
            return await self.tools.fetch_artifacts(caller)
        return await self.runs.fetch_artifacts(run_id)

    async def save_upload(self, name: str, data: bytes) -> str:
        """Save a user's file in the workspace, and return its path there."""
        return await asyncio.to_thread(uploads.save, self.policy, name, data)

    def close(self) -> None:
        """Close the browsers and the search index. The jobs must have stopped first."""
        self._browsers.close()
        self._storage.index.close()


def _build_policy(settings: Settings, live: LiveSettings, skills_folder: Path) -> Policy:
    """Return the policy that keeps tools inside the workspace, and away from Hobgate's own files."""
    models_folder = Path(settings.variables["HOBGATE_MODELS_DIR"]).expanduser()
    protected_paths = (settings.home, *settings.files, models_folder, skills_folder)
    return Policy(
        workspace=settings.workspace.resolve(),
        protected=tuple(path.resolve() for path in protected_paths),
        list_settings_files=live.list_files,
        trusted_domains=settings.agent.trusted_domains,
        approved_tools=settings.agent.approved_tools,
    )
