import json

import pytest

from tests.agents.checks import ELSEWHERE, check_task, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED
from tests.agents.scripted import NEARLY_FULL_TOKENS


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
    outcome = check_task(sandbox, "gemini", "responses", prompt_tokens={1: NEARLY_FULL_TOKENS})
    assert any("state_snapshot" in request for request in outcome.side_requests)
    assert "failed)" not in outcome.stderr.splitlines()[-1]
