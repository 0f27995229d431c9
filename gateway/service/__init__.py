"""This package wires the gateway's parts together. It knows nothing of HTTP."""

import asyncio
import logging
import os
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.agents.mcp_config import McpConfig
from gateway.config.settings import Settings
from gateway.pipeline.router import Router
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers
from gateway.service.background import Background
from gateway.service.lingering import LingeringModels
from gateway.service.models import Models
from gateway.service.reload import Reloader
from gateway.service.state import State

log = logging.getLogger(__name__)

MAX_BACKGROUND_CLOSE_SECONDS = 30
MAX_CLOSE_SECONDS = 15


class Service:
    """This class holds one gateway: its lasting `state`, its replaceable `models`, and its background work.

    Read `models` once for each request, and do not keep it or its router for longer, since a reload replaces it.
    """

    def __init__(self, settings: Settings) -> None:
        """Raise `ConfigError` for a mistake in the settings. Nothing starts until `running` is entered."""
        plugins = Plugins()
        providers = load_providers(settings, plugins)
        self.settings = settings
        self.state = State(settings, plugins, providers)
        self.latest_models = Models(settings, self.state, providers)
        """This is `models` for a lasting task that only looks at the settings. Reading it keeps nothing open."""
        self.latest_models.activate()
        self.lingering = LingeringModels(on_closed=self._release_unused)
        self.reloader = Reloader(self)
        self._loop: asyncio.AbstractEventLoop | None = None
        self._loop_thread_id: int | None = None
        self._withdraws_keys = False
        self.background = Background(settings, self.current_router, self.state, self.reloader.list_files)
        self.jobs = self.background.jobs
        self.agents = self.background.agents
        self.evals = self.background.evals

    @property
    def models(self) -> Models:
        """Return the models in force. They stay open until the calling task ends, even if they are replaced."""
        models = self.latest_models
        # Only a task of the server's loop can send a request. The jobs' thread reads the names alone.
        if threading.get_ident() == self._loop_thread_id:
            models.users.add(asyncio.current_task(self._loop))
        return models

    def replace_settings(self, settings: Settings, models: Models, mcp: McpConfig) -> None:
        """Put these settings in force, all at once. Requests that have begun end with the old ones."""
        previous = self.latest_models
        models.activate()
        self.settings = settings
        self.latest_models = models
        self.background.replace_mcp(mcp)
        self.lingering.add(previous)
        self._release_unused()
        if self._withdraws_keys:
            self.withdraw_keys()

    def _release_unused(self) -> None:
        """Let go of what only the settings of the past needed."""
        open_models = [*self.lingering, self.latest_models]
        providers = [provider for models in open_models for provider in models.names.providers.values()]
        self.state.managed_servers.keep_only(providers)
        self.state.known_aliases.intersection_update(alias for models in open_models for alias in models.names.aliases)
        self.state.redact.keep_only(secret for models in open_models for secret in models.secrets)

    def current_router(self) -> Router:
        """Return the router of the present `models`. Long-lived objects keep this method, and never a router."""
        return self.models.router

    @asynccontextmanager
    async def running(self, *, pull: bool) -> AsyncIterator[None]:
        """Open the service for the block. With `pull`, download and load the default local model in the background.

        A part that does not close in time is abandoned, since the process is about to end.
        """
        for problem in self.state.plugins.problems.values():
            log.error("%s", problem)
        self.latest_models.warn_of_unknown_prefixes()
        self._loop = asyncio.get_running_loop()
        self._loop_thread_id = threading.get_ident()
        await self.state.open(pull=pull)
        try:
            yield
        finally:
            # The background closes first, while the models that its jobs use still answer.
            await asyncio.wait([asyncio.create_task(self.background.aclose())], timeout=MAX_BACKGROUND_CLOSE_SECONDS)
            closing = [asyncio.create_task(part.aclose()) for part in (self.latest_models, self.lingering, self.state)]
            await asyncio.wait(closing, timeout=MAX_CLOSE_SECONDS)

    def withdraw_keys(self) -> None:
        """Delete the keys from this process's environment.

        A child process that a library starts, such as one of AWS's credential helpers, would otherwise inherit them.
        """
        self._withdraws_keys = True
        keys = {self.settings.api_key}
        variables = {"HOBGATE_DATABASE_URL", "HOBGATE_REDIS_URL"}
        for provider in self.latest_models.names.providers.values():
            keys.update(endpoint.api_key for endpoint in provider.endpoints.values())
            variables.update(provider.row.key_variables)
        for name, value in list(os.environ.items()):
            is_copy_of_key = "KEY" in name and value.strip() in keys
            if name in variables or is_copy_of_key:
                del os.environ[name]
