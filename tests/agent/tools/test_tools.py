import json
import socket
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support.agent import call
from tests.support.agent_fixtures import PLUGINS
from tests.support.needs import eventually


def test_the_registry_lists_every_tool_and_a_broken_plugin(agent):
    listing = agent.http.get("/agent/tools").json()
    tools = {tool["name"]: tool for tool in listing["data"]}
    assert (tools["meet"]["owner"], tools["write_file"]["risk"], list(listing["problems"])) == (
        "extra-tools",
        "high",
        ["broken"],
    )
    assert tools["read_code_span"]["parameters"]["required"] == ["path", "start_line", "end_line"]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_and_keeps_its_form_however_it_was_saved(agent, encoding, newline):
    file = agent.write("menu.txt", "Café\nthé\nend\n".replace("\n", newline).encode(encoding))
    file.chmod(0o751)
    assert agent.tool("read_code_file", path="menu.txt")["result"] == "Café\nthé\nend\n"
    assert agent.tool("read_code_span", path="menu.txt", start_line=2, end_line=9)["result"] == "2: thé\n3: end"
    assert agent.tool("search_files", query="THÉ")["result"] == ["menu.txt:2: thé"]
    assert agent.tool("replace_text_in_file", True, path="menu.txt", old_text="é\nthé", new_text="è\n\\1")["ok"]
    assert file.read_bytes() == "Cafè\n\\1\nend\n".replace("\n", newline).encode(encoding)
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o751


@pytest.mark.parametrize(
    ("name", "arguments", "failure"),
    [
        ("read_code_file", {}, "missing_input"),
        ("read_code_file", {"path": 3}, "parse_error"),
        ("read_code_file", {"path": "."}, "missing_input"),
        ("read_code_file", {"path": "a\0b"}, "parse_error"),
        ("read_code_file", {"path": "image.png"}, "parse_error"),
        ("read_code_span", {"path": "notes.txt", "start_line": 5, "end_line": 6}, "missing_input"),
        ("replace_text_in_file", {"path": "notes.txt", "old_text": "a", "new_text": "b"}, "tool_error"),
        ("replace_text_in_file", {"path": "notes.txt", "old_text": "jam", "new_text": "b"}, "missing_input"),
        ("run_shell_command", {"command": "no-such-program"}, "command_missing"),
        ("do_date_math", {"date": "June 2024"}, "parse_error"),
    ],
)
def test_bad_input_is_a_clear_failure(agent, name, arguments, failure):
    agent.write("image.png", b"\x89PNG\r\n\x1a\n\0\0")
    outcome = agent.tool(name, True, **arguments)
    assert (outcome["ok"], outcome["failure"], bool(outcome["message"])) == (False, failure, True)


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"date": "June 4, 2024", "days": 10}, {"date": "2024-06-14", "weekday": "Friday"}),
        ({"date": "2024-01-31", "months": 1}, {"date": "2024-02-29"}),
        ({"date": "25.12.2023", "until": "2024-01-02"}, {"days_until": 8}),
    ],
)
def test_date_math(agent, arguments, expected):
    assert expected.items() <= agent.tool("do_date_math", **arguments)["result"].items()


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


def test_a_run_whose_phrase_is_nowhere_is_told_where_its_words_are(agent):
    run = agent.run(call("search_files", query="key marmalade"), "Found.")
    assert json.loads(run["steps"][0]["observation"]) == [
        '… only the word "marmalade" is in notes.txt:1: The word is marmalade.'
    ]
    assert agent.result("search_files", query="key marmalade") == []
