"""This module gives the server its jobs, agents and evaluations, which start when they are first needed."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable
from contextlib import closing, suppress
from contextvars import Context
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from adapters.errors import GatewayError
from gateway.agents.live_settings import LiveSettings
from gateway.agents.mcp_config import McpConfig, read_mcp_config
from gateway.agents.models import GatewayModels
from gateway.agents.writes import AgentWrites
from gateway.config.settings import Settings
from gateway.jobs.records import OPEN
from gateway.jobs.thread import LoopProxy, run_on_loop, start_loop
from gateway.pipeline.router import Router
from gateway.service.state import State

if TYPE_CHECKING:
    from gateway.agents.service import AgentService
    from gateway.evals.service import EvalService
    from gateway.jobs.engine import Jobs
    from gateway.service.background_services import BackgroundServices

log = logging.getLogger(__name__)

START_RETRY_SECONDS = 10
ORPHAN_CHECK_SECONDS = 5


class Background:
    """This class owns the jobs' event loop, and the three services that live on it.

    `jobs`, `agents` and `evals` are proxies for use on the server's loop. Awaiting a coroutine method of one, as in
    `await background.jobs.cancel(job_id)`, starts the services if need be, and runs the method on the jobs' loop.
    """

    def __init__(
        self,
        settings: Settings,
        current_router: Callable[[], Router],
        state: State,
        list_settings_files: Callable[[], list[Path]],
    ) -> None:
        """Start nothing, but raise `ConfigError` for a mistake in the list of MCP servers.

        `current_router` is called for each use of a model, so that jobs follow a change of the service's models.
        """
        self.jobs = cast("Jobs", LoopProxy(self._call, "jobs"))
        self.agents = cast("AgentService", LoopProxy(self._call, "agents"))
        self.evals = cast("EvalService", LoopProxy(self._call, "evals"))
        self._settings = settings
        self._current_router = current_router
        self._state = state
        self.mcp = read_mcp_config(settings)
        self.agent_writes = AgentWrites(settings.workspace)
        self._live_settings = LiveSettings(lambda: self.mcp, list_settings_files, self.agent_writes)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._startup: asyncio.Task[BackgroundServices] | None = None

    async def start(self) -> None:
        """Start the services now, if they are not running yet. A cluster's node then finds its own work."""
        await self._get_services()

    def replace_mcp(self, mcp: McpConfig) -> None:
        """Use these MCP servers from now on, and stop the others after their work."""
        self.mcp = mcp
        if self._startup:
            self._startup.add_done_callback(self._update_mcp_servers, context=Context())

    def _update_mcp_servers(self, startup: "asyncio.Task[BackgroundServices]") -> None:
        if self._loop and not startup.cancelled() and not startup.exception():
            self._loop.call_soon_threadsafe(startup.result().agents.tools.mcp_servers.follow_settings)

    async def keep_adopting_jobs(self) -> None:
        """Go on with the jobs that other processes have left unfinished, now and until this task is cancelled.

        Only a server calls this, so that a passing command does not take jobs that nobody could then answer.
        """
        is_cluster = self._settings.database_url is not None
        while True:
            try:
                if is_cluster:
                    await self.start()
                    return
                if await asyncio.to_thread(self._has_unfinished_jobs):
                    await self.jobs.adopt_orphans()
            except GatewayError as error:
                log.error("Jobs cannot run yet. %s", error)
                await asyncio.sleep(START_RETRY_SECONDS)
            else:
                await asyncio.sleep(ORPHAN_CHECK_SECONDS)

    async def aclose(self) -> None:
        """Stop the services, if they were ever started."""
        if self._startup and self._loop:
            with suppress(GatewayError):
                services = await self._startup
                await run_on_loop(self._loop, services.aclose())

    async def _call(self, method_path: str, /, *args: Any, **kwargs: Any) -> Any:
        """Run a method such as `jobs.cancel` on the jobs' loop. The proxies send every call here."""
        services = await self._get_services()
        method = attrgetter(method_path)(services)
        assert self._loop
        return await run_on_loop(self._loop, method(*args, **kwargs))

    async def _get_services(self) -> "BackgroundServices":
        """Return the running services. The first call starts them, and so does the next call after a failed start."""
        replay = self._state.replay
        if replay:
            await replay.refresh()  # The agent asks what a model can take before it asks the model.
        if self._startup is None or (self._startup.done() and self._startup.exception()):
            if self._loop is None:
                self._loop = start_loop()
            models = GatewayModels(self._current_router, self._state.local.library, asyncio.get_running_loop())
            # The empty context keeps the id of the request that came first out of the jobs' logs.
            self._startup = asyncio.create_task(run_on_loop(self._loop, self._start(models)), context=Context())
        return await asyncio.shield(self._startup)

    async def _start(self, models: GatewayModels) -> "BackgroundServices":
        # This runs on the jobs' loop, so that the slow import of DBOS and SQLAlchemy holds up no request.
        from gateway.service.background_services import start_services

        return await start_services(self._settings, models, self._state.redact, self._live_settings)

    def _has_unfinished_jobs(self) -> bool:
        """Return whether the workspace has an unfinished job. This call blocks.

        It uses only the standard library, since every server calls it, and SQLAlchemy is slow to import.
        """
        placeholders = ", ".join("?" for _ in OPEN)
        query = f"SELECT 1 FROM jobs WHERE workspace = ? AND status IN ({placeholders}) LIMIT 1"
        workspace = str(self._settings.workspace.resolve())
        uri = f"{(self._settings.home / 'hobgate.db').as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(uri, uri=True)) as database:
            return bool(database.execute(query, (workspace, *OPEN)).fetchone())
        return False
