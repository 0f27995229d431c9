"""This module tracks whether a request has reached its provider, so that a client pays only for what was sent.

A request counts as sent from the moment that a backend is asked, since a plugin need not use this module. Code that
waits before it sends, such as for a connection, says so with `not_yet_sent`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass


@dataclass(slots=True)
class Delivery:
    """This class records whether one call to a provider has been sent."""

    is_sent: bool = False


current: ContextVar[Delivery | None] = ContextVar("delivery", default=None)
"""This is the delivery of the call that this task is making. It is None for a call that costs nothing."""


def mark_sent() -> None:
    """Record that the current call has been sent."""
    delivery = current.get()
    if delivery:
        delivery.is_sent = True


def mark_unsent() -> None:
    """Record that the current call has not been sent yet."""
    delivery = current.get()
    if delivery:
        delivery.is_sent = False


@contextmanager
def not_yet_sent() -> Iterator[None]:
    """Count the request as unsent during the block, and afterwards too if the block fails or is cancelled."""
    mark_unsent()
    yield
    mark_sent()


@contextmanager
def asking_beforehand() -> Iterator[None]:
    """Count the request as unsent during the block, even though the block sends the provider another one."""
    with not_yet_sent():
        token = current.set(None)
        try:
            yield
        finally:
            current.reset(token)
