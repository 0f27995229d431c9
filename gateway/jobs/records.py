"""What routes know of a job. The server imports this at start: keep it light."""

import secrets
from typing import NamedTuple, TypedDict

from adapters.request import Json

ENDED = ("succeeded", "failed", "cancelled")
WAITING = ("waiting_approval", "needs_input")
OPEN = ("queued", "running", *WAITING)
MEASUREMENTS = ("bakeoff", "evaluation", "selftest")
"""The kinds of job beside the agent's runs."""


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class StoredStep(TypedDict):
    name: str
    output: str


class JobRecord(NamedTuple):
    id: str
    kind: str
    workspace: str
    executor: str
    status: str
    request: Json
    state: Json
    """The fields that a client sees beside `id` and `status`."""
    created_at: float = 0
    owner: str = ""

    @property
    def attempt_id(self) -> str:
        """The name of this attempt at the job. It changes when the user resumes the job from its start."""
        return f"{self.id}.{self.state['resumed']}" if self.state.get("resumed") else self.id

    @property
    def workflow_id(self) -> str:
        """The name of the job's DBOS workflow. Each adoption changes it, so that an earlier workflow does nothing."""
        adoptions = self.request.get("adoptions")
        return f"{self.attempt_id}.adopted-{adoptions}" if adoptions else self.attempt_id

    @property
    def adopted_steps(self) -> dict[str, StoredStep]:
        """The steps that were finished before another process adopted the job, by their DBOS numbers."""
        return self.request.get("adopted_steps") or {}

    def to_json(self) -> Json:
        return {"id": self.id, "status": self.status, "created_at": self.created_at, **self.state}


class JobEvent(NamedTuple):
    number: int
    """Counts from 1. It is 0 in an event that is not kept."""
    kind: str
    data: str
    """In JSON."""
