"""The tools here list, search and read the workspace's files."""

import os
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from agent.policy import GENERATED_FOLDERS
from agent.text import replace_surrogates, with_plain_newlines
from agent.tools import Context, Failure, ToolError, tool
from bridges.text.decoding import check_codec, detect_encoding

MAX_FILE_BYTES = 20_000_000
MAX_TEXT_CHARACTERS = 200_000
MAX_LISTED_FILES = 500
MAX_MATCHES = 100
MAX_MATCHES_PER_WORD = 3
MAX_MATCH_CHARACTERS = 300
MAX_CHARACTERS_BEFORE_MATCH = 100
MAX_SEARCH_SECONDS = 20
MIN_SEARCH_WORD_CHARACTERS = 3
_BINARY_CHECK_CHARACTERS = 8192

FilePath = Annotated[str, Field(description="The file's path in the workspace.")]
FolderPath = Annotated[str, Field(description="A folder in the workspace.")]
Encoding = Annotated[str, Field(description="Such as cp1250, if the text is garbled."), AfterValidator(check_codec)]


class FileTooLargeError(ToolError):
    """The file has more than `MAX_FILE_BYTES`."""


def read_bytes(file: Path, display_name: str) -> bytes:
    """Return the file's bytes. Raise a `ToolError` about `display_name` if it is not a file, or is too large."""
    if not file.is_file():
        raise ToolError(Failure.MISSING_INPUT, f"{display_name} is not a file.", "Name a file. list_files shows them.")
    if file.stat().st_size > MAX_FILE_BYTES:
        message = f"{display_name} is over {MAX_FILE_BYTES // 10**6} MB."
        raise FileTooLargeError(Failure.TOOL_ERROR, message, "Read it with run_python.")
    return file.read_bytes()


def read_text(context: Context, path: str) -> str:
    """Return the text of a file that policy allows, with LF line endings. Raise `ToolError` if the file is binary."""
    return read_text_and_note(context, path, "")[0]


def read_text_and_note(context: Context, path: str, codec: str) -> tuple[str, str]:
    """Return what `read_text` does, and a line to show after it if an unusual encoding was inferred."""
    data = read_bytes(context.policy.path(path), path)
    encoding = detect_encoding(data, codec)
    text = encoding.decode(data)
    if is_binary(text) or text.startswith("%PDF-"):
        fix = "For a document try read_local_file, and for a table read_spreadsheet_preview."
        raise ToolError(Failure.PARSE_ERROR, f"{path} is not a text file.", fix)
    note = ""
    if not codec and not encoding.codec.startswith(("utf", "cp1252")):
        note = f"\n[The file is read as {encoding.codec}. `encoding` changes that.]"
    return with_plain_newlines(text), note


def is_binary(decoded: str) -> bool:
    """Return whether decoded data has a null character near its start, as no text does."""
    return "\0" in decoded[:_BINARY_CHECK_CHARACTERS]


def _iter_file_names(context: Context, path: str) -> Iterator[str]:
    """Yield the files beneath `path`, the shallowest first. Secrets, and links that lead outside, are left out."""
    root = context.policy.path(path)
    level = [root]
    while level:
        next_level: list[Path] = []
        for entry in level:
            with suppress(ToolError, OSError):
                real_path = context.policy.path(str(entry))
                is_link = real_path != entry
                is_generated = entry != root and entry.name in GENERATED_FOLDERS
                if real_path.is_file():
                    yield replace_surrogates(context.shown(entry))
                elif not is_link and not is_generated:
                    next_level += sorted(entry / name for name in os.listdir(entry))  # noqa: PTH208
        level = next_level


