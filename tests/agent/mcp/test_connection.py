"""An MCP server's tools become the agent's own, and a server that fails is reported."""

import json
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.agent import call
from tests.support.agent_fixtures import PLUGINS
from tests.support.needs import eventually


@pytest.fixture
def http_server():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    process = subprocess.Popen([sys.executable, PLUGINS / "mcp_server.py", str(port)], stderr=subprocess.DEVNULL)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    eventually(listens, 60)
    yield f"http://127.0.0.1:{port}/mcp"
    process.kill()
    process.wait()


def test_mcp_servers_become_tools_and_one_that_fails_is_reported(start_agent, tmp_path, http_server):
    own = {"command": sys.executable, "args": [str(PLUGINS / "mcp_server.py")], "env": {"GIVEN": "${LAB_TOKEN}"}}
    (tmp_path / "home").mkdir()
    listed = {"mcpServers": {"own": own | {"type": "stdio"}, "gone": {"command": "no-such-program"}}}
    (tmp_path / "home" / "mcp.json").write_text(json.dumps(listed), "utf-8-sig")
    env = {"LAB_TOKEN": "for-the-server", "OPENAI_API_KEY": "sk-not-for-it"}
    agent = start_agent(f'[mcp.web]\nurl = "{http_server}"\ntrusted = true', env)
    assert list(agent.http.get("/agent/tools").json()["problems"]) == ["gone"]
    run = agent.run([call("web__add", a=1, b=2), call("own__add", a=3, b=4)], "Done")
    assert (run["steps"][0]["observation"], run["approval"]["tool"]) == ("3", "own__add")
    assert agent.act(run, "approve", approve=True)["steps"][1]["observation"] == "7"
    assert agent.tool("own__crash", True)["failure"] == "tool_error"
    names = agent.tool("own__variables", True)["result"].split()
    assert ("GIVEN" in names, {"LAB_TOKEN", "OPENAI_API_KEY"} & set(names)) == (True, set())
