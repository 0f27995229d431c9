"""The server's handle on the runtime, which starts when it is first needed."""

import asyncio
import logging
import sqlite3
from collections.abc import Callable, Coroutine
from contextlib import closing, suppress
from contextvars import Context
from typing import TYPE_CHECKING, Any, TypeVar

from adapters.errors import ErrorCode, GatewayError
from adapters.local.library import LocalModels
from gateway.agents.mcp_config import read_servers
from gateway.agents.models import GatewayModels
from gateway.config.redaction import Redactor
from gateway.config.settings import Settings
from gateway.jobs.records import OPEN
from gateway.jobs.thread import run_on_loop, start_loop
from gateway.pipeline.router import Router
from gateway.storage.causes import describe_full_disk

if TYPE_CHECKING:
    from gateway.agents.service import AgentService

log = logging.getLogger(__name__)
T = TypeVar("T")
_RETRY_SECONDS = 10
_ORPHAN_CHECK_SECONDS = 5


class AgentHost:
    def __init__(
        self, settings: Settings, current_router: Callable[[], Router], library: LocalModels, redact: Redactor
    ) -> None:
        """Raises `ConfigError` for a mistake in the list of MCP servers."""
        self._settings = settings
        self._current_router = current_router
        self._library = library
        self._redact = redact
        self._servers, self._mcp_file = read_servers(settings)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._starting: asyncio.Task[AgentService] | None = None

    async def call(self, work: Callable[["AgentService"], Coroutine[Any, Any, T]]) -> T:
        """Do `work` on the runtime's own loop."""
        replay = self._current_router().replay
        if replay:
            await replay.refresh()  # The agent asks what a model can take before it asks the model.
        if not self._starting or (self._starting.done() and self._starting.exception()):
            self._loop = self._loop or start_loop()
            models = GatewayModels(self._current_router, self._library, asyncio.get_running_loop())
            self._starting = asyncio.create_task(run_on_loop(self._loop, self._start(models)), context=Context())
        assert self._loop
        return await run_on_loop(self._loop, work(await asyncio.shield(self._starting)))

    async def resume(self) -> None:
        """Go on with the jobs that other processes have left unfinished, now and until this task is cancelled.

        Only a server calls this, so that a passing command does not take jobs that nobody could then answer.
        """
        is_cluster = self._settings.database_url is not None
        while True:
            try:
                if is_cluster:
                    await self.call(lambda runtime: asyncio.sleep(0))  # Once it has started, a node finds its own work.
                    return
                if await asyncio.to_thread(self._has_unfinished_jobs):
                    await self.call(lambda runtime: runtime.jobs.adopt_orphans())
            except GatewayError as error:
                log.error("Jobs cannot run yet. %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                await asyncio.sleep(_ORPHAN_CHECK_SECONDS)

    async def aclose(self) -> None:
        if self._starting and self._loop:
            with suppress(GatewayError):
                await run_on_loop(self._loop, (await self._starting).aclose())

    async def _start(self, models: GatewayModels) -> "AgentService":
        from gateway.agents.service import AgentService

        runtime = AgentService(self._settings, models, self._redact, self._servers, self._mcp_file)
        try:
            await runtime.jobs.launch()
        except Exception as error:
            await runtime.aclose()
            log.error("DBOS cannot start", exc_info=error)
            if cause := await asyncio.to_thread(describe_full_disk, error, self._settings.home):
                raise GatewayError(ErrorCode.INTERNAL_ERROR, f"Jobs cannot start: {cause}.") from None
            raise GatewayError(ErrorCode.INTERNAL_ERROR, "Jobs cannot start. The server's log has the cause.") from None
        return runtime

    def _has_unfinished_jobs(self) -> bool:
        """Ask with the standard library alone, since every server asks this, and SQLAlchemy is slow to import."""
        query = "SELECT 1 FROM jobs WHERE workspace = ? AND status IN (?, ?, ?, ?) LIMIT 1"
        address = f"{(self._settings.home / 'hobgate.db').as_uri()}?mode=rw"
        with suppress(sqlite3.Error), closing(sqlite3.connect(address, uri=True)) as database:
            return bool(database.execute(query, (str(self._settings.workspace.resolve()), *OPEN)).fetchone())
        return False
