"""The classes here are stored in the skills manifest and in the experience catalog."""

from typing import Literal, TypeAlias

from msgspec import Struct

DISTILLED = "local_distilled"
"""A skill that was distilled from a run has this as its `repo_url`."""

Correctness: TypeAlias = Literal["correct", "wrong"]


class Skill(Struct, kw_only=True):
    """This class is a skill's entry in the manifest: where the skill came from, and how well it has done."""

    name: str
    description: str
    repo_url: str
    path: str
    """The path of the skill's `SKILL.md`, relative to the skills folder."""
    ref: str | None = None
    commit: str | None = None
    signature: list[str] = []
    """The terms that describe the kind of task that the skill was distilled from."""
    tool_chain: list[str] = []
    status: Literal["active", "retired"] = "active"
    uses: int = 0
    successes: int = 0
    unchecked: int = 0
    """The number of uses that ended in an answer which nothing has shown to be correct or wrong."""
    added_at: float = 0
    """The time since which the uses are counted. An earlier skill may have had the same name."""
    distilled_from: str | None = None
    """The id of the run that the skill was distilled from. Version 0.1.0 did not store it."""


class DistilDecision(Struct, frozen=True, kw_only=True):
    """This class records whether a run was distilled into a skill, and why."""

    distill: bool
    reason: str
    checks: dict[str, bool]
    """The result of each check of the quality gate."""
    skill: str | None = None
    """The name of the skill that was made, or of the skill that the run would duplicate."""


Decision = DistilDecision
"""Version 0.1.0 gave the class this name."""


class Experience(Struct, frozen=True, kw_only=True):
    """This class is a finished run's entry in the experience catalog."""

    run_id: str
    ended_at: float
    caller: str
    task: str
    signature: list[str]
    model: str
    status: str
    stop_reason: str
    tool_chain: list[str]
    """The tools of the calls that succeeded, in order."""
    calls: int
    failures: int
    skills: list[str]
    """The names of the skills that the run was given."""
    distill_decision: DistilDecision | None = None
    checked: bool | None = None
    """True if the answer passed the run's own checks. It is None in an entry of version 0.1.0, which had none."""
    score: Correctness | None = None
    """What an evaluation made of the answer. It outranks `checked`."""
    verdict: Correctness | None = None
    """What the user said of the answer. It outranks both `score` and `checked`."""

    @property
    def is_success(self) -> bool:
        """Return whether the run counts as a success. Version 0.1.0 counted every answer, and its counts still hold."""
        if self.status != "succeeded":
            return False
        correctness = self.verdict or self.score
        if correctness:
            return correctness == "correct"
        return self.checked is not False

    @property
    def is_unchecked(self) -> bool:
        """Return whether the run has an answer that nothing has shown to be correct or wrong."""
        return self.status == "succeeded" and self.checked is False and not self.verdict and not self.score

    @property
    def is_informative(self) -> bool:
        """Return whether the run says anything about a skill. One that was cancelled, or had no model, does not."""
        return self.status != "cancelled" and self.stop_reason != "model_error" and self.model != "none"

    is_telling = is_informative
    """Version 0.1.0 gave the property this name."""


class Manifest(Struct):
    """This class is the content of `skills_manifest.json`."""

    version: Literal[1] = 1
    skills: list[Skill] = []


class Catalog(Struct):
    """This class is the content of `experience_catalog.json`."""

    version: Literal[1] = 1
    entries: list[Experience] = []
