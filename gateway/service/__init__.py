"""This package wires the gateway's parts together. It knows nothing of HTTP."""

import asyncio
import logging
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from gateway.config.settings import Settings
from gateway.pipeline.router import Router
from gateway.providers.plugins import Plugins
from gateway.providers.registry import load_providers
from gateway.service.background import Background
from gateway.service.models import Models
from gateway.service.state import State

log = logging.getLogger(__name__)

MAX_BACKGROUND_CLOSE_SECONDS = 30
MAX_CLOSE_SECONDS = 15


class Service:
    """This class holds one gateway: its lasting `state`, its replaceable `models`, and its background work.

    Read `models` once for each request, and do not keep it or its router for longer, since it may be replaced.
    """

    def __init__(self, settings: Settings) -> None:
        """Raise `ConfigError` for a mistake in the settings. Nothing starts until `running` is entered."""
        plugins = Plugins()
        providers = load_providers(settings, plugins)
        self.settings = settings
        self.state = State(settings, plugins, providers)
        self.models = Models(settings, self.state, providers)
        self.background = Background(settings, self.current_router, self.state.local.library, self.state.redact)
        self.jobs = self.background.jobs
        self.agents = self.background.agents
        self.evals = self.background.evals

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
        self.models.warn_of_unknown_prefixes()
        await self.state.open(pull=pull)
        try:
            yield
        finally:
            # The background closes first, while the models that its jobs use still answer.
            await asyncio.wait([asyncio.create_task(self.background.aclose())], timeout=MAX_BACKGROUND_CLOSE_SECONDS)
            closing = [asyncio.create_task(self.models.aclose()), asyncio.create_task(self.state.aclose())]
            await asyncio.wait(closing, timeout=MAX_CLOSE_SECONDS)

    def withdraw_keys(self) -> None:
        """Delete the keys from this process's environment.

        A child process that a library starts, such as one of AWS's credential helpers, would otherwise inherit them.
        """
        keys = {self.settings.api_key}
        variables = {"HOBGATE_DATABASE_URL", "HOBGATE_REDIS_URL"}
        for provider in self.models.names.providers.values():
            keys.update(endpoint.api_key for endpoint in provider.endpoints.values())
            variables.update(provider.row.key_variables)
        for name, value in list(os.environ.items()):
            is_copy_of_key = "KEY" in name and value.strip() in keys
            if name in variables or is_copy_of_key:
                del os.environ[name]
