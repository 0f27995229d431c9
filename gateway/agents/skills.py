"""The skills of a cluster."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from agent.skills.library import SkillLibrary
from agent.skills.records import Experience, Manifest, Skill
from gateway.storage.mirror import Mirror

SPACE = "skills"
_is_changing = ContextVar("is_changing", default=False)


class SharedLibrary(SkillLibrary):
    """Its folder is only a copy, which is brought up to date before each use."""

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
    def _changing(self) -> Iterator[Manifest]:
        token = _is_changing.set(True)
        try:
            with self._mirror.editing(SPACE, self.folder), super()._changing() as manifest:
                yield manifest
        finally:
            _is_changing.reset(token)

    def _refresh(self) -> None:
        if not _is_changing.get():
            self._mirror.pull(SPACE, self.folder, exactly=True)
