"""This module finds the files that a task names, and for a small model the columns of the table among them."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import PurePosixPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from agent.loop.task import MAX_READ_CHARACTERS
from agent.loop.task.outline import Column, Outline
from agent.loop.task.outputs import asks_for_picture, find_asked_files
from agent.text import URL_PATTERN
from agent.tools import Context, ToolError
from agent.tools.offload import offload
from agent.tools.tables import TABLE_SUFFIXES, build_table_source

MAX_NAMED_FILES = 20
MAX_WORDS_IN_FILE_NAME = 6
MAX_OUTLINE_SECONDS = 30
MAX_EXAMPLE_CHARACTERS = 25
_SUFFIX = re.compile(r"(?<=\S)\.[A-Za-z]\w{0,7}\b(?!\.\w)")
_START_OF_NAME = re.compile(r"""^|(?<=[\s"'`(\[“‘:=,])""")  # noqa: RUF001


class Inputs(Struct, frozen=True):
    """This class holds what a task names in the workspace, as the run began. The `inputs` step stores it."""

    files: list[str] = []
    """The files that exist, spelt as in the task."""
    asked_files: list[str] = []
    """The files that do not exist, and that the task says to make."""
    asks_for_picture: bool = False
    table: Outline | None = None

    @property
    def asks_for_output(self) -> bool:
        """Return whether the task says to make a file or a picture."""
        return bool(self.asked_files or self.asks_for_picture)


async def find_inputs(task: str, context: Context, *, outlines_table: bool) -> Inputs:
    """Return the files that the task names. With `outlines_table`, describe the table if there is exactly one."""
    task = task[:MAX_READ_CHARACTERS]
    files = await asyncio.to_thread(_find_files, task, context)
    tables = [name for name in files if PurePosixPath(name).suffix.lower() in TABLE_SUFFIXES]
    table = None
    if outlines_table and len(tables) == 1:
        table = await _outline(tables[0], task, context)
    return Inputs(files, find_asked_files(task, files), asks_for_picture(task), table)


def _find_files(task: str, context: Context) -> list[str]:
    """Return the names that end in a suffix and exist. Of "in my notes.md", the longest ending that exists counts."""
    task = URL_PATTERN.sub(" ", task)
    files = []
    for suffix in list(_SUFFIX.finditer(task))[: MAX_NAMED_FILES * 10]:
        line = task[: suffix.end()].rpartition("\n")[2]
        existing = (name for name in _list_endings(line) if _is_file(name, context))
        name = next(existing, None)
        if name and name not in files:
            files.append(name)
    return files[:MAX_NAMED_FILES]


def _list_endings(line: str) -> Iterator[str]:
    """Yield each ending of the line that could be a file's name, the longest first."""
    last_words = " ".join(line.split(" ")[-MAX_WORDS_IN_FILE_NAME:])[-300:]
    for start in _START_OF_NAME.finditer(last_words):
        yield last_words[start.start() :]


def _is_file(name: str, context: Context) -> bool:
    with suppress(ToolError, OSError):
        return bool(context.file(name))
    return False


async def _outline(path: str, task: str, context: Context) -> Outline | None:
    """Return the table's outline, or None if it cannot be had. A tool's own call will then report the cause."""
    try:
        async with asyncio.timeout(MAX_OUTLINE_SECONDS):
            source = await build_table_source(context, path, sheet="", decimal="", day_first=None)
            result = await offload(context, "tables.outline:outline", source=source, task=task.replace(path, " "))
    except (ToolError, TimeoutError, OSError):
        return None
    if not result["is_whole"]:
        return None
    redact = context.redact
    # A secret that was cut first would no longer be recognized.
    columns = [
        replace(column, name=redact(column.name), example=redact(column.example)[:MAX_EXAMPLE_CHARACTERS])
        for column in msgspec.convert(result["columns"], list[Column])
    ]
    return Outline(path, result["rows"], columns)
