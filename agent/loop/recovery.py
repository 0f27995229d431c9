"""What is done about a failure, and when to stop trying."""

from collections import Counter
from typing import Literal

import msgspec

from adapters.request import Json
from agent.trace import Failure, Outcome, Recovery

MOST_FAILURES_IN_A_ROW = 4
MOST_TRIES_OF_A_CALL = 2

Action = Literal["retry", "insert_step", "replan", "ask"]
_PLANS: dict[Failure, tuple[Action, str]] = {
    Failure.MISSING_INPUT: ("insert_step", "The call names something that is not there."),
    Failure.PARSE_ERROR: ("retry", "The call, or what it was given, is not well formed."),
    Failure.JSON_ERROR: ("retry", "Text that should be JSON is not."),
    Failure.TIMEOUT: ("replan", "The work takes longer than it is given."),
    Failure.POLICY_BLOCK: ("replan", "Policy or the user does not allow it."),
    Failure.COMMAND_MISSING: ("replan", "The tool, program or module is not installed."),
    Failure.TOOL_ERROR: ("replan", "The tool ran, and failed."),
}
_AVOIDABLE = (Failure.MISSING_INPUT, Failure.PARSE_ERROR, Failure.JSON_ERROR)
_FIXES: dict[Action, tuple[str, str]] = {
    "retry": ("The model was told what to correct.", "The model tries again."),
    "insert_step": ("The workspace's files were listed.", "The model was given the list."),
    "replan": ("The model was given the verdict.", "The model chooses another way."),
    "ask": ("The run stopped trying.", "The user is asked."),
}


class FailureTracker:
    """The repeat guard and the recovery budget."""

    def __init__(self) -> None:
        self.question: str | None = None
        """Set when the run can go on only with the user's help."""
        self._in_a_row = 0
        self._by_call: Counter[bytes] = Counter()
        self._last: dict[bytes, Outcome] = {}

    def repeated(self, tool: str, arguments: Json | None) -> Outcome | None:
        """The call's last outcome, if it has failed too often to be run again."""
        key = _key(tool, arguments)
        return self._last[key] if self._by_call[key] >= MOST_TRIES_OF_A_CALL else None

    def succeeded(self, outcome: Outcome, *, changed_things: bool) -> Recovery | None:
        self._in_a_row = 0
        if changed_things:  # Tests that failed before an edit may pass after it.
            self._by_call.clear()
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

    def failed(self, tool: str, arguments: Json | None, outcome: Outcome, *, can_list: bool = False) -> Recovery:
        assert outcome.failure
        key, (action, root_cause) = _key(tool, arguments), _PLANS[outcome.failure]
        self._in_a_row += 1
        self._by_call[key] += 1
        self._last[key] = outcome
        what, why = (
            f"{tool} {msgspec.json.encode(arguments).decode()[:300]}" if arguments else tool,
            outcome.verdict.message,
        )
        if outcome.was_cut_off:
            self.question = f"Hobgate stopped while running {what}, so it may be half done. Should I run it again?"
        elif self._by_call[key] > MOST_TRIES_OF_A_CALL:
            self.question = f"I keep failing at {what}. {why} What should I do instead?"
        elif self._in_a_row >= MOST_FAILURES_IN_A_ROW:
            self.question = (
                f"{self._in_a_row} tries in a row have failed, the last at {what}. {why} How should I go on?"
            )
        if self.question or (action == "insert_step" and not can_list):
            action = "ask" if self.question else "replan"
        fix, result = _FIXES[action]
        return Recovery(
            action=action,
            reason=why,
            root_cause=root_cause,
            decision_quality="repeated"
            if self._by_call[key] > 1
            else "avoidable"
            if outcome.failure in _AVOIDABLE
            else "sound",
            fix_applied=f"It was run {outcome.tries} times. {fix}" if outcome.tries > 1 else fix,
            outcome=result,
        )


def _key(tool: str, arguments: Json | None) -> bytes:
    return msgspec.json.encode((tool, arguments), order="sorted")
