import json
import random

import pytest

from tests.agents.checks import ELSEWHERE, assert_finished, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED
from tests.agents.scripted import run_task
from tests.agents.tasks import TASKS, Task


@pytest.mark.parametrize("protocol", TESTED["gemini"])
def test_it_reads_edits_and_runs(sandbox, protocol):
    check_with_defaults(sandbox, "gemini", protocol)


def test_the_users_configuration_neither_wins_nor_changes(sandbox):
    settings = {"security": {"auth": {"selectedType": "oauth-personal"}}, "model": {"name": "gemini-2.5-pro"}}
    files = {
        ".gemini/settings.json": json.dumps(settings),
        ".gemini/GEMINI.md": "Answer in limericks.",
        ".env": f"GOOGLE_GEMINI_BASE_URL={ELSEWHERE}\n",
    }
    assert "Answer in limericks." in check_with_users_files(sandbox, "gemini", files).turns[0]


def test_it_compresses_a_full_context_with_the_same_model(sandbox):
    """Gemini CLI compresses only between prompts, and estimates four characters a token in a resumed session."""
    long_reply = random.Random(0).randbytes(6000).hex(" ", 40)
    arguments = TASKS["gemini"].arguments
    task = Task(arguments, [long_reply], later_arguments=["--resume", "latest", *arguments])
    outcome = sandbox.call(run_task, "gemini", "responses", task, context=4000)
    assert_finished(outcome)
    assert long_reply not in outcome.turns[-1]
    assert any("state_snapshot" in request for request in outcome.side_requests)
    assert "failed)" not in outcome.stderr.splitlines()[-1]
