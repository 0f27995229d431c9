"""This module defines what an agent's run is asked to do. The server imports it at start, so it must stay light."""

from msgspec import Struct

from adapters.request import Json
from gateway.jobs.records import JobRecord

RUN_KIND = "run"
"""This is the kind of job that an agent's run is."""
DIRECT_CALLS_ID = "direct"
"""In the artifacts' routes, this stands in place of a run's id for the files that direct calls of tools have made."""


class RunRequest(Struct, frozen=True, kw_only=True):
    """This is the request of an agent's run. It is stored with the job, so a new field needs a default."""

    task: str
    images: list[str] = []
    model: str
    session_id: str | None = None
    """Without this, the run gets a new session."""
    tools: list[str] | None = None
    """These are the names of the tools that the run may use. None allows them all."""
    trusted_domains: list[str] | None = None
    """This narrows the configured list of trusted domains. None leaves it as it is."""
    max_steps: int
    max_seconds: float
    max_tokens: int
    stream: bool = False
    background: bool = False
    """This says whether the client was answered at once, without waiting for the run."""
    unattended: bool = False
    skills: bool = False
    """This says whether the run may be guided by skills."""
    learn: bool = True
    """This says whether the finished run is added to the experience from which skills are made."""
    caller: str = ""


def run_to_json(job: JobRecord) -> Json:
    """Return a run as clients see it, without its steps. It has the fields that version 0.1.0 did not store, too."""
    run = job.to_json()
    run.setdefault("checked", False)
    run.setdefault("doubts", [])
    run.setdefault("verdict", None)
    return run
