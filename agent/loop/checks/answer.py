"""This module checks an answer against what the run's tools returned, and against the files that were asked for.

The check shows that an answer was not made up. It cannot show that the model asked its tools the right thing.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from agent.loop.checks.figures import Figure, Numbers, find_figures, replace_figures
from agent.loop.checks.table_calls import find_unanswered_parts
from agent.loop.task import outputs
from agent.loop.task.inputs import Inputs
from agent.loop.task.wording import Wording
from agent.text import FILE_NAME_PATTERN
from agent.tools import Context
from agent.tools.tables import TABLE_SUFFIXES
from agent.trace import Step
from bridges.text.words import extract_terms

MAX_QUOTED_FIGURES = 5
MAX_SOUGHT_FILES = 200
MAX_EVIDENCE_CHARACTERS = 5_000_000
_MISSING_VALUES = {"nan", "none", "null"}
_MAY_OMIT_A_SIGN = re.compile(
    r"(?i)\b(absolute|magnitude|lower|less|fewer|smaller|owe[sd]?|by)\b[^.]{0,20}\d"
    r"|\d (lower|less|fewer|smaller)\b|\u2013\d"
)
"""An answer such as "it is 3.25 lower" is right without a minus."""


class Check(Struct, frozen=True):
    """This class holds what a check found, as whole sentences. Each `check` step stores one."""

    faults: list[str] = []
    """These are things that the model could put right."""
    gaps: list[str] = []
    """These are reasons why nothing confirms an answer, although it may be right."""
    may_have_misread: bool = False
    """This is true if the calls may not be what a question about a table asked for."""
    retries_with_code: bool = False
    """This is true if the model is to try again with code. It is stored so that a replay decides the same."""
    corrections: dict[str, str] = {}
    """This gives the right text for each figure that the model miscopied."""


@dataclass(frozen=True)
class Evidence:
    """This class holds all that an answer may rest on."""

    task: str
    inputs: Inputs
    steps: list[Step]
    said: list[str]
    """What the user has said in the session."""
    earlier_results: list[str]
    """What tools returned in the session's earlier runs."""

    @property
    def calls(self) -> list[Step]:
        """Return the steps of the calls that succeeded."""
        return [step for step in self.steps if step.tool and not step.failure]

    @property
    def arguments(self) -> list[str]:
        """Return each value that the successful calls were given."""
        return [text for step in self.calls for text in _list_texts(step.arguments)]


def check_answer(statements: list[str], evidence: Evidence, context: Context) -> Check:
    """Return what is wrong with an answer, and what could not be confirmed. This function blocks.

    `statements` holds the answer's text, or each of its values if it fills in a format.
    """
    corrections = _find_corrections(statements, evidence) if context.is_small and evidence.inputs.table else {}
    check = _check_statements([replace_figures(text, corrections) for text in statements], evidence, context)
    notes = [f"The model wrote {wrong}, which is corrected to {right}." for wrong, right in corrections.items()]
    return replace(check, gaps=notes + check.gaps, corrections=corrections)


def _find_corrections(statements: list[str], evidence: Evidence) -> dict[str, str]:
    """Return the right text for each figure that was miscopied from a result. A second try repeats such a slip."""
    answer = "; ".join(statements)
    if _MAY_OMIT_A_SIGN.search(answer):
        return {}
    returned = Numbers(_read_results([step.observation for step in evidence.calls]))
    given = Numbers([*evidence.said, *evidence.arguments, *_read_results(evidence.earlier_results)])
    unconfirmed = [figure for figure in find_figures(answer) if not returned.has(figure) and not given.has(figure)]
    corrections = {figure.text: returned.correct(figure) for figure in unconfirmed[:MAX_QUOTED_FIGURES]}
    return {wrong: right for wrong, right in corrections.items() if right}


