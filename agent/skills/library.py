"""The skills folder. Several servers may share it, so each change is made under a lock. Every method blocks."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from adapters.files import replace_file
from adapters.request import Json
from agent.skills import distil
from agent.skills.format import SkillFile, read_skill, write_skill
from agent.skills.records import DISTILLED, Catalog, Experience, Manifest, Skill
from agent.tool_spec import ToolSpec
from agent.trace import Step
from bridges.text.words import terms_of

T = TypeVar("T", Manifest, Catalog)
_FILES = {Manifest: "skills_manifest.json", Catalog: "experience_catalog.json"}
_MOST_SKILLS, _MOST_ENTRIES = 500, 1000
_LEAST_MATCH = 0.5
_FEWEST_USES, _CLEARLY_WORSE = 3, 0.3


class SkillLibrary:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def skills(self) -> list[Skill]:
        return self._read(Manifest).skills

    def experience(self) -> list[Experience]:
        return self._read(Catalog).entries

    def find(self, name: str) -> tuple[Skill, Path]:
        """With its folder, which is inside ours whatever the manifest says."""
        for skill in self.skills():
            folder = (self.folder / skill.path).resolve().parent
            if skill.name == name and self.folder.resolve() in folder.parents:
                return skill, folder
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no skill '{name[:100]}'.")

    def matching(self, task: str, signature: list[str], most: int) -> list[tuple[Skill, SkillFile]]:
        terms = terms_of(task[:2000])

        def match(skill: Skill) -> float:
            if skill.repo_url == DISTILLED:
                return distil.likeness(skill.signature, signature)
            shared = len(terms & terms_of(f"{skill.name} {skill.description}"))
            return 1 + shared if terms_of(skill.name) <= terms else shared / min(max(len(terms), 4), 6)

        found = []
        for skill in sorted((s for s in self.skills() if s.status == "active" and match(s) >= _LEAST_MATCH), key=match)[
            ::-1
        ][:most]:
            with suppress(OSError, ValueError, GatewayError):  # The user may have deleted or broken it.
                found.append((skill, read_skill((self.find(skill.name)[1] / "SKILL.md").read_bytes())))
        return found

    def learn(self, run: Experience, steps: list[Step], tools: Mapping[str, ToolSpec], *, may_distil: bool) -> None:
        """A run that is in the catalog already, as after a crash, changes nothing."""
        with self._changing() as manifest:
            catalog = self._read(Catalog)
            if any(entry.run_id == run.run_id for entry in catalog.entries):
                return
            for skill in manifest.skills:
                if skill.name in run.skills and run.is_informative:
                    skill.uses += 1
                    skill.successes += run.status == "succeeded"
                    skill.status = "retired" if _does_harm(skill, run, catalog.entries) else skill.status
            decision = distil.decide(run, manifest.skills)
            if decision.distill and not (may_distil and len(manifest.skills) < _MOST_SKILLS):
                decision = replace(decision, distill=False, skill=None, reason="No more skills are being distilled.")
            if decision.distill and decision.skill:
                made, path = distil.distil(decision.skill, run, steps, tools), f"distilled/{decision.skill}/SKILL.md"
                replace_file(self.folder / path, write_skill(made).encode())
                facts: Json = {"signature": run.signature, "tool_chain": distil.condensed(run.tool_chain)}
                manifest.skills.append(
                    Skill(name=made.name, description=made.description, repo_url=DISTILLED, path=path, **facts)
                )
            catalog.entries = [*catalog.entries, replace(run, distill_decision=decision)][-_MOST_ENTRIES:]
            self._save(catalog)

    def add(self, skills: list[tuple[Skill, dict[str, bytes]]]) -> None:
        """Each with its files. One from the same repository is replaced."""
        with self._changing() as manifest:
            sources = {skill.name: skill.repo_url for skill in manifest.skills}
            for skill, _ in skills:
                if sources.get(skill.name, skill.repo_url) != skill.repo_url:
                    message = f"A skill '{skill.name}' from {sources[skill.name]} is there already. Give an alias."
                    raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
            if len({*sources, *(skill.name for skill, _ in skills)}) > _MOST_SKILLS:
                raise GatewayError(ErrorCode.INVALID_INPUT, f"There is room for {_MOST_SKILLS} skills.", status=409)
            for skill, files in skills:
                shutil.rmtree(folder := (self.folder / skill.path).parent, ignore_errors=True)
                for name, data in files.items():
                    replace_file(folder / name, data)
                manifest.skills = [*(other for other in manifest.skills if other.name != skill.name), skill]

    def remove(self, name: str) -> None:
        with self._changing() as manifest:
            shutil.rmtree(self.find(name)[1], ignore_errors=True)
            manifest.skills = [skill for skill in manifest.skills if skill.name != name]

    @contextmanager
    def _changing(self) -> Iterator[Manifest]:
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock", timeout=30):
            yield (manifest := self._read(Manifest))
            self._save(manifest)

    def _read(self, kind: type[T]) -> T:
        try:
            return msgspec.json.decode((self.folder / _FILES[kind]).read_text("utf-8-sig"), type=kind)
        except FileNotFoundError:
            return kind()
        except (ValueError, msgspec.DecodeError) as error:
            message = f"{self.folder / _FILES[kind]} is damaged, or from a newer Hobgate ({error}). Mend or remove it."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from None

    def _save(self, document: Manifest | Catalog) -> None:
        replace_file(self.folder / _FILES[type(document)], msgspec.json.format(msgspec.json.encode(document)))


def _does_harm(skill: Skill, run: Experience, earlier: list[Experience]) -> bool:
    """Its rate of success against that of like tasks without it. Both are pulled towards a half while runs are few."""
    alike = (e for e in earlier if distil.likeness(e.signature, skill.signature or run.signature) >= _LEAST_MATCH)
    without = [e.status == "succeeded" for e in alike if e.is_informative and skill.name not in e.skills] or [True]
    lead = (sum(without) + 1) / (len(without) + 2) - (skill.successes + 1) / (skill.uses + 2)
    return skill.uses >= _FEWEST_USES and lead > _CLEARLY_WORSE


Library = SkillLibrary
"""Version 0.1.0 gave the class this name."""