@tool(
    risk="low",
    permissions=("read",),
    keywords="workspace folder directory project walk show which structure",
    rare=("path",),
)
def list_files(context: Context, path: FolderPath = ".") -> list[str]:
    """List the files in a folder and its subfolders."""
    names = list(islice(_iter_file_names(context, path), MAX_LISTED_FILES + 1))
    if len(names) > MAX_LISTED_FILES:
        return [*names[:MAX_LISTED_FILES], "… and more. List a subfolder to see them."]
    return names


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
    deadline = time.monotonic() + MAX_SEARCH_SECONDS
    results = _find_lines(context, query, path, deadline)
    words = query.split()
    if not results and context.run_id and len(words) in (2, 3):
        # A small model searches for "key timeout" when it means the key that is named timeout.
        return _find_single_words(context, words, path, deadline)
    return results


def _find_single_words(context: Context, words: list[str], path: str, deadline: float) -> list[str]:
    """Search for each word by itself, and return a remark for each of its first few matches."""
    remarks = []
    for word in words:
        if len(word) < MIN_SEARCH_WORD_CHARACTERS:
            continue
        matches = [line for line in _find_lines(context, word, path, deadline) if not line.startswith("… ")]
        remarks += [f'… only the word "{word}" is in {match}' for match in matches[:MAX_MATCHES_PER_WORD]]
    return remarks


def _find_lines(context: Context, query: str, path: str, deadline: float) -> list[str]:
    """Return each match as `file:line: text`. An entry that starts with an ellipsis says what was not searched."""
    results: list[str] = []
    for name in _iter_file_names(context, path):
        if len(results) > MAX_MATCHES or time.monotonic() > deadline:
            return [*results[:MAX_MATCHES], "… the search stopped here. Narrow it to see more."]
        try:
            text = read_text(context, name)
        except (ToolError, OSError) as error:
            if name == path:
                raise
            if isinstance(error, FileTooLargeError):
                results.append(f"… not searched: {error}")
            continue
        # One match beyond the limit shows that the limit was passed.
        results += islice(_iter_matches(name, text, query), MAX_MATCHES + 1 - len(results))
    return results


def _iter_matches(name: str, text: str, query: str) -> Iterator[str]:
    """Yield the file's name, the line's number and an excerpt, for each line that contains the query."""
    folded_query = query.casefold()
    for number, line in enumerate(text.split("\n"), 1):
        position = line.casefold().find(folded_query)
        if position >= 0:
            start = max(position - MAX_CHARACTERS_BEFORE_MATCH, 0)
            excerpt = line[start : start + MAX_MATCH_CHARACTERS].strip()
            yield f"{name}:{number}: {excerpt}"


@tool(risk="low", permissions=("read",), keywords="open contents says show look explain in", rare=("encoding",))
def read_code_file(context: Context, path: FilePath, encoding: Encoding = "") -> str:
    """Read a text file, to answer a question about what it says."""
    text, note = read_text_and_note(context, path, encoding)
    if len(text) <= MAX_TEXT_CHARACTERS:
        return text + note
    beginning = text[:MAX_TEXT_CHARACTERS]
    cut_line = beginning.count("\n") + 1
    line_count = text.count("\n") + 1
    return f"{beginning}\n[… cut in line {cut_line} of {line_count}. read_code_span gives the rest.]{note}"


@tool(risk="low", permissions=("read",), keywords="line range part", rare=("encoding",))
def read_code_span(
    context: Context,
    path: FilePath,
    start_line: Annotated[int, Field(ge=1)],
    end_line: Annotated[int, Field(ge=1)],
    encoding: Encoding = "",
) -> str:
    """Read some lines of a text file, with their numbers. The first line is 1."""
    whole_text, note = read_text_and_note(context, path, encoding)
    lines = whole_text.removesuffix("\n").split("\n")
    if start_line > min(end_line, len(lines)):
        message = f"There are no lines from {start_line} to {end_line}: {path} has {len(lines)}."
        raise ToolError(Failure.MISSING_INPUT, message, "Ask for lines that the file has.")
    span = lines[start_line - 1 : end_line]
    text = "\n".join(f"{number}: {line}" for number, line in enumerate(span, start_line))
    if len(text) > MAX_TEXT_CHARACTERS:
        return f"{text[:MAX_TEXT_CHARACTERS]}\n[… cut. Ask for fewer lines.]{note}"
    return text + note
