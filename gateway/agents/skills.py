"""This module serves the skill library to the routes, and shares it among the nodes of a cluster."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from msgspec.structs import asdict

from adapters.request import Json
from agent.skills.library import SkillLibrary
from agent.skills.records import Experience, Manifest, Skill
from gateway.accounts.keys.key import get_owner
from gateway.storage.mirror import Mirror

SPACE = "skills"
"""This is the name of the library's folder in a cluster's database."""
_is_editing = ContextVar("is_editing", default=False)


class Skills:
    """This class does the work of the routes for skills. The library blocks, so each method uses it in a thread."""

    def __init__(self, library: SkillLibrary, variables: Mapping[str, str]) -> None:
        self._library = library
        self._variables = variables

    async def list_all(self) -> list[Skill]:
        return await asyncio.to_thread(self._library.skills)

    async def read(self, name: str) -> Json:
        """Return the skill's fields, with the `text` of its SKILL.md."""
        return await asyncio.to_thread(self._read, name)

    async def install(self, repo_url: str, alias: str | None, ref: str | None) -> tuple[list[Skill], dict[str, str]]:
        """Add the skills of a Git repository. Return them, and what is wrong with each one that was left out."""
        return await asyncio.to_thread(self._install, repo_url, alias, ref)

    async def delete(self, name: str) -> None:
        await asyncio.to_thread(self._library.remove, name)

    async def list_experience(self, owner: str, limit: int) -> list[Experience]:
        """Return what was recorded of the owner's finished runs, the newest first."""
        entries = await asyncio.to_thread(self._library.experience)
        own_entries = [entry for entry in reversed(entries) if get_owner(entry.caller) == owner]
        return own_entries[:limit]

    def _read(self, name: str) -> Json:
        skill, folder = self._library.find(name)
        file = folder / "SKILL.md"
        text = file.read_text("utf-8", "replace") if file.is_file() else None
        return asdict(skill) | {"text": text}

    def _install(self, repo_url: str, alias: str | None, ref: str | None) -> tuple[list[Skill], dict[str, str]]:
        from agent.skills.install import fetch_skills  # Only an installation needs this module.

        skills_with_files, problems = fetch_skills(repo_url, alias, ref, self._variables)
        self._library.add(skills_with_files)
        return [skill for skill, _ in skills_with_files], problems


class SharedLibrary(SkillLibrary):
    """This is the skill library of a cluster. Its folder is only a copy, which is refreshed before each use."""

    def __init__(self, folder: Path, mirror: Mirror) -> None:
        super().__init__(folder)
        self._mirror = mirror

    def skills(self) -> list[Skill]:
        self._refresh()
        return super().skills()

    def experience(self) -> list[Experience]:
        self._refresh()
        return super().experience()

    @contextmanager
    def _edit_manifest(self) -> Iterator[Manifest]:
        token = _is_editing.set(True)
        try:
            with self._mirror.editing(SPACE, self.folder), super()._edit_manifest() as manifest:
                yield manifest
        finally:
            _is_editing.reset(token)

    def _refresh(self) -> None:
        """Make the folder match the database, except during an edit, whose unsaved changes that would undo."""
        if not _is_editing.get():
            self._mirror.pull(SPACE, self.folder, exactly=True)
