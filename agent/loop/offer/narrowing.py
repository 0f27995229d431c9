"""This module narrows a tool's schema to what a request names, so that a small model has few ways to go wrong."""

import re
from dataclasses import replace

from adapters.request import Json
from agent.loop.offer.table_arguments import narrow_to_table
from agent.loop.task.wording import Wording
from agent.text import FILE_NAME_PATTERN, URL_PATTERN
from agent.tools import Tool
from agent.trace import Step
from bridges.text.words import split_words

_SIMPLE_PATH = re.compile(r"\w[\w./-]*[,;:?!]?")
"""This matches a word that is a path with no quotation marks, and at most one punctuation mark after it."""
_FOLDER_TERMS = {"folder", "directory"}
_DECIMAL_PLACES = re.compile(r"decimals|decimal(?! mark| comma| separator)", re.IGNORECASE)


def narrow(tool: Tool, wording: Wording, last_call: Step | None) -> Tool:
    """Return the tool without the rare parameters that nothing has named, and with its choices limited."""
    table = wording.table
    plots_table = tool.name == "make_plot" and wording.inputs.asks_for_picture
    if table and (plots_table or wording.suffixes & set(tool.suffixes)):
        tool = narrow_to_table(tool, wording, table)
    hidden = set(tool.rare) - _find_mentioned_parameters(wording, last_call)
    tool = tool.without(hidden - set(tool.parameters.get("required", [])))
    if last_call and not wording.is_about_one_table:
        return tool
    return _restrict_path(tool, wording.inputs.files or _find_certain_paths(wording.request))


def _find_mentioned_parameters(wording: Wording, last_call: Step | None) -> set[str]:
    """Return the words of the request and of the last result that could name a parameter."""
    names: set[str] = set()
    if last_call:
        suggested_fix = last_call.verdict.suggested_fix if last_call.verdict else ""
        code_spans = "".join(re.findall("`.+?`", last_call.observation))
        names |= set(re.findall(r"\w+", suggested_fix + code_spans))
    # "Two decimal places" does not ask for the parameter `decimal`, which is a table's decimal mark.
    for word in split_words(_DECIMAL_PLACES.sub(" ", wording.prose)):
        if word != "where":
            names |= {word, f"{word}s"}
    if wording.suffixes or "/" in wording.prose or wording.terms & _FOLDER_TERMS:
        names.add("path")
    return names


def _find_certain_paths(request: str) -> list[str]:
    """Return the file names in the request, or none at all if one may be only a part of a name, as in 'my notes.md'."""
    for word in request.split():
        if FILE_NAME_PATTERN.search(word) and not _SIMPLE_PATH.fullmatch(word):
            return []
    return [match["name"] for match in FILE_NAME_PATTERN.finditer(URL_PATTERN.sub(" ", request))]


def _restrict_path(tool: Tool, paths: list[str]) -> Tool:
    """Return the tool with the `path` that it reads limited to `paths`, if there are any, and to its default.

    Without this limit, a small model's first call invents a path such as path/to/README.md.
    """
    properties: Json = tool.parameters.get("properties", {})
    if not paths or "read" not in tool.permissions or "path" not in properties:
        return tool
    choices = list(dict.fromkeys(paths))
    default = properties["path"].get("default")
    if default is not None:
        choices.append(default)
    path_schema = properties["path"] | {"enum": choices}
    return replace(tool, parameters=tool.parameters | {"properties": properties | {"path": path_schema}})
