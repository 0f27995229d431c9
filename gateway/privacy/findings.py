"""This module defines what a scan finds."""

from typing import NamedTuple

KINDS = ("secrets", "email", "phone", "card", "iban", "ssn", "ip", "name", "terms")
"""Counts are always listed in this order."""


class Finding(NamedTuple):
    """A finding says where in a text a value stands. Its offsets count characters, as a slice's do."""

    kind: str
    start: int
    end: int
    is_continuation: bool = False
    """True marks a further line of the value before it. Each line of a private key is a finding of its own.

    No finding holds a line break, so a model sees and keeps a file's indentation, line numbers and line endings.
    """
