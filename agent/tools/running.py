"""Tools that run code, in the sandbox."""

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
from agent.sandbox.process import MOST_OUTPUT
from agent.tools import Context, Failure, ToolError, tool

_LONGEST_CODE = 30_000  # Four bytes each fit in one argument on Linux.
_LONGEST_SECONDS = 600
Code = Annotated[str, Field(min_length=1, max_length=_LONGEST_CODE)]
Seconds = Annotated[float, Field(gt=0, le=_LONGEST_SECONDS, description="Seconds until it is stopped.")]
MAX_CMD_CHARACTERS = 8000  # cmd.exe takes 8,191, its own path and options included.
MAX_WINDOWS_COMMAND_CHARACTERS = 32_766
_WINDOWS_SHELL = Path(__file__).parents[1] / "sandbox" / "windows_shell.py"
_POSIX_SHELL = shutil.which("bash") or "/bin/sh"
_CAUSES = [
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


async def run_checked(
    context: Context, command: list[str], seconds: float | None, *, may_write: bool, shared: Mapping[Path, bool] = {}
) -> Json:
    """Its exit code and output. A failure is raised, with its likely class."""
    if sys.platform == "win32" and len(subprocess.list2cmdline(command)) > MAX_WINDOWS_COMMAND_CHARACTERS:
        raise ToolError(Failure.TOOL_ERROR, "The code is too long for Windows to start.", "Run it in smaller parts.")
    printed: list[str] = []

    def on_output(text: str) -> None:
        printed.append(text)
        context.progress(text)

    try:
        async with asyncio.timeout(seconds):
            status, output = await context.sandbox.run(
                command, context.policy, context.artifacts, may_write=may_write, on_output=on_output, shared=shared
            )
    except TimeoutError:
        result: Json = {"exit_code": None, "output": "".join(printed)}
        message = f"It was stopped after {seconds:g} s."
        raise ToolError(Failure.TIMEOUT, message, "Do less at once, or give a longer timeout.", result) from None
    result = {"exit_code": status, "output": output}
    if status is None:
        raise ToolError(
            Failure.TOOL_ERROR, f"It was stopped after {MOST_OUTPUT:,} bytes of output.", "Print less.", result
        )
    if status:
        ending = "command not found" if status == 127 else "\n".join(output.splitlines()[-2:])
        known = ((failure, fix) for pattern, failure, fix in _CAUSES if re.search(pattern, ending))
        failure, fix = next(known, (Failure.TOOL_ERROR, "Read its output, and mend the cause."))
        raise ToolError(failure, f"It ended with status {status}.", fix, result)
    return result


def _in_shell(command: str) -> list[str]:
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


def _shell_reason(context: Context, arguments: Json) -> str:
    return f"A shell command can change the workspace. {context.sandbox.weakness(context.policy) or ''}".strip()


def _python_reason(context: Context, arguments: Json) -> str | None:
    reasons = ["The code asks to change the workspace." * arguments.get("write", False)]
    return " ".join(filter(None, [*reasons, context.sandbox.weakness(context.policy)])) or None


@tool(
    permissions=("execute", "write"),
    timeout=_LONGEST_SECONDS + 30,
    preview=lambda context, arguments: arguments["command"],
    needs_approval=_shell_reason,
    keywords="bash terminal execute test tests build git make pytest delete move copy",
    rare=("timeout",),
)
async def run_shell_command(context: Context, command: Code, timeout: Seconds = 120) -> Json:  # noqa: ASYNC109
    """Run a shell command in the workspace, with no network."""
    return await run_checked(context, _in_shell(command), timeout, may_write=True)


@tool(
    risk="medium",
    permissions=("execute",),
    timeout=_LONGEST_SECONDS + 30,
    preview=lambda context, arguments: arguments["code"],
    needs_approval=_python_reason,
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
    return await run_checked(context, [sys.executable, "-c", code], timeout, may_write=write)
