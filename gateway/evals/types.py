"""This module defines the data that every kind of measurement shares: samples, outputs, scores and results."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias

from msgspec import Meta, Struct

from adapters import jsontext
from adapters.request import Json, ToolMode


class Check(Struct, frozen=True, omit_defaults=True):
    """A check is one test of a reply. Its `type` names the scorer, and says what its `value` means."""

    type: str
    value: Any = None
    weight: Annotated[float, Meta(gt=0, le=1e6)] = 1


class Sample(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """A sample is one question, with the checks that score its answer."""

    index: int
    """The index is the sample's place in the data set, from 0."""
    id: str
    question: str
    answers: list[str] = []
    """Each of these answers is right."""
    checks: list[Check] = []
    category: str | None = None
    system: str | None = None
    history: list[Json] = []
    """The history is the messages before the question. It and `tools` are in OpenAI's form."""
    tools: list[Json] = []
    schema: Json | None = None
    max_tokens: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    files: dict[str, bytes] = {}
    response: str | None = None
    """The response is an answer that was made elsewhere, for the solver `given`."""
    model: str | None = None
    tool_mode: ToolMode | None = None

    @property
    def digest(self) -> str:
        """Return a hash of the whole sample, which shows whether an earlier result is for this very sample."""
        return hashlib.sha256(jsontext.encode(self)).hexdigest()[:16]

    def has_check(self, check_type: str) -> bool:
        return any(check.type == check_type for check in self.checks)


class Call(Struct, frozen=True):
    """This is a tool call that a model made. Its arguments are parsed, unless they are not valid JSON."""

    name: str
    arguments: Any


class Output(Struct, kw_only=True, omit_defaults=True):
    """An output is a solver's answer to one sample, with its time and cost."""

    response: str
    calls: list[Call] = []
    rejected: list[list[str]] = []
    """Each item names the tools that were called in one reply that the tool repair rejected."""
    answered_by: str | None = None
    cut_off: bool = False
    elapsed_s: float = 0
    first_token_s: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0
    """The cost is in dollars, or None if the price is not known."""
    phases: list[Json] = []
    run_id: str | None = None


class Score(NamedTuple):
    """A score is the outcome of one check."""

    score: float
    """The score is from 0 to 1."""
    passed: bool
    detail: Any = None
    cost: float | None = 0

    @classmethod
    def pass_or_fail(cls, passed: bool, detail: Any = None) -> "Score":
        """Return the score of a check that gives no partial credit."""
        return cls(1.0 if passed else 0.0, passed, detail)


class Result(Output, kw_only=True, omit_defaults=True):
    """A result is an output together with its sample's identity and its scores."""

    index: int
    id: str
    digest: str
    model: str
    question: str
    expected: str | None
    correct: bool
    quality: float | None
    """The quality is from 0 to 100. It is None if the scoring failed, which is no fault of the model's."""
    error: Json | None
    checks: list[Json] = []
    category: str | None = None
    tool_mode: ToolMode | None = None
    score: float | None = None
    """Only a bakeoff sets the score, which is the quality less a penalty for the time taken."""

    @property
    def is_model_failure(self) -> bool:
        """Return whether the model gave no answer, as opposed to an answer that could not be scored."""
        return self.error is not None and self.error.get("stage") == "model"


Solver: TypeAlias = Callable[[Sample], Awaitable[Output]]
"""A solver answers a sample, and raises `GatewayError` if the model fails."""


class Summary(Protocol):
    """A summary turns a job's results into the figures of its report."""

    def add(self, result: Result) -> None:
        """Count one result. Results may come in any order."""

    def state(self) -> Json:
        """Return the figures, as fields of the job's state."""
