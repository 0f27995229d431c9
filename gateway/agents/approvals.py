"""This module names what a user is shown to approve, and lists the approvals that a run has been given or denied."""

import hashlib
from bisect import bisect

import msgspec

from adapters import jsontext
from adapters.request import Json
from agent.trace import Approval
from gateway.jobs.records import JobEvent


def identify(approval: Approval) -> str:
    """Return an id that changes with the call and with its preview, so that no node has to remember what it showed."""
    return hashlib.sha256(msgspec.json.encode(approval, order="sorted")).hexdigest()


def list_answered(status_events: list[JobEvent], step_events: list[JobEvent]) -> list[Json]:
    """Return each approval that the user answered, with `approved`, and in `step` the index of its call's step."""
    step_numbers = [event.number for event in step_events]
    answered = []
    waiting = None
    for event in status_events:
        data = jsontext.decode(event.data)
        if waiting and data.get("given"):
            answered.append(
                {
                    "tool": waiting["tool"],
                    "preview": waiting["preview"],
                    "approved": data["given"]["approve"],
                    "step": bisect(step_numbers, event.number),
                }
            )
        waiting = data.get("approval")
    return answered
