"""Our own OpenAPI description."""

import subprocess
import sys

from tests.support.gateway import environment
from tests.support.openai_wire import says


def test_schemathesis_finds_no_server_error(start_gateway, lab, provider, tmp_path):
    provider.answer(says("Hi"))
    # With a key of its own, the server goes on answering after a made-up request has created a stored key.
    # With no programs on its path, the server cannot hand a made-up address to Git, which the socket guard would miss.
    env = {"PATH": tmp_path / "no-programs", "HOBGATE_API_KEY": "test-server-key"}
    server = start_gateway(config=f'{lab}[aliases]\ndefault = ["lab:m"]\n', env=env)
    (tmp_path / "schemathesis.toml").write_text(
        '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "3xx", "4xx", "502", "504"]\n'
    )
    options = "--checks not_a_server_error --phases examples,fuzzing --max-examples 8 --seed 1 --warnings off"
    options += " --generation-database none --suppress-health-check all --max-redirects 0"
    options += " --header x-api-key:test-server-key"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", *options.split()]
    result = subprocess.run(command, cwd=tmp_path, env=environment(tmp_path), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in server.log
