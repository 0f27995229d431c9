"""What must be true of every agent's run."""

import pytest

from gateway.cli.launch.agents import AGENTS
from tests.agents.scripted import run_task
from tests.agents.tasks import AFTER, BEFORE, LAST_WORDS, TASKS

CHARACTERS_PER_TOKEN = 4.3
"""This is what the cl100k_base tokenizer gave for these agents' first requests."""
CLAUDE_PROMPT_TOKENS = 21_000
"""Claude Code gives a longer prompt to a model that it knows by name. Those models have room for it."""
ELSEWHERE = "http://127.0.0.1:9"
"""Nothing listens at this address in the sandbox."""


def assert_finished(outcome):
    assert outcome.problems == []
    assert outcome.status == 0, outcome.stdout + outcome.stderr
    assert LAST_WORDS in outcome.stdout


def check_task(sandbox, agent, protocol, task=None, **options):
    """The agent reads the file, edits it and runs a command. The model sees each result, and every request counts."""
    outcome = sandbox.call(run_task, agent, protocol, task or TASKS[agent], **options)
    assert_finished(outcome)
    assert outcome.files["notes.txt"] == AFTER.encode()
    assert any(BEFORE.strip() in turn for turn in outcome.turns[:2])
    assert AFTER.upper().strip() in outcome.turns[-1]
    requests = len(outcome.turns) + len(outcome.side_requests) - outcome.checks
    assert outcome.stderr.splitlines()[-1].startswith(f"hobgate: {requests} requests, ")
    return outcome


def check_with_defaults(sandbox, agent, protocol):
    outcome = check_task(sandbox, agent, protocol)
    assert "hidden" not in outcome.stderr.splitlines()[-1], (
        "Something in the agent's own requests was taken for a secret."
    )
    expected_tokens = AGENTS[agent].prompt_tokens
    if agent == "claude" and protocol in ("messages", "converse"):
        expected_tokens = CLAUDE_PROMPT_TOKENS
    assert len(outcome.turns[0]) / CHARACTERS_PER_TOKEN == pytest.approx(expected_tokens, rel=0.35)


def check_with_users_files(sandbox, agent, files, task=None):
    """The user's own configuration names another provider. It must neither win nor change."""
    home_files = {name: text.encode() for name, text in files.items()}
    outcome = check_task(sandbox, agent, "chat_completions", task, home_files=home_files)
    assert {name: outcome.files[name] for name in files} == home_files
    return outcome
