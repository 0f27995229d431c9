"""Does a few common tasks by rule, for a run with no model. It decides from the task and the steps alone."""

import json
import re
from collections import Counter
from collections.abc import Callable
from pathlib import PurePosixPath

from adapters.request import Json, ToolCall
from agent.loop.deciding import Decision
from agent.trace import Step

NO_MODEL = "none"
_NOTE = "(No model was used: the deterministic planner wrote this.)"
_CAN_DO = "walk through the workspace, summarize a file, analyze a table, and find a string or key"
_QUOTED = re.compile(r"""(?<!\w)(?:"([^"]+)"|'([^']+)'|`([^`]+)`|“([^”]+)”)(?!\w)""")
_FILE = re.compile(r"[\w./\\-]*\.[A-Za-z]\w{0,7}\b|\b(?:README|LICENSE|Makefile|Dockerfile)\b")
_SOUGHT = re.compile(
    r"\b(?:find|search(?: for)?|grep|locate|look for|where is|is(?: there)?|contains?|have)\s+"
    r"(?:(?:the|a|an|this|key|string|word|text|field|called|named)\s+)*(.+?)(?:\s+key)?"
    r"(?:\s+(?:in|inside|anywhere|used|defined|present)\b.*)?[?.!]*$",
    re.IGNORECASE,
)


def plan(task: str, steps: list[Step]) -> Decision:
    task = " ".join(task.split())[:2000]
    quoted = [next(filter(None, groups)) for groups in _QUOTED.findall(task)]
    named = [text for text in quoted if _FILE.search(text)] + _FILE.findall(_QUOTED.sub(" ", task))
    path, words = named[-1] if named else None, _QUOTED.sub(" ", task).lower()
    sought = [text for text in quoted if text != path] or _SOUGHT.findall(_QUOTED.sub(" ", task))
    if (
        path
        and re.search(r"\.([ct]sv|xlsx?|ods)$", path, re.IGNORECASE)
        and re.search("analy|profil|summar|describ|column|stat", words)
    ):
        return _one_call(steps, "profile_tabular_columns", {"path": path}, lambda text: _table(path, json.loads(text)))
    if path and re.search("summar|describ|explain|analy|overview", words):
        return _one_call(steps, "summarize_file", {"path": path}, lambda text: f"Summary of {path}:\n\n{text}")
    if sought and re.search(r"\b(find|search|grep|locate|look for|where|key|string|contains?)\b", words):
        arguments = {"query": sought[0], "path": path if path and path != sought[0] else "."}
        return _one_call(steps, "search_files", arguments, lambda text: _matches(sought[0], json.loads(text)))
    if re.search(r"\b(workspace|project|repo|repository|folder|directory|files)\b", words) and re.search(
        r"\b(walk|list|show|overview|tour|describe|explore|summari[sz]e|what)", words
    ):
        return _one_call(steps, "list_files", {}, lambda text: _tour(json.loads(text)))
    return Decision(error=("invalid_input", f"With no model, the deterministic planner can only {_CAN_DO}."))


def _one_call(steps: list[Step], name: str, arguments: Json, tell: Callable[[str], str]) -> Decision:
    step = next((step for step in steps if step.tool == name), None)
    if step is None:
        return Decision(calls=[ToolCall("call_planner", name, json.dumps(arguments))])
    if step.failure and step.verdict:
        return Decision(error=("invalid_input", f"{step.verdict.message} {step.verdict.suggested_fix} {_NOTE}"))
    return Decision(text=f"{tell(step.observation)}\n\n{_NOTE}")


def _tour(files: list[str]) -> str:
    names = [PurePosixPath(name) for name in files if not name.startswith("… ")]
    kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(p.suffix or "other" for p in names).most_common(6))
    folders = Counter(path.parts[0] for path in names if len(path.parts) > 1)
    lines = [f"- {path}" for path in names if len(path.parts) == 1][:40]
    for folder, count in folders.most_common(30):
        some = [path.name for path in names if path.parts[0] == folder][:5]
        lines.append(f"- {folder}/ ({count}): {', '.join(some)}{', …' * (count > len(some))}")
    return "\n".join(
        [f"The workspace has {'over ' * (len(names) < len(files))}{len(names)} files: {kinds or 'none'}.", "", *lines]
    )


def _matches(query: str, lines: list[str]) -> str:
    opening = (
        f"Yes, '{query}' was found:"
        if any(not line.startswith("… ") for line in lines)
        else f"No, '{query}' was not found."
    )
    return "\n".join([opening, *(f"- {line}" for line in lines)])


def _table(path: str, profile: Json) -> str:
    lines = [f"{path} has {profile['rows']} rows and {len(profile['columns'])} columns.", ""]
    for column in profile["columns"]:
        facts = ", ".join(
            f"{key} {value}" for key, value in column.items() if key not in ("name", "type") and value not in (None, {})
        )
        lines.append(f"- {column['name']} ({column['type']}): {facts}")
    return "\n".join([*lines, "", *profile["assumptions"], *profile.get("ambiguities", [])]).strip()
