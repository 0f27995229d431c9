"""The tools here change files. A file keeps its encoding, its line endings and its mode."""

import difflib
import os
import re
import shutil
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from adapters.files import atomic_write
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from agent.text import with_plain_newlines
from agent.tools import Context, Failure, ToolError, tool
from agent.tools.reading import FilePath, read_bytes
from bridges.limited.patterns import first_span_and_count
from bridges.text.decoding import detect_encoding

MAX_DIFF_LINES = 20_000
_REDACTED = "[redacted]"
_ANY_LINE_ENDING = r"(?>\r\n|\r|\n)"

Edit = Callable[[str, Json], str]
"""An edit takes a file's text and the call's arguments, and returns the new text."""


class _Change(NamedTuple):
    """This class holds a file's text before and after an edit, and the bytes to write."""

    before: str
    after: str
    data: bytes


def _replace_content(before: str, arguments: Json) -> str:
    """Return `content` as the file's whole new text."""
    return _match_line_endings(arguments["content"], before)


def _replace_once(before: str, arguments: Json) -> str:
    """Return the text with its one `old_text` replaced by `new_text`. Any line ending matches any other."""
    old_lines = with_plain_newlines(arguments["old_text"]).split("\n")
    pattern = _ANY_LINE_ENDING.join(map(re.escape, old_lines))
    try:
        span, count = run_limited_blocking(first_span_and_count, pattern, before)
    except LimitExceeded as error:
        raise ToolError(Failure.TOOL_ERROR, f"Searching for old_text {error}.", "Give a shorter text.") from None
    if span is None:
        message = "old_text is not in the file."
        raise ToolError(Failure.MISSING_INPUT, message, "Read the file, and copy the text exactly.")
    if count > 1:
        message = f"old_text is in the file {count} times."
        raise ToolError(Failure.TOOL_ERROR, message, "Give more of the text around it.")
    start, end = span
    return before[:start] + _match_line_endings(arguments["new_text"], before) + before[end:]


def _match_line_endings(text: str, original: str) -> str:
    """Return the text with CRLF line endings if most of the original's lines have them, and otherwise unchanged."""
    is_mostly_crlf = 2 * original.count("\r\n") > original.count("\n")
    if is_mostly_crlf:
        return with_plain_newlines(text).replace("\n", "\r\n")
    return text


def _plan_change(edit: Edit, context: Context, arguments: Json) -> _Change:
    """Apply the edit in memory. Raise `ToolError` if the result cannot be written in the file's own encoding."""
    file = context.policy.path(arguments["path"])
    data = read_bytes(file, arguments["path"]) if file.exists() else b""
    encoding = detect_encoding(data)
    before = encoding.decode(data)
    after = edit(before, arguments)
    _check_keys_survive(context, before, after)
    # A partial edit writes the rest of the file back, so the rest must come through decoding and encoding unchanged.
    if edit is _replace_once and encoding.encode(before, "replace") != data:
        raise ToolError(Failure.PARSE_ERROR, "The file's encoding is not known, and an edit could damage it.")
    try:
        return _Change(before, after, encoding.encode(after))
    except UnicodeEncodeError as error:
        message = f"The file is in {encoding.codec}, which has no {error.object[error.start]!r}."
        raise ToolError(Failure.PARSE_ERROR, message, "Do without that character.") from None


def _check_keys_survive(context: Context, before: str, after: str) -> None:
    """Raise `ToolError` if the model has copied the mark that it was shown in place of one of the file's keys."""
    if after.count(_REDACTED) > before.count(_REDACTED) and context.redact(before) != before:
        message = f"The file holds a key that you were shown as {_REDACTED}, and this edit would destroy it."
        raise ToolError(Failure.TOOL_ERROR, message, "Use replace_text_in_file on other parts of the file.")


def _build_diff(edit: Edit, context: Context, arguments: Json) -> str:
    """Return the unified diff of the edit, for the user to approve."""
    change = _plan_change(edit, context, arguments)
    name = context.shown(context.policy.path(arguments["path"]))
    old_lines = _split_lines(change.before)
    new_lines = _split_lines(change.after)
    if edit is _replace_once and len(old_lines) > MAX_DIFF_LINES:
        # difflib could take minutes on the whole file, so only the replaced text is compared.
        old_lines = arguments["old_text"].split("\n")
        new_lines = arguments["new_text"].split("\n")
    diff = "\n".join(difflib.unified_diff(old_lines, new_lines, f"a/{name}", f"b/{name}", lineterm=""))
    return diff or f"{name}, unchanged or empty"


def _split_lines(text: str) -> list[str]:
    return with_plain_newlines(text).split("\n") if text else []


def _apply_edit(edit: Edit, context: Context, arguments: Json) -> Json:
    """Write the edited file atomically, so that a crash leaves either the old file or the new."""
    file = context.policy.path(arguments["path"])
    change = _plan_change(edit, context, arguments)
    with atomic_write(file) as draft:
        with draft.open("xb") as stream:
            stream.write(change.data)
            stream.flush()
            os.fsync(stream.fileno())
        if file.exists():
            shutil.copymode(file, draft)
    return {"path": context.shown(file), "bytes": len(change.data)}


def _check_written_size(context: Context, arguments: Json, result: Any) -> None:
    """Raise `ToolError` if the file does not have the size that was written."""
    if context.policy.path(arguments["path"]).stat().st_size != result["bytes"]:
        message = "The file is not as it was written."
        raise ToolError(Failure.TOOL_ERROR, message, "Read it: another program may be changing it.")


@tool(
    permissions=("write",),
    preview=partial(_build_diff, _replace_content),
    postcondition=_check_written_size,
    keywords="create save make new put store",
)
def write_file(context: Context, path: FilePath, content: Annotated[str, Field(description="The whole text.")]) -> Json:
    """Write a text file, in place of any that is there."""
    return _apply_edit(_replace_content, context, {"path": path, "content": content})


@tool(
    permissions=("read", "write"),
    preview=partial(_build_diff, _replace_once),
    postcondition=_check_written_size,
    keywords="edit change fix rename update modify correct",
)
def replace_text_in_file(
    context: Context, path: FilePath, old_text: Annotated[str, Field(min_length=1)], new_text: str
) -> Json:
    """Replace a piece of text that occurs exactly once in a file."""
    return _apply_edit(_replace_once, context, {"path": path, "old_text": old_text, "new_text": new_text})
