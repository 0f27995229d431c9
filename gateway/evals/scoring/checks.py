"""This module lists every type of check, with the type of its value and the function that scores it."""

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
from gateway.evals.scoring.judge import DEFAULT_RUBRIC, MAX_SCORE, MIN_PASSING_SCORE, find_first_json, judge
from gateway.evals.types import Check, Output, Sample, Score

Texts = Annotated[list[Annotated[str, msgspec.Meta(pattern=r"\S")]], msgspec.Meta(min_length=1)]
Count = Annotated[int, msgspec.Meta(ge=0)]


@dataclass(frozen=True)
class Attempt:
    """This class holds a sample and the model's output for it, with the services that a scorer may need."""

    sample: Sample
    output: Output
    context: EvalContext
    judge_model: str = "reviewer"
    rubric: Rubric = DEFAULT_RUBRIC

    @property
    def reply(self) -> str:
        return self.output.response


class _CheckType(NamedTuple):
    value_type: Any
    scorer: Callable[[Any, Attempt], bool | Score | Awaitable[Score]]
    """The scorer takes the check's value. One that is not a coroutine function is run in a thread."""


def _matches_any_gold(mode: str, gold_answers: list[str], attempt: Attempt) -> bool:
    answer = answers.final_answer(attempt.reply)
    matches = answers.MODES[mode]
    return any(matches(answer, gold) for gold in gold_answers)


def _excludes_texts(texts: list[str], attempt: Attempt) -> bool:
    """Return whether the reply has none of the texts. A blank reply fails, so that silence earns nothing."""
    if not attempt.reply.strip():
        return False
    return not any(answers.matches_relaxed(attempt.reply, text) for text in texts)


async def _score_pattern(pattern: str, attempt: Attempt) -> Score:
    """Search the reply for a regular expression, in a worker process that is stopped if it takes too long."""
    try:
        is_found = await run_limited(patterns.is_found, pattern, attempt.reply.strip())
    except LimitExceeded as error:
        raise GatewayError(ErrorCode.TIMEOUT, f"The pattern {pattern[:60]!r} {error}.") from None
    return Score.pass_or_fail(is_found)


def _has_at_most_words(max_words: int, attempt: Attempt) -> bool:
    return 0 < len(attempt.reply.split()) <= max_words


def _has_at_least_words(min_words: int, attempt: Attempt) -> bool:
    return len(attempt.reply.split()) >= min_words


def _score_json_fields(expected: Json, attempt: Attempt) -> Score:
    """Score the share of the expected fields that have the right value in the reply's JSON object."""
    try:
        actual = find_first_json(attempt.reply)
    except ValueError:
        actual = None
    if not isinstance(actual, dict):
        return Score.pass_or_fail(False, "There is no JSON object.")
    wrong_names = [
        name
        for name, value in expected.items()
        if name not in actual or _normalize_json(actual[name]) != _normalize_json(value)
    ]
    if not wrong_names:
        return Score.pass_or_fail(True)
    return Score(1 - len(wrong_names) / len(expected), passed=False, detail=f"Wrong: {', '.join(wrong_names)}.")


