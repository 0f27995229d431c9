"""The tools here run shell commands and Python code in the sandbox."""

import asyncio
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

from pydantic import Field

from adapters.request import Json
from agent.sandbox.process import MAX_OUTPUT_BYTES
from agent.tools import Context, Failure, ToolError, tool

MAX_CODE_CHARACTERS = 30_000  # Even at four bytes a character, the code fits in one argument on Linux.
MAX_CODE_SECONDS = 600
CODE_TOOL_TIMEOUT_SECONDS = MAX_CODE_SECONDS + 30
"""A tool that runs code outlasts the code's own limit, so that it can report what the code printed."""
MAX_CMD_CHARACTERS = 8000  # cmd.exe takes 8,191, its own path and options included.
MAX_WINDOWS_COMMAND_CHARACTERS = 32_766
_COMMAND_NOT_FOUND_STATUS = 127
_WINDOWS_SHELL = Path(__file__).parents[1] / "sandbox" / "windows_shell.py"
_POSIX_SHELL = shutil.which("bash") or "/bin/sh"
_KNOWN_ERRORS = [
    (r"JSONDecodeError", Failure.JSON_ERROR, "Look at the text first: it is not valid JSON."),
    (r"ModuleNotFoundError|command not found|is not recognized as", Failure.COMMAND_MISSING, "Use what is installed."),
    (r"SyntaxError|IndentationError|syntax error", Failure.PARSE_ERROR, "Correct the syntax."),
    (r"FileNotFoundError|No such file or directory", Failure.MISSING_INPUT, "Check the path with list_files."),
    (
        r"Read-only file system|Permission denied|not permitted|Network is unreachable|name resolution",
        Failure.POLICY_BLOCK,
        "The sandbox has no network, and hides secrets. Python changes the workspace only with write=true.",
    ),
    (r"MemoryError|Cannot allocate memory", Failure.TOOL_ERROR, "It ran out of memory. Work on less at a time."),
]
"""Each row holds a pattern for the end of a program's output, the class of that failure, and the fix to suggest."""

Code = Annotated[str, Field(min_length=1, max_length=MAX_CODE_CHARACTERS)]
Seconds = Annotated[float, Field(gt=0, le=MAX_CODE_SECONDS, description="Seconds until it is stopped.")]


async def run_in_sandbox(
    context: Context, command: list[str], seconds: float | None, *, may_write: bool, shared: Mapping[Path, bool] = {}
) -> Json:
    """Run the command, and return its `exit_code` and `output`. If it fails, raise a `ToolError` that holds both."""
    if sys.platform == "win32" and len(subprocess.list2cmdline(command)) > MAX_WINDOWS_COMMAND_CHARACTERS:
        raise ToolError(Failure.TOOL_ERROR, "The code is too long for Windows to start.", "Run it in smaller parts.")
    output_so_far: list[str] = []

    def on_output(text: str) -> None:
        output_so_far.append(text)
        context.progress(text)

    try:
        async with asyncio.timeout(seconds):
            status, output = await context.sandbox.run(
                command, context.policy, context.artifacts, may_write=may_write, on_output=on_output, shared=shared
            )
    except TimeoutError:
        result: Json = {"exit_code": None, "output": "".join(output_so_far)}
        message = f"It was stopped after {seconds:g} s."
        raise ToolError(Failure.TIMEOUT, message, "Do less at once, or give a longer timeout.", result) from None
    result = {"exit_code": status, "output": output}
    if status is None:
        message = f"It was stopped after {MAX_OUTPUT_BYTES:,} bytes of output."
        raise ToolError(Failure.TOOL_ERROR, message, "Print less.", result)
    if status != 0:
        failure, fix = _diagnose_failure(status, output)
        raise ToolError(failure, f"It ended with status {status}.", fix, result)
    return result


def _diagnose_failure(status: int, output: str) -> tuple[Failure, str]:
    """Return the likely class of a program's failure and the fix to suggest, from its status and last two lines."""
    last_lines = "\n".join(output.splitlines()[-2:])
    if status == _COMMAND_NOT_FOUND_STATUS:
        last_lines = "command not found"
    for pattern, failure, fix in _KNOWN_ERRORS:
        if re.search(pattern, last_lines):
            return failure, fix
    return Failure.TOOL_ERROR, "Read its output, and mend the cause."


def _build_shell_command(command: str) -> list[str]:
    """Return the arguments that run the whole command, as it is written, in this system's shell."""
    if sys.platform != "win32":
        return [_POSIX_SHELL, "-c", command]
    command = command.strip()
    if "\n" in command or "\r" in command:
        message = "Windows' cmd would run only the first line of this command."
        raise ToolError(Failure.PARSE_ERROR, message, "Join the lines with &&, or use run_python.")
    if len(command) > MAX_CMD_CHARACTERS:
        message = f"A command on Windows can have at most {MAX_CMD_CHARACTERS:,} characters."
        raise ToolError(Failure.PARSE_ERROR, message, "Run it in smaller parts, or use run_python.")
    return [sys.executable, "-I", "-S", str(_WINDOWS_SHELL), command]


def _why_shell_needs_approval(context: Context, arguments: Json) -> str:
    weakness = context.sandbox.weakness(context.policy)
    return f"A shell command can change the workspace. {weakness or ''}".strip()


def _why_python_needs_approval(context: Context, arguments: Json) -> str | None:
    """Return why the code needs approval, or None if it only reads and the sandbox contains it."""
    weakness = context.sandbox.weakness(context.policy)
    if arguments.get("write"):
        return f"The code asks to change the workspace. {weakness or ''}".strip()
    return weakness


@tool(
    permissions=("execute", "write"),
    timeout=CODE_TOOL_TIMEOUT_SECONDS,
    preview=lambda context, arguments: arguments["command"],
    needs_approval=_why_shell_needs_approval,
    keywords="bash terminal execute test tests build git make pytest delete move copy",
    rare=("timeout",),
)
async def run_shell_command(context: Context, command: Code, timeout: Seconds = 120) -> Json:  # noqa: ASYNC109
    """Run a shell command in the workspace, with no network."""
    return await run_in_sandbox(context, _build_shell_command(command), timeout, may_write=True)


@tool(
    risk="medium",
    permissions=("execute",),
    timeout=CODE_TOOL_TIMEOUT_SECONDS,
    preview=lambda context, arguments: arguments["code"],
    needs_approval=_why_python_needs_approval,
    keywords="calculate compute count sum average script convert",
    rare=("timeout", "write"),
)
async def run_python(
    context: Context,
    code: Code,
    write: Annotated[bool, Field(description="Whether it must change the workspace.")] = False,
    timeout: Seconds = 60,  # noqa: ASYNC109
) -> Json:
    """Run Python code and get what it prints. It can read the workspace, and save files in os.environ["ARTIFACTS"]."""
    return await run_in_sandbox(context, [sys.executable, "-c", code], timeout, may_write=write)
