"""Where the runtime keeps things: on this machine, or in a cluster's database with copies here."""

import asyncio
import shutil
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from pathlib import Path

from adapters.errors import GatewayError
from agent.skills.library import SkillLibrary
from gateway.agents import artifacts
from gateway.agents.knowledge import KnowledgeStore, SharedKnowledgeStore
from gateway.agents.skills import SharedLibrary
from gateway.config.settings import Settings
from gateway.jobs.cluster import ClusterJobs
from gateway.jobs.engine import Hooks, Jobs
from gateway.jobs.local import LocalJobs
from gateway.providers.recommendation import SPACE, Recommendation
from gateway.storage.mirror import Mirror
from gateway.storage.sql.database import retry_seconds

_COPIES_KEPT_SECONDS = 7 * 86400


class Storage:
    def __init__(self, settings: Settings, recommendation: Recommendation) -> None:
        home, url, skills_dir = settings.home.resolve(), settings.database_url, settings.agent.skills_dir
        self._settings = settings
        self._recommendation = recommendation
        self._mirror = Mirror(url) if url else None
        self._swept_at = 0.0
        self.artifacts = settings.artifacts.resolve()
        self.index = (
            SharedKnowledgeStore(url, settings.workspace_id)
            if url
            else KnowledgeStore(home / "knowledge" / f"{settings.workspace_id}.db")
        )
        self.skills = (
            SharedLibrary(settings.copies.resolve() / "skills", self._mirror)
            if self._mirror and not skills_dir
            else SkillLibrary(Path(skills_dir or home / "skills").expanduser().resolve())
        )

    def open_jobs(self, hooks: Hooks) -> Jobs:
        url = self._settings.database_url
        return ClusterJobs(url, self._settings, hooks) if url else LocalJobs(self._settings, hooks)

    async def fetch(self, folder: Path) -> Path:
        """A folder of artifacts, with what other nodes have put in it."""
        if self._mirror:
            await _patiently(self._mirror.pull, folder.name, folder)
        return folder

    async def share(self, folder: Path, most: int = artifacts.MOST_LISTED) -> None:
        if self._mirror:
            await _patiently(self._mirror.push, folder.name, folder, most)

    def remove_artifacts(self, run_id: str) -> None:
        shutil.rmtree(self.artifacts / run_id, ignore_errors=True)
        if self._mirror:
            self._mirror.drop(run_id)

    def recommend(self, bakeoff: str, small: list[str], heavy: list[str]) -> None:
        """It blocks."""
        with self._mirror.editing(SPACE, self._recommendation.folder) if self._mirror else nullcontext():
            self._recommendation.save(bakeoff, small, heavy)

    async def keep_up(self) -> None:
        if self._mirror:
            await asyncio.to_thread(self._mirror.pull, SPACE, self._recommendation.folder)
            if time.time() - self._swept_at > 3600:
                await asyncio.to_thread(self._sweep_copies)

    def _sweep_copies(self) -> None:
        self._swept_at = time.time()
        for folder in self.artifacts.glob("*"):
            with suppress(OSError):
                if self._swept_at - folder.stat().st_mtime > _COPIES_KEPT_SECONDS:
                    shutil.rmtree(folder)


async def _patiently(work: Callable[..., None], *arguments: object) -> None:
    deadline = time.monotonic() + retry_seconds.get()
    while True:
        try:
            return await asyncio.to_thread(work, *arguments)
        except GatewayError as error:
            if not error.retryable or time.monotonic() >= deadline:
                raise
        await asyncio.sleep(0.5)
