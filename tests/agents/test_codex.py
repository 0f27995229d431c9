from dataclasses import replace

import pytest

from tests.agents.checks import ELSEWHERE, check_task, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED
from tests.agents.scripted import NEARLY_FULL_TOKENS
from tests.agents.tasks import PATCH, TASKS


@pytest.mark.parametrize("protocol", TESTED["codex"])
def test_it_reads_edits_and_runs(sandbox, protocol):
    check_with_defaults(sandbox, "codex", protocol)


def test_the_users_configuration_neither_wins_nor_changes(sandbox):
    config = 'model = "other"\nmodel_provider = "other"\n'
    config += f'[model_providers.other]\nname = "Other"\nbase_url = "{ELSEWHERE}"\n'
    # The user's own -c must add to the launcher's, and not replace them.
    task = replace(TASKS["codex"], arguments=[*TASKS["codex"].arguments, "-c", "hide_agent_reasoning=true"])
    check_with_users_files(sandbox, "codex", {".codex/config.toml": config}, task)


@pytest.mark.parametrize("protocol", ["messages", "generate_content"])
def test_its_custom_patch_tool_works_and_it_compacts_a_full_context(sandbox, protocol):
    read, _, run = TASKS["codex"].steps
    task = replace(TASKS["codex"], steps=[read, ("apply_patch", {"input": PATCH}), run])
    # Codex offers the custom tool only to a model that it knows by name.
    outcome = check_task(sandbox, "codex", protocol, task, alias="gpt-5.5", prompt_tokens={1: NEARLY_FULL_TOKENS})
    assert "context compacted" in outcome.stderr
