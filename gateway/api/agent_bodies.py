"""This module defines the JSON bodies of the routes under `/agent`. Null counts as absence in all of them."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, Struct, UnsetType

DEFAULT_MAX_STEPS = 30
MAX_COUNT = 2**63 - 1
MAX_SECONDS = 10**9

Count = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_COUNT)] | Annotated[float, Meta(ge=1, le=MAX_COUNT, multiple_of=1)],
    Meta(extra_json_schema={"type": "integer"}),
]
"""This is a positive whole number. JSON does not tell 3 from 3.0, so both are accepted."""

# The API's description has always given one plain type for these two fields, and generated clients rely on it.
_TextOrParts = Annotated[
    str | list[Any], Meta(examples=["Walk through this workspace."], extra_json_schema={"type": "string"})
]
_Seconds = Annotated[
    Annotated[int, Meta(ge=1, le=MAX_SECONDS)] | Annotated[float, Meta(ge=0.001, le=MAX_SECONDS)],
    Meta(extra_json_schema={"type": "integer"}),
]


class RunBody(Struct, kw_only=True):
    """This is a task for the agent. Its limits can narrow what the configuration allows, and never widen it."""

    task: _TextOrParts
    images: list[str] = []
    model: str = ""
    session_id: str | UnsetType = UNSET
    tools: list[str] | UnsetType = UNSET
    trusted_domains: list[str] | UnsetType = UNSET
    max_steps: Count = DEFAULT_MAX_STEPS
    max_seconds: _Seconds | UnsetType = UNSET
    max_tokens: Count | UnsetType = UNSET
    stream: bool = False
    background: bool = False
    unattended: bool = False
    skills: bool = True


class AnswerBody(Struct, kw_only=True):
    """These are the fields that any answer to a waiting run can have."""

    wait: Count | UnsetType = UNSET
    stream: bool = False
    background: bool | UnsetType = UNSET


class ApprovalBody(AnswerBody, kw_only=True):
    """This allows or denies the tool call that a run is waiting with."""

    approve: bool


class ReplyBody(AnswerBody, kw_only=True):
    """This answers a run's question."""

    text: Annotated[str, Meta(examples=["Use b.txt."])]


class VerdictBody(Struct, kw_only=True):
    """This says whether a run's answer is correct."""

    correct: bool


class ToolCallBody(Struct, kw_only=True):
    """This is a direct call of one tool. With an `approval_id`, `approve` covers only what that reply showed."""

    arguments: dict[str, Any] = {}
    approve: bool = False
    approval_id: str | None = None
    model: str = ""


class InstallSkillsBody(Struct, kw_only=True):
    """This names a Git repository whose skills are to be installed."""

    repo_url: Annotated[str, Meta(examples=["/srv/skills"])]
    alias: str = ""
    ref: str = ""
