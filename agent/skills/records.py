"""What the manifest and the catalog hold."""

from typing import Literal

from msgspec import Struct

DISTILLED = "local_distilled"


class Skill(Struct, kw_only=True):
    name: str
    description: str
    repo_url: str
    path: str
    """Of its `SKILL.md`, from the skills folder."""
    ref: str | None = None
    commit: str | None = None
    signature: list[str] = []
    tool_chain: list[str] = []
    status: Literal["active", "retired"] = "active"
    uses: int = 0
    successes: int = 0


class DistilDecision(Struct, frozen=True, kw_only=True):
    distill: bool
    reason: str
    checks: dict[str, bool]
    skill: str | None = None
    """The one that was made, or that this would repeat."""


Decision = DistilDecision
"""Version 0.1.0 gave the class this name."""


class Experience(Struct, frozen=True, kw_only=True):
    run_id: str
    ended_at: float
    caller: str
    task: str
    signature: list[str]
    model: str
    status: str
    stop_reason: str
    tool_chain: list[str]
    """The tools of the calls that succeeded."""
    calls: int
    failures: int
    skills: list[str]
    """Those that were loaded."""
    distill_decision: DistilDecision | None = None

    @property
    def is_informative(self) -> bool:
        """A run that was cancelled, or had no model, says nothing about a skill."""
        return self.status != "cancelled" and self.stop_reason != "model_error" and self.model != "none"

    is_telling = is_informative
    """Version 0.1.0 gave the property this name."""


class Manifest(Struct):
    version: Literal[1] = 1
    skills: list[Skill] = []


class Catalog(Struct):
    version: Literal[1] = 1
    entries: list[Experience] = []
