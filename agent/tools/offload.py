"""This module runs a tool's heavy work in a sandboxed `bridges.work` process, and checks for the extras that it needs.

In a process of its own, the work can be stopped and cannot hold up the server.
"""

import asyncio
import json
import shutil
import sys
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bridges.work
from adapters.errors import missing_extra
from adapters.missing_packages import why_no_wheel
from agent.sandbox.sandbox import create_temporary_folder
from agent.tools import Context, Failure, ToolError
from agent.tools.running import run_in_sandbox

MAX_REPLY_BYTES = 200_000_000
_WORKER_COMMAND = [sys.executable, "-P", str(Path(bridges.work.__file__).with_name("__main__.py"))]
_MODULES_BY_EXTRA = {
    "documents": ("markitdown", "pdfminer", "mammoth", "pptx", "python_calamine"),
    "tables": ("pandas", "pyarrow", "python_calamine", "matplotlib", "scipy"),
    "ml": ("pandas", "pyarrow", "python_calamine", "matplotlib", "sklearn", "optuna"),
    "evals": ("py3langid", "pyarrow"),
    "browser": ("playwright",),
    "media": ("av", "PIL", "resvg_py", "segno"),
    "prosody": ("av", "swift_f0"),
    "speech": ("av", "piper"),
    "diagrams": ("pygraphviz",),
    "math": ("sympy",),
}


@cache
def why_missing(extra: str) -> str | None:
    """Return a message that says how to get the extra, or None if it is installed."""
    missing_modules = [name for name in _MODULES_BY_EXTRA[extra] if not find_spec(name)]
    if not missing_modules:
        return None
    return why_no_wheel(missing_modules) or missing_extra(f"The extra '{extra}'", extra).message


def needs_extra(extra: str) -> Callable[[Context], str | None]:
    """Return an `obstacle` for a tool that cannot run without the extra."""
    return lambda context: why_missing(extra)


def require_extra(extra: str) -> None:
    """Raise `ToolError` if the extra is not installed."""
    reason = why_missing(extra)
    if reason:
        raise ToolError(Failure.COMMAND_MISSING, reason)


async def offload(context: Context, function: str, data: bytes | None = None, /, **arguments: Any) -> Any:
    """Run `function`, written `module:function`, in a worker and return its result.

    `data` is written to a file, whose path the function gets as the argument `file`.
    """
    result, _ = await run_worker(context, function, arguments, data)
    return result


async def run_worker(
    context: Context,
    function: str,
    arguments: dict[str, Any],
    data: bytes | None = None,
    *,
    may_write: bool = False,
    code_seconds: float | None = None,
) -> tuple[Any, str]:
    """Run a function as `offload` does, and return both its result and what it printed.

    `may_write` lets it change the workspace. `code_seconds` is the time limit of a function that runs the model's code.
    """
    exchange_folder = await asyncio.to_thread(_write_request, function, arguments, data, context.cache)
    # If the model's code could write to the cache, it could plant bytecode for a later call.
    may_write_cache = not code_seconds
    shared = {exchange_folder: True, context.cache: may_write_cache, Path(bridges.__file__).parent: False}
    try:
        command = [*_WORKER_COMMAND, str(exchange_folder), str(context.cache)]
        finished = await run_in_sandbox(context, command, code_seconds, may_write=may_write, shared=shared)
        reply = await asyncio.to_thread(_read_reply, exchange_folder / "reply.json")
    finally:
        await asyncio.to_thread(shutil.rmtree, exchange_folder, ignore_errors=True)
    if "failure" in reply:
        raise ToolError(Failure(reply["failure"]), reply["message"], reply["fix"])
    return reply.get("result"), finished["output"]


def _write_request(function: str, arguments: dict[str, Any], data: bytes | None, cache_folder: Path) -> Path:
    """Create the cache folder and a temporary folder, write the worker's request to the latter, and return it."""
    cache_folder.mkdir(parents=True, exist_ok=True)
    exchange_folder = create_temporary_folder()
    if data is not None:
        (exchange_folder / "data").write_bytes(data)
        arguments = arguments | {"file": str(exchange_folder / "data")}
    (exchange_folder / "request.json").write_text(json.dumps({"function": function, "arguments": arguments}))
    return exchange_folder


def _read_reply(file: Path) -> dict[str, Any]:
    """Return the worker's reply, or an empty one if it left none."""
    # The model's code may have ended the process early, or put a link in the reply's place.
    if file.is_symlink() or not file.is_file():
        return {}
    if file.stat().st_size > MAX_REPLY_BYTES:
        raise ToolError(Failure.TOOL_ERROR, "The result is too large.")
    return dict(json.loads(file.read_bytes()))
