"""Tracks whether a request is with its provider, so that a client who leaves pays only for what was sent.

A request counts as sent from the moment that a backend is asked, since a plugin need not use this module. Code that
waits before it sends, such as for a connection, says so with `not_yet_sent`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class Delivery:
    is_sent: bool = False


current: ContextVar[Delivery | None] = ContextVar("delivery", default=None)
"""The delivery of the call that this task is making. It is None for a call that costs nothing."""


def mark_sent() -> None:
    if delivery := current.get():
        delivery.is_sent = True


def mark_unsent() -> None:
    if delivery := current.get():
        delivery.is_sent = False


@contextmanager
def not_yet_sent() -> Iterator[None]:
    """Count the request as unsent during the block, and afterwards too if the block fails or is cancelled."""
    mark_unsent()
    yield
    mark_sent()