def _check_statements(statements: list[str], evidence: Evidence, context: Context) -> Check:
    answer = "; ".join(statements)
    inputs = evidence.inputs
    arguments = evidence.arguments
    faults = _find_missing_files(inputs, arguments, context)
    has_made_files = inputs.asks_for_output and not faults
    has_tried_tools = any(step.tool for step in evidence.steps)
    if not (faults or has_tried_tools or evidence.earlier_results or inputs.files):
        return Check(gaps=["No tool was used, so the answer is the model's own word."])

    # A failed command's output, such as that of failing tests, is a result too.
    results = _read_results([step.observation for step in evidence.steps if step.tool])
    returned = Numbers(results)
    given = Numbers([*evidence.said, *arguments])
    remembered = Numbers(_read_results(evidence.earlier_results))
    figures = find_figures(answer)
    unconfirmed = [figure for figure in figures if not returned.has(figure) and not given.has(figure)]
    invented = [figure for figure in unconfirmed if not remembered.has(figure)]
    # A number that the model wrote into its own code, and then had printed, confirms nothing.
    written = Numbers(str((step.arguments or {}).get("code", "")) for step in evidence.calls)
    has_returned_figure = any(returned.has(figure) and not written.has(figure) for figure in figures)
    is_about_table = any(name.lower().endswith(TABLE_SUFFIXES) for name in inputs.files)

    gaps = []
    if invented:
        finding = f"No tool returned {_quote(invented)}."
        # Beside real work, a large model adds figures that it knows or works out, such as a version or a difference.
        has_other_grounds = has_returned_figure or has_made_files
        is_aside = (has_other_grounds and not is_about_table) or all(_is_incidental(one, answer) for one in invented)
        if is_aside and not context.is_small:
            gaps.append(finding)
        else:
            faults.append(finding)
    elif unconfirmed:
        # A small model often answers a new question with the figure of the last one.
        gaps.append(f"Only an earlier run's tools returned {_quote(unconfirmed)}.")
    must_have_read = not has_tried_tools or (is_about_table and figures)
    if inputs.files and must_have_read and not _has_read_inputs(evidence):
        faults.append(f"No tool has read {' or '.join(inputs.files)}.")
    if faults:
        return Check(faults)

    if not evidence.calls:
        return Check(gaps=gaps or ["No call of a tool succeeded in this run."])
    # An apology that repeats a word of an error confirms nothing.
    successes = _read_results([step.observation for step in evidence.calls])
    if not (has_made_files or has_returned_figure or _quotes_results(answer, successes)):
        gaps.append("The answer states nothing that a tool returned.")
    elif len(statements) > 1:
        gaps += _check_values(statements, successes)
    if not inputs.table:
        return Check(gaps=gaps)
    parts = find_unanswered_parts(Wording(evidence.task, inputs), inputs.table, evidence.calls, answer)
    return Check(gaps=gaps + parts, may_have_misread=bool(parts))


def _check_values(values: list[str], results: list[str]) -> list[str]:
    """Return a sentence for each of a format's values that is the model's own judgement, or that fills two fields."""
    gaps = []
    for value, count in Counter(values).items():
        if not find_figures(value) and not _quotes_results(value, results):
            gaps.append(f"'{value}' is the model's own judgement.")
        elif count > 1:
            gaps.append(f"The answer gives {value} for {count} different things.")
    return gaps


def _is_incidental(figure: Figure, answer: str) -> bool:
    """Return whether the figure is part of a name, as in "with Python 3.12", or a small count, as in "3 parts"."""
    text = re.escape(figure.text)
    is_in_name = re.search(rf"[\w,] [A-Z]\w{{1,30}}[ -]{text}", answer)
    is_small_count = len(figure.text) == 1 and re.search(rf"\b{text} [a-z]", answer)
    return bool(is_in_name or is_small_count)


def _quote(figures: list[Figure]) -> str:
    return ", ".join(figure.text for figure in figures[:MAX_QUOTED_FIGURES])


def _find_missing_files(inputs: Inputs, arguments: list[str], context: Context) -> list[str]:
    """Return a sentence for each file that was asked for and does not exist.

    A task need not say in which folder a file belongs, so the paths in the calls' `arguments` are looked at too.
    """
    if not inputs.asks_for_output:
        return []
    paths = dict.fromkeys(match[0] for text in arguments for match in FILE_NAME_PATTERN.finditer(text))
    sought = [path for path in paths if outputs.is_picture(path) or path.endswith(tuple(inputs.asked_files))]
    sought = [path for path in sought if path not in inputs.files]
    made = outputs.list_made_files(inputs.asked_files + sought[:MAX_SOUGHT_FILES], context)
    faults = [f"The file {name} was not made." for name in inputs.asked_files if PurePosixPath(name).name not in made]
    has_named_picture = any(map(outputs.is_picture, inputs.asked_files))
    if inputs.asks_for_picture and not has_named_picture and not any(map(outputs.is_picture, made)):
        faults.append("No plot was made.")
    return faults


def _has_read_inputs(evidence: Evidence) -> bool:
    """Return whether a successful call, or a result of an earlier run, names one of the task's files."""
    if evidence.earlier_results:
        return True
    names = [PurePosixPath(name).name for name in evidence.inputs.files]
    for step in evidence.calls:
        texts = [*_list_texts(step.arguments), step.observation]
        if any(name in text for name in names for text in texts):
            return True
    return False


def _quotes_results(answer: str, results: list[str]) -> bool:
    """Return whether the answer has a word that is a value in a result."""
    words = {term for term in extract_terms(answer) if not term.isdigit()} - _MISSING_VALUES
    return any(words & extract_terms(text) for text in results)


def _parse(observation: str) -> Any:
    try:
        return json.loads(observation)
    except (ValueError, RecursionError):
        return observation


def _list_texts(value: Any) -> Iterator[str]:
    """Yield each value inside a JSON value as text, with the length of each list, which a model may have counted."""
    if isinstance(value, dict):
        for name, item in value.items():
            if any(map(str.isdigit, name)):
                yield name
            if name != "exit_code":
                yield from _list_texts(item)
    elif isinstance(value, list):
        yield str(len(value))
        for item in value:
            yield from _list_texts(item)
    elif value is not None:
        yield str(value)


def _read_results(observations: list[str]) -> list[str]:
    """Return the values of the results as one text, which keeps only its end if it is very long."""
    texts = [text for observation in observations for text in _list_texts(_parse(observation))]
    return ["\n".join(texts)[-MAX_EVIDENCE_CHARACTERS:]]
