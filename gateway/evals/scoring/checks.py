"""Every type of check: what its value is, and its scorer."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec

from adapters.errors import ErrorCode, GatewayError
from adapters.limited import LimitExceeded, run_limited, run_limited_blocking
from adapters.request import Json
from agent.tools.offload import why_missing
from bridges.limited import patterns
from gateway.config.suggest import did_you_mean
from gateway.evals.context import EvalContext
from gateway.evals.requests import Rubric
from gateway.evals.scoring import answers, calls, code, instructions
from gateway.evals.scoring.judge import DEFAULT_RUBRIC, MIN_PASSING_SCORE, find_first_json, judge
from gateway.evals.types import Check, Output, Sample, Score

Texts = Annotated[list[Annotated[str, msgspec.Meta(pattern=r"\S")]], msgspec.Meta(min_length=1)]
Count = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class Attempt:
    """What a scorer is given beside the check's value."""

    sample: Sample
    output: Output
    bench: EvalContext
    judge_model: str = "reviewer"
    rubric: Rubric = DEFAULT_RUBRIC

    @property
    def text(self) -> str:
        return self.output.response


class _Type(NamedTuple):
    value: Any
    scorer: Callable[[Any, Attempt], bool | Score | Awaitable[Score]]


def _matches_one(mode: str, golds: list[str], attempt: Attempt) -> bool:
    answer = answers.final_answer(attempt.text)
    return any(answers.MODES[mode](answer, gold) for gold in golds)


async def _has_pattern(pattern: str, attempt: Attempt) -> Score:
    try:
        return Score.of(await run_limited(patterns.is_found, pattern, attempt.text.strip()))
    except LimitExceeded as error:
        raise GatewayError(ErrorCode.TIMEOUT, f"The pattern {pattern[:60]!r} {error}.") from None


def _check_pattern(pattern: str) -> None:
    try:
        problem = run_limited_blocking(patterns.syntax_error, pattern)
    except LimitExceeded as error:
        problem = f"compiling the pattern {error}"
    if problem:
        raise ValueError(problem)


def _has_fields(wanted: Json, attempt: Attempt) -> Score:
    """The share of them that is right."""
    try:
        found = find_first_json(attempt.text)
    except ValueError:
        found = None
    if not isinstance(found, dict):
        return Score.of(False, "There is no JSON object.")
    wrong = [name for name, value in wanted.items() if name not in found or _plain(found[name]) != _plain(value)]
    return Score(1 - len(wrong) / max(len(wanted), 1), not wrong, f"Wrong: {', '.join(wrong)}." if wrong else None)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(inner) for name, inner in value.items()}
    return list(map(_plain, value)) if isinstance(value, list) else str(value).strip().casefold().removesuffix(".0")


def _chose(wanted: list[str], attempt: Attempt) -> Score:
    share = overlap({call.name for call in attempt.output.calls}, set(wanted))
    return Score(share, share == 1)


def overlap(chosen: set[str], wanted: set[str]) -> float:
    return len(chosen & wanted) / len(chosen | wanted) if chosen | wanted else 1


async def _runs(tests: code.Tests, attempt: Attempt) -> Score:
    return await code.run_tests(attempt.bench, attempt.text, tests)


async def _judged(gold: str | None, attempt: Attempt) -> Score:
    verdict = await judge(
        attempt.bench, attempt.judge_model, attempt.rubric, attempt.sample.question, attempt.text, gold
    )
    return Score(verdict["score"] / 10, verdict["score"] >= MIN_PASSING_SCORE, verdict, verdict["cost"])


CHECK_TYPES = {
    **{mode: _Type(Texts, partial(_matches_one, mode)) for mode in answers.MODES},
    "excludes": _Type(
        Texts, lambda texts, it: bool(it.text.strip()) and not any(answers.relaxed(it.text, t) for t in texts)
    ),
    "regex": _Type(str, _has_pattern),
    "max_words": _Type(Count, lambda most, it: 0 < len(it.text.split()) <= most),
    "min_words": _Type(Count, lambda least, it: len(it.text.split()) >= least),
    "json": _Type(Json, _has_fields),
    "instruction": _Type(Json, lambda instruction, it: instructions.follows(it.text, instruction)),
    "calls": _Type(
        calls.Accepted, lambda due, it: calls.calls_match([(c.name, c.arguments) for c in it.output.calls], due)
    ),
    "tools": _Type(list[str], _chose),
    "python": _Type(code.Tests, _runs),
    "judge": _Type(str | None, _judged),
}


def checked(check: Check) -> Check:
    """With its value in full form. Raises `ValueError` for a mistake. This function blocks."""
    if check.type not in CHECK_TYPES:
        raise ValueError(
            f"'{check.type[:50]}' is no type of check.{did_you_mean(check.type, CHECK_TYPES)} "
            f"Known: {', '.join(CHECK_TYPES)}"
        )
    kind = CHECK_TYPES[check.type].value
    value: Any = check.value
    value = to_texts(value) if kind is Texts else [value] if check.type == "tools" and isinstance(value, str) else value
    value = {"tests": value} if kind is code.Tests and isinstance(value, str) else value
    try:
        msgspec.convert(value, kind, strict=False)
        if check.type == "regex":
            _check_pattern(value)
        elif check.type == "calls" and any(len(call) != 1 for call in value):
            raise ValueError("each call has one name")
        elif check.type == "instruction":
            _check_instruction(value)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise ValueError(f"the value of the check '{check.type}' is wrong: {error}") from None
    return msgspec.structs.replace(check, value=value)


def to_texts(value: Any) -> list[str]:
    """One answer or several, which a file may hold as numbers."""
    values = value if isinstance(value, list) else [value]
    return [
        one.strip() if isinstance(one, str) else msgspec.json.encode(one).decode() for one in values if one is not None
    ]


def _check_instruction(value: Json) -> None:
    if not (rule := instructions.INSTRUCTIONS.get(value.get("id", ""))):
        raise ValueError(f"IFEval has no instruction '{value.get('id')}'")
    if ("language" in value or "english" in value["id"]) and (reason := why_missing("evals")):
        raise ValueError(reason)
    inspect.signature(rule).bind("", **{name: one for name, one in value.items() if name != "id"})


async def score_attempt(attempt: Attempt) -> list[Score]:
    """One for each of the sample's checks. Raises `GatewayError` if one cannot be made."""
    marks = []
    for check in attempt.sample.checks:
        kind, scorer = CHECK_TYPES[check.type]
        value = msgspec.convert(check.value, kind, strict=False)
        try:
            is_slow = inspect.iscoroutinefunction(scorer)
            mark: Any = await (scorer(value, attempt) if is_slow else asyncio.to_thread(scorer, value, attempt))  # type: ignore[misc]
        except (TypeError, AttributeError, IndexError, RecursionError) as error:
            raise GatewayError(ErrorCode.INVALID_INPUT, f"The check '{check.type}' failed: {error}.") from error
        marks.append(mark if isinstance(mark, Score) else Score.of(bool(mark)))
    return marks