def _normalize_json(value: Any) -> Any:
    """Turn every scalar into lower-case text, so that 5, 5.0 and "5" compare as equal."""
    if isinstance(value, dict):
        return {name: _normalize_json(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_normalize_json(item) for item in value]
    return str(value).strip().casefold().removesuffix(".0")


def _follows_instruction(instruction: Json, attempt: Attempt) -> bool:
    return instructions.follows(attempt.reply, instruction)


def _has_accepted_calls(accepted: calls.AcceptedCalls, attempt: Attempt) -> bool:
    return calls.calls_match([(call.name, call.arguments) for call in attempt.output.calls], accepted)


def _score_tool_choice(expected_names: list[str], attempt: Attempt) -> Score:
    """Score the overlap (the Jaccard index) between the tools that were called and those that were expected."""
    called = {call.name for call in attempt.output.calls}
    expected = set(expected_names)
    if not called and not expected:
        return Score(1, passed=True)
    return Score(len(called & expected) / len(called | expected), passed=called == expected)


async def _score_code(tests: code.Tests, attempt: Attempt) -> Score:
    return await code.run_tests(attempt.context, attempt.reply, tests)


async def _score_with_judge(gold: str | None, attempt: Attempt) -> Score:
    question = attempt.sample.question
    verdict = await judge(attempt.context, attempt.judge_model, attempt.rubric, question, attempt.reply, gold)
    score = verdict["score"]
    return Score(score / MAX_SCORE, passed=score >= MIN_PASSING_SCORE, detail=verdict, cost=verdict["cost"])


CHECK_TYPES = {
    **{mode: _CheckType(Texts, partial(_matches_any_gold, mode)) for mode in answers.MODES},
    "excludes": _CheckType(Texts, _excludes_texts),
    "regex": _CheckType(str, _score_pattern),
    "max_words": _CheckType(Count, _has_at_most_words),
    "min_words": _CheckType(Count, _has_at_least_words),
    "json": _CheckType(Json, _score_json_fields),
    "instruction": _CheckType(Json, _follows_instruction),
    "calls": _CheckType(calls.AcceptedCalls, _has_accepted_calls),
    "tools": _CheckType(list[str], _score_tool_choice),
    "python": _CheckType(code.Tests, _score_code),
    "judge": _CheckType(str | None, _score_with_judge),
}


async def score_attempt(attempt: Attempt) -> list[Score]:
    """Return a score for each of the sample's checks. Raise `GatewayError` if one cannot be scored."""
    return [await _score_check(check, attempt) for check in attempt.sample.checks]


async def _score_check(check: Check, attempt: Attempt) -> Score:
    value_type, scorer = CHECK_TYPES[check.type]
    value = msgspec.convert(check.value, value_type, strict=False)
    try:
        if inspect.iscoroutinefunction(scorer):
            outcome = await scorer(value, attempt)
        else:
            outcome = await asyncio.to_thread(scorer, value, attempt)
    except (TypeError, AttributeError, IndexError, RecursionError) as error:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"The check '{check.type}' failed: {error}.") from error
    return outcome if isinstance(outcome, Score) else Score.pass_or_fail(bool(outcome))


def validate_check(check: Check) -> Check:
    """Validate a check, and return it with its value in full form.

    Raise `ValueError` for a mistake. This function blocks.
    """
    if check.type not in CHECK_TYPES:
        suggestion = did_you_mean(check.type, CHECK_TYPES)
        raise ValueError(f"'{check.type[:50]}' is no type of check.{suggestion} Known: {', '.join(CHECK_TYPES)}")
    value = _expand_short_form(check)
    try:
        msgspec.convert(value, CHECK_TYPES[check.type].value_type, strict=False)
        if check.type == "regex":
            _validate_pattern(value)
        elif check.type == "calls" and any(len(call) != 1 for call in value):
            raise ValueError("each call has one name")
        elif check.type == "instruction":
            _validate_instruction(value)
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise ValueError(f"the value of the check '{check.type}' is wrong: {error}") from None
    return msgspec.structs.replace(check, value=value)


def _expand_short_form(check: Check) -> Any:
    """Return the check's value in full. A data set may give one string in place of a list or an object."""
    if CHECK_TYPES[check.type].value_type is Texts:
        return to_texts(check.value)
    if check.type == "tools" and isinstance(check.value, str):
        return [check.value]
    if check.type == "python" and isinstance(check.value, str):
        return {"tests": check.value}
    return check.value


def to_texts(value: Any) -> list[str]:
    """Return one answer, or a list of them, as a list of strings. A file may hold an answer as a number."""
    items = value if isinstance(value, list) else [value]
    texts = []
    for item in items:
        if isinstance(item, str):
            texts.append(item.strip())
        elif item is not None:
            texts.append(msgspec.json.encode(item).decode())
    return texts


def _validate_pattern(pattern: str) -> None:
    """Raise `ValueError` if the regular expression is malformed, or too costly to compile."""
    try:
        problem = run_limited_blocking(patterns.syntax_error, pattern)
    except LimitExceeded as error:
        problem = f"compiling the pattern {error}"
    if problem:
        raise ValueError(problem)


def _validate_instruction(instruction: Json) -> None:
    """Raise `ValueError` if the IFEval instruction cannot be checked here, or `TypeError` for wrong arguments."""
    rule = instructions.INSTRUCTIONS.get(instruction.get("id", ""))
    if not rule:
        raise ValueError(f"IFEval has no instruction '{instruction.get('id')}'")
    needs_language_detection = "language" in instruction or "english" in instruction["id"]
    if needs_language_detection:
        reason = why_missing("evals")
        if reason:
            raise ValueError(reason)
    inspect.signature(rule).bind("", **instructions.instruction_arguments(instruction))
