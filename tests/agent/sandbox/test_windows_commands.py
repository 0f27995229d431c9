"""What starts on Windows is what was asked for. Most of these stand in for Windows, so that they run anywhere."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import pytest

from adapters import processes as programs
from agent.mcp import connection
from agent.mcp.servers import Server
from agent.sandbox.process import Finished
from agent.tools import ToolError, running

WINDOWS = SimpleNamespace(platform="win32", executable=sys.executable)


@pytest.fixture
def started(monkeypatch):
    """The commands that reach the sandbox of a server on Windows, and a context with that sandbox."""
    monkeypatch.setattr(running, "sys", WINDOWS)
    commands = []

    async def run(command, *arguments, **options):
        commands.append(command)
        return Finished(0, "")

    return commands, SimpleNamespace(sandbox=SimpleNamespace(run=run), policy=None, artifacts=None)


@pytest.mark.parametrize(
    "command",
    ['git commit -m "two words"', r'"C:\Program Files\tool.exe" "C:\a b\"', 'echo "a & b" & echo done!', "dir\n"],
)
async def test_cmd_receives_the_approved_command_unchanged(started, monkeypatch, command):
    commands, context = started
    await running.run_shell_command.run(context, {"command": command})
    *_, script, argument = commands[0]
    lines = []
    monkeypatch.setenv("SYSTEMROOT", r"C:\Windows")
    monkeypatch.setattr(sys, "argv", [script, argument])
    monkeypatch.setattr(subprocess, "call", lambda line, executable: lines.append(line) or 3)
    with pytest.raises(SystemExit, match="3"):
        runpy.run_path(script, run_name="__main__")
    assert lines == [rf'"C:\Windows\System32\cmd.exe" /d /v:off /s /c "{command.strip()}"']


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        (running.run_shell_command, {"command": "cd build\ndel *"}, "only the first line"),
        (running.run_shell_command, {"command": "echo " + "x" * 9000}, "8,000 characters"),
        (running.run_python, {"code": '""\n' * 9000}, "too long"),
    ],
)
async def test_a_command_that_windows_would_cut_short_is_refused(started, tool, arguments, cause):
    commands, context = started
    with pytest.raises(ToolError, match=cause):
        await tool.run(context, arguments)
    assert commands == []


@pytest.mark.skipif(sys.platform != "win32", reason="needs the real cmd.exe")
def test_the_real_cmd_keeps_double_quotes(agent):
    command = f'"{sys.executable}" -c "import sys; print(sys.argv[1:])" "a & b" c'
    assert agent.tool("run_shell_command", True, command=command)["result"]["output"].strip() == "['a & b', 'c']"


@pytest.mark.parametrize(
    ("argument", "is_refused"),
    [("https://db.test/?a=1&b=2", True), ("a|b", True), ("a & b", False), ("a^&b", False), ('{"a":1}', False)],
)
async def test_an_mcp_argument_that_a_batch_file_would_split_is_refused(monkeypatch, tmp_path, argument, is_refused):
    monkeypatch.setattr(connection, "sys", WINDOWS, raising=False)
    program = tmp_path / "server.cmd"
    program.write_text("")
    program.chmod(0o755)
    server = connection.Connection("lab", Server(command=str(program), args=["-y", argument]), tmp_path, {})
    await server.ready()
    assert ("cmd would split" in server.problem) == is_refused
    assert argument not in server.problem


def test_a_program_is_never_taken_from_the_working_directory_or_a_batch_file(monkeypatch, tmp_path):
    monkeypatch.setattr(programs, "sys", WINDOWS)
    for name in ("git.exe", "first/git.bat", "first/git", "second/git.exe"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch(0o755)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(programs.os, "get_exec_path", lambda _: ["", ".", tmp_path / "first", tmp_path / "second"])
    installed = str(tmp_path / "second" / "git.exe")
    assert programs.find_program("git") == installed
    assert programs.find_program(installed) == installed
    assert programs.find_program("absent") is None
