"""This module chooses what a run does about a failure, and when it stops trying."""

from collections import Counter
from typing import Literal

import msgspec

from adapters.request import Json
from agent.trace import Failure, Outcome, Recovery

MAX_CONSECUTIVE_FAILURES = 4
MAX_TRIES_PER_CALL = 2
MAX_QUOTED_ARGUMENT_CHARACTERS = 300

Action = Literal["retry", "insert_step", "replan", "ask"]
_ACTION_AND_ROOT_CAUSE: dict[Failure, tuple[Action, str]] = {
    Failure.MISSING_INPUT: ("insert_step", "The call names something that is not there."),
    Failure.PARSE_ERROR: ("retry", "The call, or what it was given, is not well formed."),
    Failure.JSON_ERROR: ("retry", "Text that should be JSON is not."),
    Failure.TIMEOUT: ("replan", "The work takes longer than it is given."),
    Failure.POLICY_BLOCK: ("replan", "Policy or the user does not allow it."),
    Failure.COMMAND_MISSING: ("replan", "The tool, program or module is not installed."),
    Failure.TOOL_ERROR: ("replan", "The tool ran, and failed."),
}
_AVOIDABLE_FAILURES = (Failure.MISSING_INPUT, Failure.PARSE_ERROR, Failure.JSON_ERROR)
_FIX_AND_RESULT: dict[Action, tuple[str, str]] = {
    "retry": ("The model was told what to correct.", "The model tries again."),
    "insert_step": ("The workspace's files were listed.", "The model was given the list."),
    "replan": ("The model was given the verdict.", "The model chooses another way."),
    "ask": ("The run stopped trying.", "The user is asked."),
}


class FailureTracker:
    """This class counts a run's failures, so that the run neither repeats a failing call nor fails without end."""

    def __init__(self) -> None:
        self.question: str | None = None
        """The question for the user, which is set when the run can go on only with their help."""
        self._consecutive_failures = 0
        self._failure_counts: Counter[bytes] = Counter()
        self._last_outcomes: dict[bytes, Outcome] = {}

    def find_repeated_failure(self, tool: str, arguments: Json | None) -> Outcome | None:
        """Return the call's last outcome, if the call has failed too often to be run again."""
        key = _make_call_key(tool, arguments)
        if self._failure_counts[key] >= MAX_TRIES_PER_CALL:
            return self._last_outcomes[key]
        return None

    def record_success(self, outcome: Outcome, *, changed_files: bool) -> Recovery | None:
        """Count a success. Return a recovery if the call succeeded only after a retry."""
        self._consecutive_failures = 0
        if changed_files:
            # Tests that failed before an edit may pass after it.
            self._failure_counts.clear()
        if outcome.tries == 1:
            return None
        return Recovery(
            action="retry",
            reason="The first try failed.",
            root_cause="A failure that passed.",
            decision_quality="sound",
            fix_applied=f"It was run {outcome.tries} times.",
            outcome="It succeeded.",
        )

    def record_failure(
        self, tool: str, arguments: Json | None, outcome: Outcome, *, can_list_files: bool = False
    ) -> Recovery:
        """Count a failure, and return what the run is to do about it.

        `can_list_files` says that a listing of the workspace is possible, and would help the model.
        """
        assert outcome.failure
        key = _make_call_key(tool, arguments)
        self._consecutive_failures += 1
        self._failure_counts[key] += 1
        self._last_outcomes[key] = outcome
        failure_count = self._failure_counts[key]
        self._set_question_if_stuck(_describe_call(tool, arguments), outcome, failure_count)

        action, root_cause = _ACTION_AND_ROOT_CAUSE[outcome.failure]
        if self.question:
            action = "ask"
        elif action == "insert_step" and not can_list_files:
            action = "replan"
        fix, result = _FIX_AND_RESULT[action]
        if outcome.tries > 1:
            fix = f"It was run {outcome.tries} times. {fix}"
        return Recovery(
            action=action,
            reason=outcome.verdict.message,
            root_cause=root_cause,
            decision_quality=_rate_decision(outcome.failure, failure_count),
            fix_applied=fix,
            outcome=result,
        )

    def _set_question_if_stuck(self, call: str, outcome: Outcome, failure_count: int) -> None:
        """Set `question` if the call was interrupted, keeps failing, or ends too long a series of failures."""
        cause = outcome.verdict.message
        if outcome.was_cut_off:
            self.question = f"Hobgate stopped while running {call}, so it may be half done. Should I run it again?"
        elif failure_count > MAX_TRIES_PER_CALL:
            self.question = f"I keep failing at {call}. {cause} What should I do instead?"
        elif self._consecutive_failures >= MAX_CONSECUTIVE_FAILURES:
            count = self._consecutive_failures
            self.question = f"{count} tries in a row have failed, the last at {call}. {cause} How should I go on?"


def _rate_decision(failure: Failure, failure_count: int) -> Literal["sound", "avoidable", "repeated"]:
    """Return whether the model could have known better when it made the call."""
    if failure_count > 1:
        return "repeated"
    if failure in _AVOIDABLE_FAILURES:
        return "avoidable"
    return "sound"


def _describe_call(tool: str, arguments: Json | None) -> str:
    if not arguments:
        return tool
    return f"{tool} {msgspec.json.encode(arguments).decode()[:MAX_QUOTED_ARGUMENT_CHARACTERS]}"


def _make_call_key(tool: str, arguments: Json | None) -> bytes:
    """Return a key that is equal for equal calls, whatever the order of their arguments."""
    return msgspec.json.encode((tool, arguments), order="sorted")
