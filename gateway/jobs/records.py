"""This module defines a job's record, events and statuses. The server imports it at start, so it must stay light."""

import secrets
from typing import NamedTuple, TypedDict

from adapters.request import Json

ENDED = ("succeeded", "failed", "cancelled")
WAITING = ("waiting_approval", "needs_input")
OPEN = ("queued", "running", *WAITING)
NOT_STORED = 0
"""This is the number of an event that only reaches those who are listening when it happens."""


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


class StoredStep(TypedDict):
    """This is a finished step, as DBOS stored it."""

    name: str
    output: str


class JobRecord(NamedTuple):
    """This is one row of the table of jobs."""

    id: str
    kind: str
    workspace: str
    executor: str
    """This names the process, or in a cluster the attempt, that may add events to the job."""
    status: str
    request: Json
    """This is the job's input, which clients are not shown."""
    state: Json
    """This holds the fields that a client sees beside `id`, `status` and `created_at`."""
    created_at: float = 0
    owner: str = ""

    @property
    def attempt_id(self) -> str:
        """Return the name of this attempt at the job. It changes when the user resumes the job from its start."""
        times_resumed = self.state.get("resumed")
        return f"{self.id}.{times_resumed}" if times_resumed else self.id

    @property
    def workflow_id(self) -> str:
        """Return the id of the job's DBOS workflow. Each adoption changes it, so an earlier workflow does nothing."""
        adoptions = self.request.get("adoptions")
        return f"{self.attempt_id}.adopted-{adoptions}" if adoptions else self.attempt_id

    @property
    def adopted_steps(self) -> dict[str, StoredStep]:
        """Return the steps that were finished before another process adopted the job, by their DBOS numbers."""
        return self.request.get("adopted_steps") or {}

    def to_json(self) -> Json:
        """Return the job as clients see it."""
        return {"id": self.id, "status": self.status, "created_at": self.created_at, **self.state}


class JobEvent(NamedTuple):
    """This is one thing that happened in a job."""

    number: int
    """A job's stored events are numbered from 1. Any other event has the number `NOT_STORED`."""
    kind: str
    data: str
    """This is the text of a JSON object."""
