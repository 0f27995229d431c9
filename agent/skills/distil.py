"""Turns a good run into a skill.

A skill is written only in words that the tools' own descriptions use. So nothing of the user's can be in it.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from itertools import groupby

from agent.skills.format import SkillFile
from agent.skills.records import DistilDecision, Experience, Skill
from agent.text import suffixes_in
from agent.tool_spec import ToolSpec
from agent.trace import Step
from bridges.text.words import COMMON, terms_of, words_of

_LEAST_DEPTH = 2
_MOST_FAILURE_RATE = 0.35
_SAME_TASK, _SAME_TASK_AND_TOOLS = 0.9, 0.5
_MOST_STEPS = 12
_PLAIN_SUFFIXES = {".md", ".txt", ".json", ".yaml", ".toml", ".log", ".py", ".js", ".ts", ".go", ".rs"}
_QUOTED = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|`[^`]*`|\S*(?:[\d@/\\=_]|\w\.\w)\S*""")


def signature_of(task: str, tools: Iterable[ToolSpec]) -> list[str]:
    """What kind of task it is: its words that tools know, and the kinds of file that it names."""
    known, suffixes = set[str](), set(_PLAIN_SUFFIXES)
    for tool in tools:
        known |= terms_of(f"{tool.name} {tool.keywords} {tool.description}")
        suffixes |= set(tool.suffixes)
    return sorted(terms_of(_QUOTED.sub(" ", task[:2000])) & known | suffixes_in(task[:2000]) & suffixes)


def likeness(one: Iterable[str], other: Iterable[str]) -> float:
    first, second = set(one), set(other)
    return len(first & second) / max(len(first | second), 1)


def decide(run: Experience, skills: list[Skill]) -> DistilDecision:
    """A retired skill counts as a duplicate too, so that it is not learnt again."""
    checks = {
        "clear_intent": len(words_of(run.task)) >= 3 and len(run.signature) >= 2,
        "success": run.status == "succeeded" and run.is_informative,
        "tool_depth": len(run.tool_chain) >= _LEAST_DEPTH,
        "failure_rate": run.failures <= _MOST_FAILURE_RATE * run.calls,
    }
    if failed := [name for name, passed in checks.items() if not passed]:
        return DistilDecision(distill=False, reason=f"It fails the quality gate: {', '.join(failed)}.", checks=checks)
    for skill in skills:
        enough = _SAME_TASK_AND_TOOLS if skill.tool_chain == condensed(run.tool_chain) else _SAME_TASK
        if likeness(skill.signature, run.signature) >= enough:
            return DistilDecision(
                distill=False, reason=f"It is a duplicate of {skill.name}.", checks=checks, skill=skill.name
            )
    stem = "-".join(re.findall("[a-z0-9]+", " ".join(run.signature))[:5])[:50].strip("-")
    mark = hashlib.sha256(repr((run.signature, condensed(run.tool_chain))).encode()).hexdigest()[:6]
    reason = "It passes the quality gate, and is new."
    return DistilDecision(distill=True, reason=reason, checks=checks, skill=f"{stem or 'skill'}-{mark}")


def condensed(chain: list[str]) -> list[str]:
    return [name for name, _ in groupby(chain)][:_MOST_STEPS]


def distil(name: str, run: Experience, steps: list[Step], tools: Mapping[str, ToolSpec]) -> SkillFile:
    def generalised(word: str) -> str:
        if suffixes := suffixes_in(word) & set(run.signature):
            return f"<a {min(suffixes)} file>"
        plain = word.lower().strip(".,;:?!")
        return plain if plain in COMMON or (plain.isalpha() and terms_of(plain) <= set(run.signature)) else "..."

    task = " ".join(word for word, _ in groupby(map(generalised, run.task.split()[:60])))
    worked = [step for step in steps if step.tool in tools and not step.failure]
    lines = []
    for tool, (step, *more) in groupby(worked, lambda step: tools[str(step.tool)]):
        given = [f"`{key}`" for key in tool.parameters.get("properties", {}) if key in (step.arguments or {})]
        lines.append(
            f"Call `{tool.name}`{' with ' * bool(given)}{', '.join(given)}{', as often as needed' * bool(more)}."
        )
    lines = [*lines[:_MOST_STEPS], "Answer from the results."]
    body = "Take every value from the task at hand.\n\n" + "\n".join(f"{n}. {line}" for n, line in enumerate(lines, 1))
    return SkillFile(name, f"Use for tasks like: {task}"[:1024], body)
