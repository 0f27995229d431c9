"""This module defines the bodies of clients' requests. The server imports it at start, so it must stay light."""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct

from adapters.request import Json, ToolMode
from gateway.evals.types import Result, Sample

ModelName = Annotated[str, Meta(min_length=1, max_length=2048)]
Models = Annotated[list[ModelName], Meta(max_length=50)]
Name = Annotated[str, Meta(pattern=r"^[\w.-]{1,100}\Z")]
Text = Annotated[str, Meta(min_length=1, max_length=1_000_000)]
Index = Annotated[int, Meta(ge=0, le=2**31)]
Dollars = Annotated[float, Meta(ge=0, le=1e9)]
ScoreMode: TypeAlias = Literal["exact", "contains", "relaxed", "gaia", "judge"]
Preset: TypeAlias = Literal["auto", "none", "gsm8k", "humaneval", "ifeval", "bfcl", "gaia"]
SolverName: TypeAlias = Literal["generate", "refine", "agent", "given"]
Strategy: TypeAlias = Literal["use_all", "only_selected", "selected_with_dummies"]


class StrictBody(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """A body of this kind refuses unknown fields, so that a misspelt one is not ignored."""


class JobRequest(StrictBody, frozen=True, kw_only=True):
    """This class holds the options of every kind of measurement."""

    concurrency: Annotated[int, Meta(ge=1, le=64)] = 1
    max_cost: Dollars | None = None
    dry_run: bool = False
    """A dry run returns the estimate, and starts nothing."""
    restart: bool = True
    """If this is set, an unfinished job continues by itself when the server starts again."""


class BakeoffRequest(JobRequest, frozen=True, kw_only=True):
    """A bakeoff ranks several models on one suite. With no `models`, it takes every local chat model."""

    models: Models = []
    suite: str | list[Any] | Json = "default"
    """The suite is `default` for the built-in one, `saved`, a file in the workspace, or the tasks themselves."""
    recommend: bool = True
    """If this is set, the aliases `auto:small` and `auto:heavy` follow the ranking."""


class Source(StrictBody, frozen=True, kw_only=True):
    """A source says where an evaluation's samples come from, and how they are read."""

    dataset: str = ""
    preset: Preset = "auto"
    score_mode: ScoreMode | None = None
    start_index: Index = 0
    end_index: Index | None = None
    hf_split: str | None = None
    hf_config: str | None = None


class EvaluationRequest(Source, frozen=True, kw_only=True):
    """An evaluation scores one model, or the agent, on one of `dataset`, `samples` and `upload`."""

    samples: list[Any] | None = None
    upload: str | None = None
    name: Name | None = None
    model: ModelName = "default"
    solver: SolverName = "generate"
    agent: bool = False
    """Setting this is short for `solver: "agent"`."""
    learn: bool = False
    """If this is set, the agent learns skills from its scores, once every sample has been scored."""
    prompt: str | None = None
    rubric: str | None = None
    judge_model: ModelName = "reviewer"
    temperature: Annotated[float, Meta(ge=0, le=2)] = 0
    max_tokens: Annotated[int, Meta(ge=1, le=10**6)] | None = None
    max_steps: Annotated[int, Meta(ge=1)] = 30
    # A struct can inherit fields from only one base, so those of `JobRequest` are repeated here.
    concurrency: Annotated[int, Meta(ge=1, le=64)] = 4
    max_cost: Dollars | None = None
    dry_run: bool = False
    restart: bool = True


class SelftestRequest(JobRequest, frozen=True, kw_only=True):
    """A tool self-test runs the `cases` that it is given. Without any, it has a model write some."""

    model: ModelName = "default"
    models: Models = []
    tools: Annotated[list[Json], Meta(max_length=500)] = []
    """The tools are in OpenAI's form. The default is the agent's own."""
    cases: Annotated[list[Any], Meta(min_length=1, max_length=2000)] | None = None
    modes: Annotated[tuple[ToolMode, ...], Meta(min_length=1)] = ("native", "prompted")
    strategy: Strategy = "use_all"
    """The model that writes a case sees every tool with `use_all`, and one at a time with `only_selected`.

    With `selected_with_dummies` it sees every tool, and writes cases for the `selected` ones.
    """
    selected: list[str] = []
    count: Annotated[int, Meta(ge=1, le=2000)] = 20


class Uploaded(StrictBody, frozen=True):
    """This is one uploaded sample, with its result if an earlier run has finished it."""

    sample: Sample
    result: Result | None = None


class UploadRequest(StrictBody, frozen=True):
    samples: list[Uploaded]
    upload: str | None = None
    """This is the id of an earlier upload to add to."""


class ResumeRequest(StrictBody, frozen=True):
    max_cost: Dollars | None = None


class Criterion(StrictBody, frozen=True):
    name: Annotated[str, Meta(min_length=1, max_length=60)]
    weight: Annotated[float, Meta(gt=0, le=1e6)] = 1
    description: Annotated[str, Meta(max_length=2000)] = ""


class Rubric(StrictBody, frozen=True):
    """A rubric lists the weighted criteria by which the judge scores an answer."""

    name: Name
    criteria: Annotated[list[Criterion], Meta(min_length=1, max_length=20)]

    def __post_init__(self) -> None:
        distinct_names = {criterion.name.casefold() for criterion in self.criteria}
        if len(distinct_names) < len(self.criteria):
            raise ValueError("Two criteria have the same name")


class Prompt(StrictBody, frozen=True):
    name: Name
    text: Annotated[str, Meta(min_length=1, max_length=100_000)]
    """A text with `{question}` in it is a template for the question. Any other is the system message."""


class SavedTest(StrictBody, frozen=True):
    """A saved test is one task of the bakeoff suite `saved`."""

    name: Name
    messages: Annotated[list[Json], Meta(min_length=1, max_length=1000)]
    checks: Annotated[list[Json], Meta(min_length=1, max_length=100)]


class JudgeRequest(StrictBody, frozen=True):
    question: Text
    answer: Annotated[str, Meta(max_length=1_000_000)]
    gold: Text | None = None
    rubric: str | Rubric | None = None
    model: ModelName = "reviewer"
