"""Only a checked run is a success, and a verdict revises what the library has learnt from a run."""

import shutil
import time
from itertools import count
from pathlib import Path

import pytest

from agent.skills.library import SkillLibrary
from agent.skills.records import Experience

RELEASED_SKILLS = Path(__file__).parents[2] / "released" / "0.1.0" / "home" / "skills"
_numbers = count()


@pytest.fixture
def library(tmp_path):
    return SkillLibrary(tmp_path)


def learn(library, **fields):
    """Add a run of one call that loaded every skill, and return its id."""
    defaults = {
        "run_id": f"run_{next(_numbers)}",
        "ended_at": time.time(),
        "caller": "",
        "task": "Find the mean of a column",
        "signature": ["column", "mean"],
        "model": "m",
        "status": "succeeded",
        "stop_reason": "answered",
        "tool_chain": ["query"],
        "calls": 1,
        "failures": 0,
        "skills": [skill.name for skill in library.skills()],
        "checked": False,
    }
    run = Experience(**defaults | fields)
    library.learn(run, [], {}, may_distil=True)
    return run.run_id


def revise(library, run_id, verdict, may_distil=True):
    library.revise(run_id, verdict, [], {}, may_distil=may_distil)


def standing(library):
    return [(skill.status, skill.uses, skill.successes) for skill in library.skills()]


@pytest.mark.parametrize(
    ("fields", "skill_count"),
    [
        ({}, 0),
        ({"checked": True}, 1),
        ({"score": "correct"}, 1),
        ({"checked": True, "score": "wrong"}, 0),
        ({"score": "wrong", "verdict": "correct"}, 1),
        ({"checked": True, "score": "correct", "verdict": "wrong"}, 0),
        ({"status": "failed", "score": "correct"}, 0),
    ],
)
def test_the_verdict_outranks_the_score_and_the_score_the_check(library, fields, skill_count):
    learn(library, **fields)
    assert len(library.skills()) == skill_count


def test_a_verdict_revises_the_counts_once_and_can_undo_a_retirement(library):
    learn(library, checked=True)
    runs = [learn(library) for _ in range(3)]
    assert standing(library) == [("retired", 3, 0)]
    for _ in range(2):
        revise(library, runs[0], "correct")
    assert standing(library) == [("active", 3, 1)]
    revise(library, runs[0], "wrong")
    assert standing(library) == [("retired", 3, 0)]


def test_answers_that_no_run_can_check_retire_nothing(library):
    revise(library, learn(library), "correct")
    runs = [learn(library) for _ in range(5)]
    assert standing(library) == [("active", 5, 0)]
    for run_id in runs[:3]:
        revise(library, run_id, "wrong")
    assert standing(library) == [("retired", 5, 0)]


def test_a_withdrawn_skill_is_learnt_afresh(library):
    source = learn(library, checked=True)
    earlier_use = learn(library, checked=True)
    revise(library, source, "wrong")
    assert standing(library) == []
    revise(library, source, "correct", may_distil=False)
    assert standing(library) == []
    time.sleep(0.02)  # The clock must move on, and on Windows it does so in steps.
    learn(library, checked=True)
    learn(library, checked=True)
    revise(library, earlier_use, "wrong")
    revise(library, source, "wrong")
    assert standing(library) == [("active", 1, 1)]


def test_a_skill_is_withdrawn_after_its_run_has_left_the_catalog(library):
    source = learn(library, checked=True)
    (library.folder / "experience_catalog.json").unlink()
    revise(library, source, "wrong")
    assert library.skills() == []


def test_a_verdict_withdraws_a_skill_of_the_first_release(library):
    shutil.copytree(RELEASED_SKILLS, library.folder, dirs_exist_ok=True)
    source, other = library.experience()
    revise(library, other.run_id, "wrong")
    assert len(library.skills()) == 1
    revise(library, source.run_id, "wrong")
    assert (library.skills(), len(library.experience())) == ([], 2)
