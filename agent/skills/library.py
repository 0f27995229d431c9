"""This module keeps the skills folder: the skills' files, their manifest, and the catalog of past runs."""

import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from filelock import FileLock
from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from adapters.files import replace_file
from agent.skills import distil, standing
from agent.skills.format import SkillFile, read_skill, write_skill
from agent.skills.records import DISTILLED, Catalog, Correctness, DistilDecision, Experience, Manifest, Skill
from agent.tool_spec import ToolSpec
from agent.trace import Step
from bridges.text.words import extract_terms

Document = TypeVar("Document", Manifest, Catalog)

MAX_SKILLS = 500
MAX_CATALOG_ENTRIES = 1000
MAX_LOCK_WAIT_SECONDS = 30
MIN_MATCH_SCORE = 0.5
MIN_TERMS_FOR_FULL_MATCH = 4
MAX_TERMS_FOR_FULL_MATCH = 6
_FILE_NAMES = {Manifest: "skills_manifest.json", Catalog: "experience_catalog.json"}


class SkillLibrary:
    """This class reads and changes one skills folder.

    Several servers may share the folder, so each change is made under a file lock. Every method blocks.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def skills(self) -> list[Skill]:
        """Return every skill, the retired ones included."""
        return self._read(Manifest).skills

    def experience(self) -> list[Experience]:
        """Return the catalog's runs, the oldest first."""
        return self._read(Catalog).entries

    def find(self, name: str) -> tuple[Skill, Path]:
        """Return the skill and its folder. A skill that the manifest places outside the library is not found."""
        for skill in self.skills():
            skill_folder = (self.folder / skill.path).resolve().parent
            if skill.name == name and self.folder.resolve() in skill_folder.parents:
                return skill, skill_folder
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no skill '{name[:100]}'.")

    def matching(self, task: str, signature: list[str], most: int) -> list[tuple[Skill, SkillFile]]:
        """Return up to `most` active skills that match the task, the best first, each with its `SKILL.md`."""
        task_terms = extract_terms(task[: distil.MAX_TASK_CHARACTERS])

        def score(skill: Skill) -> float:
            return _score_match(skill, task_terms, signature)

        # The list is reversed so that the newer of two skills with equal scores comes first.
        active_skills = [skill for skill in reversed(self.skills()) if skill.status == "active"]
        candidates = [skill for skill in active_skills if score(skill) >= MIN_MATCH_SCORE]
        candidates.sort(key=score, reverse=True)
        matches = []
        for skill in candidates[:most]:
            # The user may have deleted or broken the skill's file.
            with suppress(OSError, ValueError, GatewayError):
                _, skill_folder = self.find(skill.name)
                matches.append((skill, read_skill((skill_folder / "SKILL.md").read_bytes())))
        return matches

    def learn(self, run: Experience, steps: list[Step], tools: Mapping[str, ToolSpec], *, may_distil: bool) -> None:
        """Add the run to the catalog, update the skills that it used, and distil a new skill if it earns one.

        A run that is in the catalog already, as after a crash, changes nothing.
        """
        with self._edit_manifest() as manifest:
            catalog = self._read(Catalog)
            if any(entry.run_id == run.run_id for entry in catalog.entries):
                return
            for skill in _list_used_skills(run, manifest):
                standing.add_use(skill, run)
                if standing.does_harm(skill, skill.signature or run.signature, catalog.entries):
                    skill.status = "retired"
            decision = self._try_to_distil(run, steps, tools, manifest, may_distil=may_distil)
            catalog.entries.append(replace(run, distill_decision=decision))
            catalog.entries = catalog.entries[-MAX_CATALOG_ENTRIES:]
            self._save(catalog)

    def revise(
        self, run_id: str, verdict: Correctness, steps: list[Step], tools: Mapping[str, ToolSpec], *, may_distil: bool
    ) -> None:
        """Apply the user's verdict to a run: to its entry, to the skills that it used, and to the one that it earns.

        Of a run that is not in the catalog, only the skill can be withdrawn.
        """
        with self._edit_manifest() as manifest:
            catalog = self._read(Catalog)
            before = next((entry for entry in catalog.entries if entry.run_id == run_id), None)
            if verdict == "wrong":
                # The skill is deleted and not retired, so that a correct run can teach it again.
                for skill in list(manifest.skills):
                    if _is_distilled_from(skill, run_id, before):
                        self._delete_skill(skill.name, manifest)
            if before is None or before.verdict == verdict:
                return
            run = replace(before, verdict=verdict)
            for skill in _list_used_skills(run, manifest):
                standing.remove_use(skill, before)
                standing.add_use(skill, run)
                if standing.does_harm(skill, skill.signature or run.signature, catalog.entries):
                    skill.status = "retired"
                elif run.is_success and not before.is_success:
                    skill.status = "active"
            has_skill = before.distill_decision is not None and before.distill_decision.distill
            if verdict == "wrong" or not has_skill:
                decision = self._try_to_distil(run, steps, tools, manifest, may_distil=may_distil)
                run = replace(run, distill_decision=decision)
            catalog.entries[catalog.entries.index(before)] = run
            self._save(catalog)

    def add(self, skills: list[tuple[Skill, dict[str, bytes]]]) -> None:
        """Install each skill with its files. It replaces a skill of the same name from the same repository."""
        with self._edit_manifest() as manifest:
            _check_can_add([skill for skill, _ in skills], manifest)
            for skill, files in skills:
                skill_folder = (self.folder / skill.path).parent
                shutil.rmtree(skill_folder, ignore_errors=True)
                for name, data in files.items():
                    replace_file(skill_folder / name, data)
                manifest.skills = [other for other in manifest.skills if other.name != skill.name]
                skill.added_at = time.time()
                manifest.skills.append(skill)

    def remove(self, name: str) -> None:
        """Delete the skill and its files."""
        with self._edit_manifest() as manifest:
            self._delete_skill(name, manifest)

    def _delete_skill(self, name: str, manifest: Manifest) -> None:
        _, skill_folder = self.find(name)
        shutil.rmtree(skill_folder, ignore_errors=True)
        manifest.skills = [skill for skill in manifest.skills if skill.name != name]

    def _try_to_distil(
        self, run: Experience, steps: list[Step], tools: Mapping[str, ToolSpec], manifest: Manifest, *, may_distil: bool
    ) -> DistilDecision:
        """Add a skill to the manifest if the run earns one, and return the decision."""
        decision = distil.decide(run, manifest.skills)
        can_add_skill = may_distil and len(manifest.skills) < MAX_SKILLS
        if decision.distill and not can_add_skill:
            return replace(decision, distill=False, skill=None, reason="No more skills are being distilled.")
        if decision.distill and decision.skill:
            skill_file = distil.distil(decision.skill, run, steps, tools)
            manifest.skills.append(self._save_distilled_skill(skill_file, run))
        return decision

    def _save_distilled_skill(self, skill_file: SkillFile, run: Experience) -> Skill:
        """Write the skill's file, and return its entry for the manifest."""
        path = f"distilled/{skill_file.name}/SKILL.md"
        replace_file(self.folder / path, write_skill(skill_file).encode())
        return Skill(
            name=skill_file.name,
            description=skill_file.description,
            repo_url=DISTILLED,
            path=path,
            signature=run.signature,
            tool_chain=distil.condense_tool_chain(run.tool_chain),
            added_at=time.time(),
            distilled_from=run.run_id,
        )

    @contextmanager
    def _edit_manifest(self) -> Iterator[Manifest]:
        """Lock the folder and yield the manifest, which is saved unless the block raises."""
        self.folder.mkdir(parents=True, exist_ok=True)
        with FileLock(self.folder / ".lock", timeout=MAX_LOCK_WAIT_SECONDS):
            manifest = self._read(Manifest)
            yield manifest
            self._save(manifest)

    def _read(self, document_type: type[Document]) -> Document:
        """Read the manifest or the catalog. One that has no file yet is empty."""
        file = self.folder / _FILE_NAMES[document_type]
        try:
            return msgspec.json.decode(file.read_text("utf-8-sig"), type=document_type)
        except FileNotFoundError:
            return document_type()
        except (ValueError, msgspec.DecodeError) as error:
            message = f"{file} is damaged, or from a newer Hobgate ({error}). Mend or remove it."
            raise GatewayError(ErrorCode.INTERNAL_ERROR, message) from None

    def _save(self, document: Manifest | Catalog) -> None:
        file = self.folder / _FILE_NAMES[type(document)]
        replace_file(file, msgspec.json.format(msgspec.json.encode(document)))


