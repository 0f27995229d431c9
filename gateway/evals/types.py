"""What every measurement is made of."""

import hashlib
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NamedTuple, Protocol, TypeAlias

from msgspec import Meta, Struct

from adapters import jsontext
from adapters.request import Json, ToolMode


class Check(Struct, frozen=True, omit_defaults=True):
    type: str
    value: Any = None
    weight: Annotated[float, Meta(gt=0, le=1e6)] = 1


class Sample(Struct, frozen=True, kw_only=True, omit_defaults=True):
    index: int
    """Its place in the data set, from 0."""
    id: str
    question: str
    answers: list[str] = []
    """Any of them is right."""
    checks: list[Check] = []
    category: str | None = None
    system: str | None = None
    history: list[Json] = []
    """Earlier messages. Like `tools`, in OpenAI's form."""
    tools: list[Json] = []
    schema: Json | None = None
    max_tokens: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    files: dict[str, bytes] = {}
    response: str | None = None
    """An answer that was made elsewhere."""
    model: str | None = None
    tool_mode: ToolMode | None = None

    @property
    def digest(self) -> str:
        return hashlib.sha256(jsontext.encode(self)).hexdigest()[:16]


class Call(Struct, frozen=True):
    name: str
    arguments: Any


class Output(Struct, kw_only=True, omit_defaults=True):
    """What a solver made."""

    response: str
    calls: list[Call] = []
    rejected: list[list[str]] = []
    """The tools that were called in each reply that the repair turned down."""
    answered_by: str | None = None
    cut_off: bool = False
    elapsed_s: float = 0
    first_token_s: float | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    cost: float | None = 0
    """None if the price is not known."""
    phases: list[Json] = []
    run_id: str | None = None


class Score(NamedTuple):
    """What a scorer gave."""

    score: float
    """From 0 to 1."""
    passed: bool
    detail: Any = None
    cost: float | None = 0

    @classmethod
    def of(cls, passed: bool, detail: Any = None) -> "Score":
        return cls(float(passed), passed, detail)


class Result(Output, kw_only=True, omit_defaults=True):
    index: int
    id: str
    digest: str
    model: str
    question: str
    expected: str | None
    correct: bool
    quality: float | None
    """From 0 to 100. None if it could not be scored, which is no fault of the model's."""
    error: Json | None
    checks: list[Json] = []
    category: str | None = None
    tool_mode: ToolMode | None = None
    score: float | None = None
    """In a bakeoff: the quality, less the price of the time."""


Solver: TypeAlias = Callable[[Sample], Awaitable[Output]]
"""Raises `GatewayError` if the model fails."""


class Summary(Protocol):
    def add(self, result: Result) -> None:
        """In any order."""

    def state(self) -> Json: ...
