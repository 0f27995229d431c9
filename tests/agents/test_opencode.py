import json

import pytest

from tests.agents.checks import ELSEWHERE, check_with_defaults, check_with_users_files
from tests.agents.matrix import TESTED


@pytest.mark.parametrize("protocol", TESTED["opencode"])
def test_it_reads_edits_and_runs(sandbox, protocol):
    check_with_defaults(sandbox, "opencode", protocol)


def test_the_users_configuration_neither_wins_nor_changes(sandbox):
    config = {
        "$schema": "https://opencode.ai/config.json",
        "provider": {"other": {"options": {"baseURL": ELSEWHERE}, "models": {"m": {}}}},
        "model": "other/m",
        "agent": {"build": {"model": "other/m"}},
    }
    check_with_users_files(sandbox, "opencode", {".config/opencode/opencode.json": json.dumps(config)})
