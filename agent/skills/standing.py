"""This module counts how a skill's runs went, and decides whether the skill does harm."""

from agent.skills.distil import jaccard_similarity
from agent.skills.records import Experience, Skill

MIN_TASK_SIMILARITY = 0.5
MIN_USES_BEFORE_RETIRING = 3
MAX_SUCCESS_RATE_DROP = 0.3


def add_use(skill: Skill, run: Experience) -> None:
    """Count the run for the skill."""
    skill.uses += 1
    if run.is_success:
        skill.successes += 1
    if run.is_unchecked:
        skill.unchecked += 1


def remove_use(skill: Skill, run: Experience) -> None:
    """Undo `add_use`. No count goes below zero, although the manifest may have been edited since."""
    skill.uses = max(skill.uses - 1, 0)
    if run.is_success:
        skill.successes = max(skill.successes - 1, 0)
    if run.is_unchecked:
        skill.unchecked = max(skill.unchecked - 1, 0)


def does_harm(skill: Skill, signature: list[str], runs: list[Experience]) -> bool:
    """Return whether tasks with this signature succeed clearly more often without the skill."""
    runs_without = [run for run in runs if _is_comparable(run, signature) and skill.name not in run.skills]
    uses = skill.uses
    # Some tasks have answers that no run can check. An unchecked answer then says nothing against the skill.
    if not any(run.checked for run in runs_without):
        runs_without = [run for run in runs_without if not run.is_unchecked]
        uses -= skill.unchecked
    if uses < MIN_USES_BEFORE_RETIRING:
        return False
    rate_without = _estimate_success_rate(successes=1, runs=1)
    if runs_without:
        successful_runs = [run for run in runs_without if run.is_success]
        rate_without = _estimate_success_rate(len(successful_runs), len(runs_without))
    return rate_without - _estimate_success_rate(skill.successes, uses) > MAX_SUCCESS_RATE_DROP


def _is_comparable(run: Experience, signature: list[str]) -> bool:
    """Return whether the run had a similar task. One that version 0.1.0 counted had an easier test, so it is not."""
    if run.checked is None and not run.verdict:
        return False
    return run.is_informative and jaccard_similarity(run.signature, signature) >= MIN_TASK_SIMILARITY


def _estimate_success_rate(successes: int, runs: int) -> float:
    """Return the success rate with Laplace smoothing, which pulls it towards a half while the runs are few."""
    return (successes + 1) / (runs + 2)