Library = SkillLibrary
"""Version 0.1.0 gave the class this name."""


def _score_match(skill: Skill, task_terms: set[str], signature: list[str]) -> float:
    """Return how well the skill fits a task.

    A distilled skill is compared by its signature, and an installed one by the terms of its name and description.
    """
    if skill.repo_url == DISTILLED:
        return distil.jaccard_similarity(skill.signature, signature)
    shared_count = len(task_terms & extract_terms(f"{skill.name} {skill.description}"))
    is_named_by_task = extract_terms(skill.name) <= task_terms
    if is_named_by_task:
        return 1 + shared_count
    full_match_count = min(max(len(task_terms), MIN_TERMS_FOR_FULL_MATCH), MAX_TERMS_FOR_FULL_MATCH)
    return shared_count / full_match_count


def _check_can_add(skills: list[Skill], manifest: Manifest) -> None:
    """Raise `GatewayError` if a name belongs to another repository's skill, or if the library would be too large."""
    url_by_name = {skill.name: skill.repo_url for skill in manifest.skills}
    for skill in skills:
        if skill.name in url_by_name and url_by_name[skill.name] != skill.repo_url:
            message = f"A skill '{skill.name}' from {url_by_name[skill.name]} is there already. Give an alias."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
    all_names = set(url_by_name) | {skill.name for skill in skills}
    if len(all_names) > MAX_SKILLS:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"There is room for {MAX_SKILLS} skills.", status=409)


def _list_used_skills(run: Experience, manifest: Manifest) -> list[Skill]:
    """Return the skills whose counts the run belongs in."""
    if not run.is_informative:
        return []
    return [skill for skill in manifest.skills if skill.name in run.skills and skill.added_at <= run.ended_at]


def _is_distilled_from(skill: Skill, run_id: str, run: Experience | None) -> bool:
    """Return whether the skill came from this run. `run` is its entry, if the catalog still has that."""
    if skill.distilled_from:
        return skill.distilled_from == run_id
    decision = run.distill_decision if run else None
    return skill.repo_url == DISTILLED and decision is not None and decision.distill and decision.skill == skill.name
