import pytest

from tests.agents.checks import ELSEWHERE, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED


@pytest.mark.parametrize("protocol", TESTED["aider"])
def test_it_reads_edits_and_runs(sandbox, protocol):
    check_with_defaults(sandbox, "aider", protocol)


def test_the_users_configuration_neither_wins_nor_changes(sandbox):
    files = {
        ".aider.conf.yml": "model: gpt-4o\nweak-model: gpt-4o-mini\n",
        ".env": f"OPENAI_API_KEY=made-up\nOPENAI_API_BASE={ELSEWHERE}\n",
    }
    check_with_users_files(sandbox, "aider", files)
