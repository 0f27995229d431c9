"""Hands a tool's heavy work to `bridges.work`, where it can be stopped and cannot hold up the server."""

import asyncio
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import bridges.work
from adapters.errors import missing_extra
from adapters.wheels import why_no_wheel
from agent.tools import Context, Failure, ToolError
from agent.tools.running import run_checked

_PROGRAM = [sys.executable, "-P", str(Path(bridges.work.__file__).with_name("__main__.py"))]
_LARGEST_REPLY = 200_000_000
_EXTRAS = {
    "documents": ("markitdown", "pdfminer", "mammoth", "pptx", "openpyxl", "pypdfium2"),
    "tables": ("pandas", "pyarrow", "python_calamine", "matplotlib"),
    "ml": ("pandas", "pyarrow", "python_calamine", "matplotlib", "sklearn", "optuna"),
    "evals": ("py3langid", "pyarrow"),
    "browser": ("playwright",),
    "media": ("av", "PIL", "resvg_py"),
}


@cache
def why_missing(extra: str) -> str | None:
    missing_modules = [name for name in _EXTRAS[extra] if not find_spec(name)]
    if not missing_modules:
        return None
    return why_no_wheel(missing_modules) or missing_extra(f"The extra '{extra}'", extra).message


def needs(extra: str) -> Callable[[Context], str | None]:
    """A tool's `obstacle`."""
    return lambda context: why_missing(extra)


def require(extra: str) -> None:
    if reason := why_missing(extra):
        raise ToolError(Failure.COMMAND_MISSING, reason)


async def offload(context: Context, function: str, data: bytes | None = None, /, **arguments: Any) -> Any:
    """The result of `module:function`. `data` reaches it as the argument `file`."""
    return (await call(context, function, arguments, data))[0]


async def call(
    context: Context,
    function: str,
    arguments: dict[str, Any],
    data: bytes | None = None,
    *,
    may_write: bool = False,
    code_seconds: float | None = None,
) -> tuple[Any, str]:
    """The result, and what was printed. `code_seconds` is for a function that runs the model's code."""
    exchange = await asyncio.to_thread(_prepare, function, arguments, data, context.cache)
    # Code that could write to the cache could plant bytecode for a later call.
    shared = {exchange: True, context.cache: not code_seconds, Path(bridges.__file__).parent: False}
    try:
        command = [*_PROGRAM, str(exchange), str(context.cache)]
        ran = await run_checked(context, command, code_seconds, may_write=may_write, shared=shared)
        reply = await asyncio.to_thread(_reply, exchange / "reply.json")
    finally:
        await asyncio.to_thread(shutil.rmtree, exchange, ignore_errors=True)
    if "failure" in reply:
        raise ToolError(Failure(reply["failure"]), reply["message"], reply["fix"])
    return reply.get("result"), ran["output"]


def _prepare(function: str, arguments: dict[str, Any], data: bytes | None, cache_folder: Path) -> Path:
    cache_folder.mkdir(parents=True, exist_ok=True)
    exchange = Path(os.path.realpath(tempfile.mkdtemp(prefix="hobgate-")))
    if data is not None:
        (exchange / "data").write_bytes(data)
        arguments = arguments | {"file": str(exchange / "data")}
    (exchange / "request.json").write_text(json.dumps({"function": function, "arguments": arguments}))
    return exchange


def _reply(file: Path) -> dict[str, Any]:
    """The model's code may have ended the process early, or put a link in the reply's place."""
    if file.is_symlink() or not file.is_file():
        return {}
    if file.stat().st_size > _LARGEST_REPLY:
        raise ToolError(Failure.TOOL_ERROR, "The result is too large.")
    return dict(json.loads(file.read_bytes()))
