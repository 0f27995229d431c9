"""The classes here describe what a run records: its steps, the outcomes of its calls, and how it ended."""

from enum import StrEnum
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from adapters.request import Json

Mode: TypeAlias = Literal["REASON", "TOOL", "CODE", "CLARIFY", "FINAL"]


class Failure(StrEnum):
    """This enumeration lists the classes of failure. The class decides how a run tries to recover."""

    MISSING_INPUT = "missing_input"
    PARSE_ERROR = "parse_error"
    TIMEOUT = "timeout"
    POLICY_BLOCK = "policy_block"
    COMMAND_MISSING = "command_missing"
    JSON_ERROR = "json_error"
    TOOL_ERROR = "tool_error"


class ToolError(Exception):
    """A tool raises this for a failure that it expects.

    The model reads the message, the suggested `fix`, and any partial `result`.
    """

    def __init__(self, failure: Failure, message: str, fix: str = "", result: Any = None) -> None:
        super().__init__(message)
        self.failure = failure
        self.fix = fix
        self.result = result


class Verdict(Struct, frozen=True):
    """This class says whether a call succeeded and, if it did not, what went wrong."""

    ok: bool
    message: str = ""
    suggested_fix: str = ""


class Approval(Struct, frozen=True):
    """This class describes a call that waits for the user's approval."""

    tool: str
    arguments: Json
    preview: str
    """The exact command, code or diff that the user approves."""
    reason: str


class Outcome(Struct, frozen=True, kw_only=True):
    """This class holds what came of one call: a result, a failure, or the approval that it needs."""

    result: Any = None
    failure: Failure | None = None
    verdict: Verdict = Verdict(ok=True)
    approval: Approval | None = None
    """The approval that the call needs. If it is set, nothing has run."""
    was_cut_off: bool = False
    """True if the server stopped during the call, which may therefore be half done."""
    tries: int = 1
    is_missing_path: bool | None = None
    """True if the call failed because its `path` does not exist. It is None in a step that version 0.1.0 stored."""

    @classmethod
    def of(cls, error: ToolError, tries: int = 1) -> "Outcome":
        """Return the outcome of a call that failed with this error."""
        verdict = Verdict(False, str(error), error.fix)
        return cls(result=error.result, failure=error.failure, verdict=verdict, tries=tries)


class Recovery(Struct, frozen=True, kw_only=True):
    """This class records what the run did about a failure, and why."""

    action: Literal["retry", "insert_step", "replan", "ask"]
    reason: str
    root_cause: str
    decision_quality: Literal["sound", "avoidable", "repeated"]
    """This says whether the model could have known better when it made the call."""
    fix_applied: str
    outcome: str


class Step(Struct, frozen=True, kw_only=True):
    """This class is one entry of a run's trace: a thought, a call, a question or the answer."""

    mode: Mode
    tool: str | None = None
    arguments: Json | None = None
    observation: str = ""
    """The whole text of the step, although the model may have been given only a part of it."""
    verdict: Verdict | None = None
    failure: Failure | None = None
    recovery: Recovery | None = None


class Ending(Struct, frozen=True):
    """This class says how a run ended."""

    reason: Literal["answered", "max_steps", "max_seconds", "max_tokens", "needs_user", "model_error"]
    text: str
    """The answer, or the reason why there is none."""
    code: str | None = None
    """The gateway's error code, if the reason is `model_error`."""
    checked: bool = False
    """True if the answer passed the run's own checks."""
    doubts: list[str] = []
    """Whole sentences that say why the answer is not checked."""
