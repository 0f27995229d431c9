"""Tools that look at the workspace."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field

from agent.policy import GENERATED_FOLDERS
from agent.text import with_plain_newlines
from agent.tools import Context, Failure, ToolError, tool
from bridges.text.decoding import decode_text

LARGEST_FILE = 20_000_000
_MOST_CHARACTERS = 200_000
_MOST_FILES, _MOST_MATCHES, _LONGEST_MATCH = 500, 100, 300
_SEARCH_SECONDS = 20
FilePath = Annotated[str, Field(description="The file's path in the workspace.")]
FolderPath = Annotated[str, Field(description="A folder in the workspace.")]


class FileTooLargeError(ToolError):
    """The file is too large to read."""


def read_bytes(file: Path, shown: str) -> bytes:
    if not file.is_file():
        raise ToolError(Failure.MISSING_INPUT, f"{shown} is not a file.", "Name a file. list_files shows them.")
    if file.stat().st_size > LARGEST_FILE:
        raise FileTooLargeError(
            Failure.TOOL_ERROR, f"{shown} is over {LARGEST_FILE // 10**6} MB.", "Read it with run_python."
        )
    return file.read_bytes()


def read_text(context: Context, path: str) -> str:
    text = decode_text(read_bytes(context.policy.path(path), path))
    if "\0" in text[:8192] or text.startswith("%PDF-"):
        raise ToolError(Failure.PARSE_ERROR, f"{path} is not a text file.", "Try read_local_file.")
    return with_plain_newlines(text)


def _files(context: Context, path: str) -> Iterator[str]:
    """The shallowest first. Secrets, and links that lead out, are left out."""
    root = context.policy.path(path)
    level = [root]
    while level:
        deeper: list[Path] = []
        for one in level:
            with suppress(ToolError, OSError):
                real = context.policy.path(str(one))
                if real.is_file():
                    yield context.shown(one).encode(errors="replace").decode()
                elif real == one and (one == root or one.name not in GENERATED_FOLDERS):
                    deeper += sorted(one / name for name in os.listdir(one))  # noqa: PTH208
        level = deeper


@tool(
    risk="low",
    permissions=("read",),
    keywords="workspace folder directory project walk show which structure",
    rare=("path",),
)
def list_files(context: Context, path: FolderPath = ".") -> list[str]:
    """List the files in a folder and its subfolders."""
    found = list(islice(_files(context, path), _MOST_FILES + 1))
    return found if len(found) <= _MOST_FILES else [*found[:-1], "… and more. List a subfolder to see them."]


@tool(
    risk="low",
    permissions=("read",),
    keywords="find grep where locate occurs mentions contains string key",
    rare=("path",),
)
def search_files(
    context: Context,
    query: Annotated[str, Field(min_length=1, description="The text to find.")],
    path: FolderPath = ".",
) -> list[str]:
    """Search the files for lines that contain a text, in any letter case."""
    deadline = time.monotonic() + _SEARCH_SECONDS
    found, words = _lines_with(context, query, path, deadline), query.split()
    if not found and context.run_id and len(words) in (2, 3):  # Small models search for "key timeout", meaning a key.
        for word in (word for word in words if len(word) > 2):
            lines = [line for line in _lines_with(context, word, path, deadline) if not line.startswith("… ")]
            found += [f'… only the word "{word}" is in {line}' for line in lines[:3]]
    return found


def _lines_with(context: Context, query: str, path: str, deadline: float) -> list[str]:
    found, wanted = list[str](), query.casefold()
    for name in _files(context, path):
        if len(found) > _MOST_MATCHES or time.monotonic() > deadline:
            return [*found[:_MOST_MATCHES], "… the search stopped here. Narrow it to see more."]
        try:
            lines = read_text(context, name).split("\n")
        except (ToolError, OSError) as error:
            if name == path:
                raise
            found += [f"… not searched: {error}"] if isinstance(error, FileTooLargeError) else []
            continue
        for number, line in enumerate(lines, 1):
            if len(found) <= _MOST_MATCHES and (place := line.casefold().find(wanted)) >= 0:
                found.append(f"{name}:{number}: {line[max(place - 100, 0) :][:_LONGEST_MATCH].strip()}")
    return found[: _MOST_MATCHES + 1]


@tool(risk="low", permissions=("read",), keywords="open contents says show look explain in")
def read_code_file(context: Context, path: FilePath) -> str:
    """Read a text file, to answer a question about what it says."""
    text = read_text(context, path)
    if len(text) <= _MOST_CHARACTERS:
        return text
    shown, lines = text[:_MOST_CHARACTERS], text.count("\n") + 1
    return f"{shown}\n[… cut in line {shown.count(chr(10)) + 1} of {lines}. read_code_span gives the rest.]"


@tool(risk="low", permissions=("read",), keywords="line range part")
def read_code_span(
    context: Context, path: FilePath, start_line: Annotated[int, Field(ge=1)], end_line: Annotated[int, Field(ge=1)]
) -> str:
    """Read some lines of a text file, with their numbers. The first line is 1."""
    lines = read_text(context, path).removesuffix("\n").split("\n")
    if start_line > min(end_line, len(lines)):
        message = f"There are no lines from {start_line} to {end_line}: {path} has {len(lines)}."
        raise ToolError(Failure.MISSING_INPUT, message, "Ask for lines that the file has.")
    text = "\n".join(f"{n}: {line}" for n, line in enumerate(lines[start_line - 1 : end_line], start_line))
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:_MOST_CHARACTERS]}\n[… cut. Ask for fewer lines.]"
