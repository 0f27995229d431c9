"""This module chooses where the agent keeps things: on this machine, or in a cluster's database with copies here."""

import asyncio
import shutil
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from agent.skills.library import SkillLibrary
from gateway.agents import artifacts
from gateway.agents.knowledge import KnowledgeStore, SharedKnowledgeStore
from gateway.agents.skills import SharedLibrary
from gateway.config.settings import Settings
from gateway.storage.mirror import Mirror
from gateway.storage.sql.database import wait_for_database

MAX_COPY_AGE_SECONDS = 7 * 86400
CLEANUP_INTERVAL_SECONDS = 3600


class Storage:
    """This class holds the agent's search index, its skill library, and the folder of all artifacts."""

    def __init__(self, settings: Settings, mirror: Mirror | None) -> None:
        """`mirror` is None outside a cluster."""
        self.artifacts = settings.artifacts.resolve()
        self.index = _open_index(settings)
        self.skills = _open_skill_library(settings, mirror)
        self._mirror = mirror
        self._last_cleanup = 0.0

    async def pull_artifacts(self, folder: Path) -> None:
        """Copy into the folder what other nodes have put in it. Outside a cluster this does nothing."""
        if self._mirror:
            await wait_for_database(partial(asyncio.to_thread, self._mirror.pull, folder.name, folder))

    async def push_artifacts(self, folder: Path, max_files: int = artifacts.MAX_LISTED_FILES) -> None:
        """Give the other nodes the folder's newest files. Outside a cluster this does nothing."""
        if self._mirror:
            await wait_for_database(partial(asyncio.to_thread, self._mirror.push, folder.name, folder, max_files))

    def remove_artifacts(self, run_id: str) -> None:
        """Delete a run's artifacts, here and in the cluster's database. This call blocks."""
        shutil.rmtree(self.artifacts / run_id, ignore_errors=True)
        if self._mirror:
            self._mirror.drop(run_id)

    async def remove_stale_copies(self) -> None:
        """Delete this node's old copies of artifacts, at most once an hour. The cluster's database still has them."""
        if self._mirror and time.time() - self._last_cleanup > CLEANUP_INTERVAL_SECONDS:
            self._last_cleanup = time.time()
            await asyncio.to_thread(_remove_folders_older_than, self.artifacts, time.time() - MAX_COPY_AGE_SECONDS)


def _open_index(settings: Settings) -> KnowledgeStore:
    if settings.database_url:
        return SharedKnowledgeStore(settings.database_url, settings.workspace_id)
    return KnowledgeStore(settings.home.resolve() / "knowledge" / f"{settings.workspace_id}.db")


def _open_skill_library(settings: Settings, mirror: Mirror | None) -> SkillLibrary:
    """Return the skill library. A folder that the settings name is used as it is, even in a cluster."""
    if settings.agent.skills_dir:
        return SkillLibrary(Path(settings.agent.skills_dir).expanduser().resolve())
    if mirror:
        return SharedLibrary(settings.mirror_folder.resolve() / "skills", mirror)
    return SkillLibrary((settings.home / "skills").resolve())


def _remove_folders_older_than(parent: Path, cutoff: float) -> None:
    for folder in parent.glob("*"):
        with suppress(OSError):
            if folder.stat().st_mtime < cutoff:
                shutil.rmtree(folder)
