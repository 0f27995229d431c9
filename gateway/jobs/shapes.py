"""What routes know of a job. The server imports this at start: keep it light."""

import secrets
from typing import NamedTuple

from adapters.request import Json

ENDED = ("succeeded", "failed", "cancelled")
WAITING = ("waiting_approval", "needs_input")
MEASUREMENTS = ("bakeoff", "evaluation", "selftest")
"""The kinds of job beside the agent's runs."""


def new_id(kind: str) -> str:
    return f"{kind}_{secrets.token_hex(12)}"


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
    def workflow_id(self) -> str:
        return f"{self.id}.{self.state['resumed']}" if self.state.get("resumed") else self.id

    def shown(self) -> Json:
        return {"id": self.id, "status": self.status, "created_at": self.created_at, **self.state}


class JobEvent(NamedTuple):
    number: int
    """Counts from 1. It is 0 in an event that is not kept."""
    kind: str
    data: str
    """In JSON."""
