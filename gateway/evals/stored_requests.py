"""This module defines the request that is stored with each kind of job, and read back to run or resume it.

Jobs outlive a version of Hobgate, so no field may be renamed, and a new one needs a default.
"""

from msgspec import Struct

from adapters.request import Json
from gateway.evals.requests import Rubric, SolverName, Strategy


class StoredRequest(Struct, frozen=True, kw_only=True):
    """These fields are in the request of every kind of measurement."""

    concurrency: int
    max_cost: float | None
    restart: bool
    caller: str


class StoredBakeoff(StoredRequest, frozen=True, kw_only=True):
    """A bakeoff's request names no model, since each of its samples does."""

    recommend: bool


class AgentOptions(Struct, frozen=True, kw_only=True):
    """These are the fields of `RunRequest` that are the same for every sample that is given to the agent."""

    model: str
    max_steps: int
    max_seconds: float
    max_tokens: int
    session_id: str | None = None
    tools: list[str] | None = None
    trusted_domains: list[str] | None = None
    unattended: bool = True
    background: bool = True
    skills: bool = True
    learn: bool = False


class StoredEvaluation(StoredRequest, frozen=True, kw_only=True, omit_defaults=True):
    """An evaluation's request holds copies of its rubric and prompt, so that later edits do not change the job."""

    model: str
    solver: SolverName
    run: AgentOptions
    rubric: Rubric
    prompt: str | None
    judge_model: str
    temperature: int | float
    """An integer stays one, so that a provider is sent the number as it was stored."""
    max_tokens: int | None
    learn: bool = False
    """This says whether the agent learns from the scores at the end. Its runs never learn by themselves."""


class StoredSelftest(StoredRequest, frozen=True, kw_only=True):
    """A self-test's request holds the one copy of the tools, which its samples share."""

    is_run: bool
    """This is true for a job that runs cases, and false for one in which `model` writes them."""
    tools: list[Json]
    model: str
    strategy: Strategy
