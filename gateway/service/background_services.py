"""This module wires jobs, agents and evaluations together. It is slow to import, so only the jobs' loop imports it."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import dataclass

from adapters.errors import ErrorCode, GatewayError
from gateway.agents.live_settings import LiveSettings
from gateway.agents.models import GatewayModels
from gateway.agents.service import AgentService
from gateway.config.settings import Settings
from gateway.evals.service import EvalService
from gateway.jobs.engine import Jobs
from gateway.jobs.factory import open_jobs
from gateway.storage.disk_errors import describe_full_disk
from gateway.storage.mirror import Mirror

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackgroundServices:
    """This class holds the three services that live on the jobs' event loop."""

    jobs: Jobs
    agents: AgentService
    evals: EvalService

    async def aclose(self) -> None:
        await asyncio.gather(self.agents.tools.aclose(), self.jobs.aclose())
        self.agents.close()


async def start_services(
    settings: Settings, models: GatewayModels, redact: Callable[[str], str], live: LiveSettings
) -> BackgroundServices:
    """Build the services, each of which registers its kinds of job, and then begin to run jobs."""
    mirror = Mirror(settings.database_url) if settings.database_url else None
    jobs = open_jobs(settings)
    try:
        agents = AgentService(jobs, settings, models, redact, live, mirror)
        evals = EvalService(jobs, agents, settings, models, mirror)
    except Exception:
        await jobs.aclose()
        raise

    services = BackgroundServices(jobs, agents, evals)
    try:
        await jobs.launch()
    except Exception as error:
        await services.aclose()
        log.error("DBOS cannot start", exc_info=error)
        cause = await asyncio.to_thread(describe_full_disk, error, settings.home)
        message = f"Jobs cannot start: {cause}." if cause else "Jobs cannot start. The server's log has the cause."
        raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from None
    return services
