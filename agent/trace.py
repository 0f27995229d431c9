"""What a run records."""

from enum import StrEnum
from typing import Any, Literal, TypeAlias

from msgspec import Struct

from adapters.request import Json

Mode: TypeAlias = Literal["REASON", "TOOL", "CODE", "CLARIFY", "FINAL"]


class Failure(StrEnum):
    MISSING_INPUT = "missing_input"
    PARSE_ERROR = "parse_error"
    TIMEOUT = "timeout"
    POLICY_BLOCK = "policy_block"
    COMMAND_MISSING = "command_missing"
    JSON_ERROR = "json_error"
    TOOL_ERROR = "tool_error"


class ToolError(Exception):
    """A failure that a tool expects. The model reads the message, and the `fix` that is suggested."""

    def __init__(self, failure: Failure, message: str, fix: str = "", result: Any = None) -> None:
        super().__init__(message)
        self.failure, self.fix, self.result = failure, fix, result


class Verdict(Struct, frozen=True):
    ok: bool
    message: str = ""
    suggested_fix: str = ""


class Approval(Struct, frozen=True):
    """A call that waits for the user."""

    tool: str
    arguments: Json
    preview: str
    """The exact command, code or diff."""
    reason: str


class Outcome(Struct, frozen=True, kw_only=True):
    """What came of one call."""

    result: Any = None
    failure: Failure | None = None
    verdict: Verdict = Verdict(ok=True)
    approval: Approval | None = None
    """If set, nothing has run."""
    was_cut_off: bool = False
    tries: int = 1
    is_missing_path: bool | None = None
    """True if the call failed because its `path` does not exist. It is None in a step that version 0.1.0 stored."""

    @classmethod
    def of(cls, error: ToolError, tries: int = 1) -> "Outcome":
        verdict = Verdict(False, str(error), error.fix)
        return cls(result=error.result, failure=error.failure, verdict=verdict, tries=tries)


class Recovery(Struct, frozen=True, kw_only=True):
    action: Literal["retry", "insert_step", "replan", "ask"]
    reason: str
    root_cause: str
    decision_quality: Literal["sound", "avoidable", "repeated"]
    """Whether the model could have known better when it made the call."""
    fix_applied: str
    outcome: str


class Step(Struct, frozen=True, kw_only=True):
    mode: Mode
    tool: str | None = None
    arguments: Json | None = None
    observation: str = ""
    """Whole, although the model may have been given only a part."""
    verdict: Verdict | None = None
    failure: Failure | None = None
    recovery: Recovery | None = None


class Ending(Struct, frozen=True):
    reason: Literal["answered", "max_steps", "max_seconds", "max_tokens", "needs_user", "model_error"]
    text: str
    """The answer, or why there is none."""
    code: str | None = None
    """The gateway's code for a `model_error`."""
