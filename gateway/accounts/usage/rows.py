"""This module defines the rows in which usage is stored."""

import json
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import asdict

from adapters.request import Json
from gateway.accounts.usage.record import Attempt

TAG_PATTERN = r"^[A-Za-z0-9_.-]{1,64}$"
TAG_MARK = "#"
GROUP_FIELDS = ("day", "model", "key", "user")
"""A report can have a row for each distinct value of these fields."""


def tag_prefix(tag: str) -> str:
    """Return what comes before a figure's name, in the sums of the requests that carried a tag."""
    return f"{TAG_MARK}{tag}/"


class Group(NamedTuple):
    """Usage is summed by these fields. `key` is the key's name, and it and `key_id` are empty if there was no key."""

    day: str
    model: str
    key_id: str
    key: str
    user: str


class UsageFilter(NamedTuple):
    """A report covers the usage that matches all of these. The days are included, and `key` is a name or an id."""

    since: str = "0001-01-01"
    until: str = "9999-12-31"
    model: str | None = None
    key: str | None = None
    user: str | None = None
    tag: str | None = None


class RequestRow(Struct, frozen=True, gc=False):
    """This is one request in the request log. Its fields are the names of the table's columns."""

    id: str
    time: float
    key_id: str
    key: str
    kind: str
    model: str
    answered_by: str | None
    code: str
    cache: str | None
    seconds: float
    first_token_seconds: float | None
    prompt_tokens: int | None
    completion_tokens: int | None
    cost: float | None
    sent_to: str
    """This names the remote providers that received the request, separated by spaces."""
    prompt: str | None
    reply: str | None
    hidden: str | None
    """This is a JSON object that counts the hidden values by kind, or None if none was hidden."""
    user: str | None
    cached_tokens: int | None
    cache_write_tokens: int | None
    attempts: str | None
    """This is a JSON list, in which each attempt is a list of the fields of `Attempt`. None stands for no attempt."""
    error: str | None
    """This says why the request failed, in words that hold no key and no part of the prompt."""
    dropped: str | None
    """This is a JSON list of the fields that did not reach the model as they were sent, or None if all did."""
    tokens_estimated: int | None
    """This is 1 if the tokens are Hobgate's estimate, and otherwise None."""

    def to_json(self) -> Json:
        """Return the request as `/usage/requests` and the JSON log show it."""
        return asdict(self) | {
            "key_id": self.key_id or None,
            "key": self.key or None,
            "sent_to": self.sent_to.split(),
            "hidden": json.loads(self.hidden) if self.hidden else {},
            "attempts": [Attempt(*fields)._asdict() for fields in json.loads(self.attempts or "[]")],
            "dropped": json.loads(self.dropped or "[]"),
            "tokens_estimated": bool(self.tokens_estimated),
        }
