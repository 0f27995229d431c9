"""This module decides whether a run is good enough to become a skill, and writes that skill.

A skill is written only in words that the tools' own descriptions use, so it can hold nothing of the user's.
"""

import hashlib
import re
from collections.abc import Iterable, Mapping
from itertools import groupby

from agent.skills.format import MAX_DESCRIPTION_CHARACTERS, SkillFile
from agent.skills.records import DistilDecision, Experience, Skill
from agent.text import suffixes_in
from agent.tool_spec import ToolSpec
from agent.trace import Step
from bridges.text.words import STOP_WORDS, extract_terms, split_words

MIN_TASK_WORDS = 3
MIN_SIGNATURE_TERMS = 2
MIN_SUCCESSFUL_CALLS = 1
MAX_FAILURE_RATE = 0.35
MIN_DUPLICATE_SIMILARITY = 0.9
MIN_DUPLICATE_SIMILARITY_WITH_SAME_TOOLS = 0.5
MAX_SKILL_STEPS = 12
MAX_TASK_CHARACTERS = 2000
MAX_DESCRIPTION_WORDS = 60
MAX_NAME_WORDS = 5
MAX_NAME_STEM_CHARACTERS = 50
_NAME_HASH_CHARACTERS = 6
_TEXT_SUFFIXES = {".md", ".txt", ".json", ".yaml", ".toml", ".log", ".py", ".js", ".ts", ".go", ".rs"}
_LITERAL_VALUE = re.compile(r""""[^"]*"|(?<!\w)'[^']*'|`[^`]*`|\S*(?:[\d@/\\=_]|\w\.\w)\S*""")
"""This matches a quotation, or a word that looks like a number, an address, a path or an identifier."""


def compute_signature(task: str, tools: Iterable[ToolSpec]) -> list[str]:
    """Return the terms that tell what kind of task this is: its words and file suffixes that the tools know."""
    known_terms: set[str] = set()
    known_suffixes = set(_TEXT_SUFFIXES)
    for tool in tools:
        known_terms |= extract_terms(f"{tool.name} {tool.keywords} {tool.description}")
        known_suffixes |= set(tool.suffixes)
    task = task[:MAX_TASK_CHARACTERS]
    terms = extract_terms(_LITERAL_VALUE.sub(" ", task)) & known_terms
    suffixes = suffixes_in(task) & known_suffixes
    return sorted(terms | suffixes)


def jaccard_similarity(first: Iterable[str], second: Iterable[str]) -> float:
    """Return the share of all their terms that two signatures have in common, from 0 to 1."""
    first_terms = set(first)
    second_terms = set(second)
    return len(first_terms & second_terms) / max(len(first_terms | second_terms), 1)


def decide(run: Experience, skills: list[Skill]) -> DistilDecision:
    """Decide whether the run becomes a skill. It does if it passes the quality gate, and repeats none of `skills`."""
    checks = {
        "clear_intent": len(split_words(run.task)) >= MIN_TASK_WORDS and len(run.signature) >= MIN_SIGNATURE_TERMS,
        "success": run.is_success and run.is_informative,
        "tool_depth": len(run.tool_chain) >= MIN_SUCCESSFUL_CALLS,
        "failure_rate": run.failures <= MAX_FAILURE_RATE * run.calls,
    }
    failed_checks = [name for name, passed in checks.items() if not passed]
    if failed_checks:
        reason = f"It fails the quality gate: {', '.join(failed_checks)}."
        return DistilDecision(distill=False, reason=reason, checks=checks)
    # A retired skill counts as a duplicate too, so that it is not learnt again.
    for skill in skills:
        if _is_duplicate(run, skill):
            reason = f"It is a duplicate of {skill.name}."
            return DistilDecision(distill=False, reason=reason, checks=checks, skill=skill.name)
    reason = "It passes the quality gate, and is new."
    return DistilDecision(distill=True, reason=reason, checks=checks, skill=_make_skill_name(run))


def condense_tool_chain(tool_chain: list[str]) -> list[str]:
    """Return the first tools of the chain, with consecutive calls of one tool counted once."""
    names = [name for name, _ in groupby(tool_chain)]
    return names[:MAX_SKILL_STEPS]


def distil(name: str, run: Experience, steps: list[Step], tools: Mapping[str, ToolSpec]) -> SkillFile:
    """Write the skill for a run: a general form of its task, and the calls that worked, without their values."""
    description = f"Use for tasks like: {_generalize_task(run)}"
    instructions = _describe_calls(steps, tools)[:MAX_SKILL_STEPS]
    instructions.append("Answer from the results.")
    numbered_list = "\n".join(f"{number}. {instruction}" for number, instruction in enumerate(instructions, 1))
    body = f"Take every value from the task at hand.\n\n{numbered_list}"
    return SkillFile(name, description[:MAX_DESCRIPTION_CHARACTERS], body)


def _is_duplicate(run: Experience, skill: Skill) -> bool:
    similarity = jaccard_similarity(skill.signature, run.signature)
    if skill.tool_chain == condense_tool_chain(run.tool_chain):
        return similarity >= MIN_DUPLICATE_SIMILARITY_WITH_SAME_TOOLS
    return similarity >= MIN_DUPLICATE_SIMILARITY


def _make_skill_name(run: Experience) -> str:
    """Return the first words of the run's signature, followed by a hash that tells similar skills apart."""
    words = re.findall("[a-z0-9]+", " ".join(run.signature))
    stem = "-".join(words[:MAX_NAME_WORDS])[:MAX_NAME_STEM_CHARACTERS].strip("-")
    identity = repr((run.signature, condense_tool_chain(run.tool_chain)))
    digest = hashlib.sha256(identity.encode()).hexdigest()[:_NAME_HASH_CHARACTERS]
    return f"{stem or 'skill'}-{digest}"


def _generalize_task(run: Experience) -> str:
    """Return the run's task with a placeholder for each word, or series of words, that could be the user's own."""
    signature = set(run.signature)
    words = [_generalize_word(word, signature) for word in run.task.split()[:MAX_DESCRIPTION_WORDS]]
    return " ".join(word for word, _ in groupby(words))


def _generalize_word(word: str, signature: set[str]) -> str:
    """Return the word if it is common or is in the signature, and otherwise a placeholder."""
    suffixes = suffixes_in(word) & signature
    if suffixes:
        return f"<a {min(suffixes)} file>"
    word = word.lower().strip(".,;:?!")
    is_in_signature = word.isalpha() and extract_terms(word) <= signature
    if word in STOP_WORDS or is_in_signature:
        return word
    return "..."


def _describe_calls(steps: list[Step], tools: Mapping[str, ToolSpec]) -> list[str]:
    """Return one instruction for each series of successful calls of one tool. It names parameters, and no values."""
    successful_calls = [step for step in steps if step.tool in tools and not step.failure]
    instructions = []
    for tool_name, group in groupby(successful_calls, lambda step: str(step.tool)):
        tool = tools[tool_name]
        calls = list(group)
        arguments = calls[0].arguments or {}
        parameters = [f"`{name}`" for name in tool.parameters.get("properties", {}) if name in arguments]
        instruction = f"Call `{tool.name}`"
        if parameters:
            instruction += f" with {', '.join(parameters)}"
        if len(calls) > 1:
            instruction += ", as often as needed"
        instructions.append(f"{instruction}.")
    return instructions
