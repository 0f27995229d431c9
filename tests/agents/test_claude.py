import json
from dataclasses import replace
from random import Random

import pytest

from gateway.cli.launch.agents.claude import compacts_at
from tests.agents.checks import ELSEWHERE, assert_finished, check_task, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED
from tests.agents.scripted import run_task
from tests.agents.tasks import TASKS, Task, rewrite_env_file
from tests.support.documents import pdf, png
from tests.support.made_up_keys import make_key, make_private_key
from tests.support.rows import KEYS


@pytest.mark.parametrize("protocol", TESTED["claude"])
def test_it_reads_edits_and_runs(sandbox, protocol):
    check_with_defaults(sandbox, "claude", protocol)


def test_the_users_configuration_neither_wins_nor_changes(sandbox):
    variables = {"ANTHROPIC_BASE_URL": ELSEWHERE, "ANTHROPIC_AUTH_TOKEN": "made-up", "ANTHROPIC_MODEL": "other"}
    settings = {"model": "other", "env": variables | {"CLAUDE_CODE_USE_BEDROCK": "1"}}
    check_with_users_files(sandbox, "claude", {".claude/settings.json": json.dumps(settings)})


@pytest.mark.parametrize("protocol", ["chat_completions", "messages", "generate_content"])
def test_it_finds_a_deferred_tool_and_reads_an_image_and_a_pdf(sandbox, protocol):
    files = {"a.png": png(), "a.pdf": pdf("Herons wade")}
    search = ("ToolSearch", {"query": "select:NotebookEdit", "max_results": 1})
    task = Task(["-p", "Look around."], [search, *(("Read", {"file_path": name}) for name in files)], files)
    outcome = sandbox.call(run_task, "claude", protocol, task)
    assert_finished(outcome)
    assert "new_source" not in outcome.turns[0]
    assert "new_source" in outcome.turns[1]  # This is a parameter of the tool that was found.
    assert "image/png" in outcome.turns[2]
    assert "application/pdf" in outcome.turns[3]


@pytest.mark.parametrize("protocol", ["messages", "chat_completions"])
def test_it_edits_a_file_of_keys_that_the_model_never_sees(sandbox, protocol):
    random = Random(1)
    key_lines, secret_lines = make_private_key(random)
    secrets = [make_key("stripe", random), "Harbour-7x!q", KEYS["MISTRAL_API_KEY"], *secret_lines]
    lines = [f"STRIPE={secrets[0]}", f"DB=postgres://app:{secrets[1]}@db/app", "DEBUG=0", f"COPY={secrets[2]}"]
    before = "\n".join([*lines, 'SIGNING="' + "\n".join(key_lines) + '"\n'])
    steps = [("Read", {"file_path": ".env"}), rewrite_env_file, ("Bash", {"command": "cat .env"})]
    task = Task(["-p", "Turn debugging on.", "--allowedTools", "Write", "Bash"], steps, {".env": before.encode()})
    outcome = sandbox.call(run_task, "claude", protocol, task)
    assert_finished(outcome)
    assert outcome.files[".env"].decode() == before.replace("DEBUG=0", "DEBUG=1")
    everything_sent = "".join(outcome.turns + outcome.side_requests)
    assert "DEBUG=1" in everything_sent
    assert [secret for secret in secrets if secret in everything_sent] == []


def test_it_compacts_a_full_context(sandbox):
    read, edit, run = TASKS["claude"].steps
    task = replace(TASKS["claude"], steps=[read, edit, "<summary>Herons wade.</summary>", run])
    context = 65_536
    prompt_tokens = {0: compacts_at(context) - 1000, 1: compacts_at(context) + 1000}
    outcome = check_task(sandbox, "claude", "responses", task, prompt_tokens=prompt_tokens, context=context)
    assert "AUTO_COMPACT_WINDOW" not in outcome.stderr
    assert "Herons wade." in outcome.turns[-1]
    assert "<summary>Herons" not in outcome.turns[-1]
