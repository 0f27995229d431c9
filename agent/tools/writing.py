"""Tools that change files. A file keeps its encoding, its line ends and its mode."""

import difflib
import os
import re
import shutil
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import Field

from adapters.files import atomic_write
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from agent.text import with_plain_newlines
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.reading import FilePath, read_bytes
from bridges.limited.patterns import first_span_and_count
from bridges.text.decoding import detect_encoding

_LONGEST_DIFF = 20_000
Edit = Callable[[str, Json], str]


def _whole(before: str, arguments: Json) -> str:
    return _with_newlines_of(before, arguments["content"])


def _replaced(before: str, arguments: Json) -> str:
    lines = map(re.escape, with_plain_newlines(arguments["old_text"]).split("\n"))
    try:
        span, count = run_limited_blocking(first_span_and_count, r"(?>\r\n|\r|\n)".join(lines), before)
    except LimitExceeded as error:
        raise ToolError(Failure.TOOL_ERROR, f"Searching for old_text {error}.", "Give a shorter text.") from None
    if span is None:
        raise ToolError(
            Failure.MISSING_INPUT, "old_text is not in the file.", "Read the file, and copy the text exactly."
        )
    if count > 1:
        raise ToolError(
            Failure.TOOL_ERROR, f"old_text is in the file {count} times.", "Give more of the text around it."
        )
    start, end = span
    return before[:start] + _with_newlines_of(before, arguments["new_text"]) + before[end:]


def _with_newlines_of(before: str, text: str) -> str:
    return with_plain_newlines(text).replace("\n", "\r\n") if 2 * before.count("\r\n") > before.count("\n") else text


def _planned(context: Context, arguments: Json, edit: Edit) -> tuple[str, str, bytes]:
    """The text before and after, and the bytes to write."""
    file = context.policy.path(arguments["path"])
    data = read_bytes(file, arguments["path"]) if file.exists() else b""
    encoding = detect_encoding(data)
    before = encoding.decode(data)
    after = edit(before, arguments)
    if edit is _replaced and encoding.encode(before, "replace") != data:
        raise ToolError(Failure.PARSE_ERROR, "The file's encoding is not known, and an edit could damage it.")
    try:
        return before, after, encoding.encode(after)
    except UnicodeEncodeError as error:
        message = f"The file is in {encoding.codec}, which has no {error.object[error.start]!r}."
        raise ToolError(Failure.PARSE_ERROR, message, "Do without that character.") from None


def _preview(edit: Edit) -> Callable[[Context, Json], str]:
    def diff(context: Context, arguments: Json) -> str:
        before, after, _ = _planned(context, arguments, edit)
        name = context.shown(context.policy.path(arguments["path"]))
        old, new = (with_plain_newlines(text).split("\n") if text else [] for text in (before, after))
        if edit is _replaced and len(old) > _LONGEST_DIFF:  # difflib could take minutes.
            old, new = arguments["old_text"].split("\n"), arguments["new_text"].split("\n")
        return (
            "\n".join(difflib.unified_diff(old, new, f"a/{name}", f"b/{name}", lineterm=""))
            or f"{name}, unchanged or empty"
        )

    return diff


def _save(context: Context, arguments: Json, edit: Edit) -> Json:
    """Through a neighbour that is then renamed, so that a crash leaves the old file or the new."""
    file, (_, _, data) = context.policy.path(arguments["path"]), _planned(context, arguments, edit)
    with atomic_write(file) as draft:
        with draft.open("xb") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, draft)
    return {"path": context.shown(file), "bytes": len(data)}


def _is_saved(context: Context, arguments: Json, result: Any) -> None:
    if context.policy.path(arguments["path"]).stat().st_size != result["bytes"]:
        raise ToolError(
            Failure.TOOL_ERROR, "The file is not as it was written.", "Read it: another program may be changing it."
        )


@tool(
    permissions=("write",), preview=_preview(_whole), postcondition=_is_saved, keywords="create save make new put store"
)
def write_file(context: Context, path: FilePath, content: Annotated[str, Field(description="The whole text.")]) -> Json:
    """Write a text file, in place of any that is there."""
    return _save(context, {"path": path, "content": content}, _whole)


@tool(
    permissions=("read", "write"),
    preview=_preview(_replaced),
    postcondition=_is_saved,
    keywords="edit change fix rename update modify correct",
)
def replace_text_in_file(
    context: Context, path: FilePath, old_text: Annotated[str, Field(min_length=1)], new_text: str
) -> Json:
    """Replace a piece of text that occurs exactly once in a file."""
    return _save(context, {"path": path, "old_text": old_text, "new_text": new_text}, _replaced)
