"""This module finds the files that a task asks for, and tells which of them the run has not made."""

import mimetypes
import re
from contextlib import suppress
from pathlib import PurePosixPath

from agent.text import FILE_NAME_PATTERN, URL_PATTERN, split_sentences, without_prohibitions
from agent.tools import Context, ToolError

MAX_ASKED_FILES = 20
_START_OF_ORDER = r"(?:^\W{0,5}|, |\b(?:and|then|please|you|you to|also|now) )"
"""A verb gives an order only after one of these. In "how to make a chart" it does not."""
_MAKES_A_FILE = re.compile(
    rf"{_START_OF_ORDER}(write|save|create|export|make|generate|produce|store|put|draw|plot|convert|copy)\b",
    re.IGNORECASE,
)
_LEADS_TO_A_TARGET = re.compile(r"(^( a| an| the| new)*|\b(to|as|in|into|file|called|named))\W+$", re.IGNORECASE)
"""This matches the words between such a verb and the file that it makes."""
_STARTS_A_DESCRIPTION = re.compile(r"\b(that|which)\b", re.IGNORECASE)
_TAKES_A_FILE_AWAY = re.compile(r"\b(delete|remove|rename|move)\b[^.]{0,20}\b(it|them|file)\b", re.IGNORECASE)
_ASKS_FOR_A_PICTURE = re.compile(
    rf"{_START_OF_ORDER}((plot|chart)\b(?! of\b)"
    r"|(draw|make|create|generate|produce|save) ((?!to |ascii |text )[\w-]+ ){0,3}"
    r"(plot|chart|histogram|scatterplot)s?\b)",
    re.IGNORECASE,
)
_PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".svg", ".pdf", ".gif", ".webp", ".html")
_OTHER_SUFFIXES = (".md", ".toml", ".yaml", ".yml", ".log", ".ts", ".go", ".rs", ".xlsx", ".docx", ".parquet", ".jsonl")
_KNOWN_SUFFIXES = {*mimetypes.MimeTypes().types_map[True], *_OTHER_SUFFIXES, *_PICTURE_SUFFIXES} - {".a", ".o", ".me"}
"""The table that Python has built in is the same on every machine. A word such as `scipy.stats` is no file."""


def find_asked_files(text: str, existing: list[str]) -> list[str]:
    """Return the names of the files that a task says to make. `existing` names those that are there already."""
    if _TAKES_A_FILE_AWAY.search(text):
        return []
    for name in existing:
        text = text.replace(name, " ")
    names = []
    for sentence in split_sentences(without_prohibitions(URL_PATTERN.sub(" ", text))):
        verb = _MAKES_A_FILE.search(sentence)
        if not verb:
            continue
        # In "write a script that saves out.csv", the file is the script's work and not the run's.
        order = _STARTS_A_DESCRIPTION.split(sentence[verb.end() :])[0]
        for match in FILE_NAME_PATTERN.finditer(order):
            is_target = _LEADS_TO_A_TARGET.search(order[: match.start()][-30:])
            if is_target and match["suffix"].lower() in _KNOWN_SUFFIXES:
                names.append(match["name"])
    return list(dict.fromkeys(names))[:MAX_ASKED_FILES]


def asks_for_picture(task: str) -> bool:
    """Return whether the task asks for a plot, which need not have a name."""
    return any(_ASKS_FOR_A_PICTURE.search(sentence) for sentence in split_sentences(without_prohibitions(task)))


def list_made_files(names: list[str], context: Context) -> set[str]:
    """Return the base names of the run's artifacts, and of those `names` that exist. This function blocks."""
    made = {file.name for file in context.artifacts.rglob("*")}
    for name in names:
        with suppress(ToolError, OSError):
            if context.policy.path(name).exists():
                made.add(PurePosixPath(name).name)
    return made


def is_picture(name: str) -> bool:
    """Return whether a file of this name could hold a plot."""
    return name.lower().endswith(_PICTURE_SUFFIXES)
