"""This module does a few common tasks by rule, for a run that has no model.

Each rule makes one tool call, and then words its result. The planner decides from the task and the steps alone.
"""

import json
import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import PurePosixPath

from adapters.request import Json, ToolCall
from agent.loop.deciding import Decision
from agent.trace import Step

NO_MODEL = "none"
MAX_TASK_CHARACTERS = 2000
MAX_LISTED_SUFFIXES = 6
MAX_LISTED_ROOT_FILES = 40
MAX_LISTED_FOLDERS = 30
MAX_EXAMPLES_PER_FOLDER = 5

_PLANNER_NOTE = "(No model was used: the deterministic planner wrote this.)"
_SUPPORTED_TASKS = "walk through the workspace, summarize a file, analyze a table, and find a string or key"
_REMARK_PREFIX = "… "
"""A line of a tool's result that starts with this is a remark, and is neither a file nor a match."""

_QUOTED_TEXT = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|`([^`]+)`|“([^”]+)”)(?!\w)""")
_FILE_NAME = re.compile(r"[\w./\\-]*\.[A-Za-z]\w{0,7}\b|\b(?:README|LICENSE|Makefile|Dockerfile)\b")
_SEARCH_QUERY = re.compile(
    r"\b(?:find|search(?: for)?|grep|locate|look for|where is|is(?: there)?|contains?|have)\s+"
    r"(?:(?:the|a|an|this|key|string|word|text|field|called|named)\s+)*(.+?)(?:\s+key)?"
    r"(?:\s+(?:in|inside|anywhere|used|defined|present)\b.*)?[?.!]*$",
    re.IGNORECASE,
)
_TABLE_SUFFIX = re.compile(r"\.([ct]sv|xlsx?|ods)$", re.IGNORECASE)
_PROFILE_WORDS = re.compile("analy|profil|summar|describ|column|stat")
_SUMMARY_WORDS = re.compile("summar|describ|explain|analy|overview")
_SEARCH_WORDS = re.compile(r"\b(find|search|grep|locate|look for|where|key|string|contains?)\b")
_WORKSPACE_WORDS = re.compile(r"\b(workspace|project|repo|repository|folder|directory|files)\b")
_OVERVIEW_WORDS = re.compile(r"\b(walk|list|show|overview|tour|describe|explore|summari[sz]e|what)")


def plan(task: str, steps: list[Step]) -> Decision:
    """Return the next decision for the task: a call, the answer, or an error if no rule fits."""
    task = " ".join(task.split())[:MAX_TASK_CHARACTERS]
    # The pattern has a group for each kind of quotation mark, and only one of them matches.
    quotations = ["".join(groups) for groups in _QUOTED_TEXT.findall(task)]
    unquoted_text = _QUOTED_TEXT.sub(" ", task)
    path = _find_path(quotations, unquoted_text)
    query = _find_query(quotations, unquoted_text, path)
    words = unquoted_text.lower()

    if path and _TABLE_SUFFIX.search(path) and _PROFILE_WORDS.search(words):
        return _call_then_answer(steps, "profile_tabular_columns", {"path": path}, partial(_format_profile, path))
    if path and _SUMMARY_WORDS.search(words):
        return _call_then_answer(steps, "summarize_file", {"path": path}, partial(_format_summary, path))
    if query and _SEARCH_WORDS.search(words):
        arguments = {"query": query, "path": path if path and path != query else "."}
        return _call_then_answer(steps, "search_files", arguments, partial(_format_matches, query))
    if _WORKSPACE_WORDS.search(words) and _OVERVIEW_WORDS.search(words):
        return _call_then_answer(steps, "list_files", {}, _format_listing)
    return Decision(error=("invalid_input", f"With no model, the deterministic planner can only {_SUPPORTED_TASKS}."))


def _find_path(quotations: list[str], unquoted_text: str) -> str | None:
    """Return the last file name outside quotation marks, or else the last quotation that holds a file name."""
    paths = [text for text in quotations if _FILE_NAME.search(text)]
    paths += _FILE_NAME.findall(unquoted_text)
    return paths[-1] if paths else None


def _find_query(quotations: list[str], unquoted_text: str, path: str | None) -> str | None:
    """Return the text to search for: the first quotation that is not the path, or else the words after "find"."""
    for text in quotations:
        if text != path:
            return text
    match = _SEARCH_QUERY.search(unquoted_text)
    return match[1] if match else None


def _call_then_answer(steps: list[Step], tool: str, arguments: Json, format_answer: Callable[[str], str]) -> Decision:
    """Decide to call the tool if it has not been called yet, and otherwise answer from its observation."""
    step = next((step for step in steps if step.tool == tool), None)
    if step is None:
        return Decision(calls=[ToolCall("call_planner", tool, json.dumps(arguments))])
    if step.failure and step.verdict:
        return Decision(error=("invalid_input", f"{step.verdict.message} {step.verdict.suggested_fix} {_PLANNER_NOTE}"))
    return Decision(text=f"{format_answer(step.observation)}\n\n{_PLANNER_NOTE}")


def _format_summary(path: str, observation: str) -> str:
    return f"Summary of {path}:\n\n{observation}"


def _format_listing(observation: str) -> str:
    """Turn the result of `list_files` into an overview of the workspace."""
    entries = json.loads(observation)
    paths = [PurePosixPath(entry) for entry in entries if not entry.startswith(_REMARK_PREFIX)]
    is_truncated = len(paths) < len(entries)
    file_count = f"over {len(paths)}" if is_truncated else str(len(paths))
    suffix_counts = Counter(path.suffix or "other" for path in paths)
    suffixes = ", ".join(f"{count} {suffix}" for suffix, count in suffix_counts.most_common(MAX_LISTED_SUFFIXES))
    lines = [f"The workspace has {file_count} files: {suffixes or 'none'}.", ""]

    root_files = [path for path in paths if len(path.parts) == 1]
    lines += [f"- {path}" for path in root_files[:MAX_LISTED_ROOT_FILES]]
    folder_counts = Counter(path.parts[0] for path in paths if len(path.parts) > 1)
    for folder, count in folder_counts.most_common(MAX_LISTED_FOLDERS):
        names = [path.name for path in paths if path.parts[0] == folder]
        examples = names[:MAX_EXAMPLES_PER_FOLDER]
        if count > len(examples):
            examples.append("…")
        lines.append(f"- {folder}/ ({count}): {', '.join(examples)}")
    return "\n".join(lines)


def _format_matches(query: str, observation: str) -> str:
    """Turn the result of `search_files` into a yes or a no, followed by the lines."""
    lines = json.loads(observation)
    has_match = any(not line.startswith(_REMARK_PREFIX) for line in lines)
    opening = f"Yes, '{query}' was found:" if has_match else f"No, '{query}' was not found."
    return "\n".join([opening, *(f"- {line}" for line in lines)])


def _format_profile(path: str, observation: str) -> str:
    """Turn the result of `profile_tabular_columns` into a line for each column, followed by the loader's notes."""
    profile = json.loads(observation)
    lines = [f"{path} has {profile['rows']} rows and {len(profile['columns'])} columns.", ""]
    for column in profile["columns"]:
        statistics = []
        for key, value in column.items():
            if key not in ("name", "type") and value not in (None, {}):
                statistics.append(f"{key} {value}")
        lines.append(f"- {column['name']} ({column['type']}): {', '.join(statistics)}")
    lines += ["", *profile["assumptions"], *profile.get("ambiguities", [])]
    return "\n".join(lines).strip()
