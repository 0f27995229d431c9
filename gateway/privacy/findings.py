"""This module defines what a scan finds."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from gateway.config.privacy import NAME_KIND, PATTERN_KINDS

KINDS = (*PATTERN_KINDS, NAME_KIND, "terms")
"""Counts are always listed in this order."""


class Finding(NamedTuple):
    """A finding says where in a text a value stands. Its offsets count characters, as a slice's do."""

    kind: str
    start: int
    end: int
    is_continuation: bool = False
    """True marks a further line of the value before it. Each line of a private key is a finding of its own.

    A model therefore sees, and keeps, the indentation, line numbers and line endings of a file that holds a key.
    """


def format_counts(counts: Mapping[str, int]) -> str:
    """Return counts by kind as `x-hobgate-hidden` gives them, such as `secrets=2,email=1`."""
    return ",".join(f"{kind}={count}" for kind, count in counts.items())


def merge_overlaps(findings: Iterable[Finding]) -> list[Finding]:
    """Return the findings in order. Those that overlap become one, of the kind of the longest that begins first."""
    merged: list[Finding] = []
    for finding in sorted(findings, key=_position):
        if not merged or finding.start >= merged[-1].end:
            merged.append(finding)
        elif finding.end > merged[-1].end:
            merged[-1] = merged[-1]._replace(end=finding.end)
    return merged


def _position(finding: Finding) -> tuple[int, int, int]:
    rank = KINDS.index(finding.kind) if finding.kind in KINDS else len(KINDS)
    return finding.start, -finding.end, rank


def join_lines(findings: Iterable[Finding]) -> list[Finding]:
    """Return ordered findings with each value's further lines made part of its first, as a person would list them."""
    joined: list[Finding] = []
    for finding in findings:
        if finding.is_continuation and joined and joined[-1].kind == finding.kind:
            joined[-1] = joined[-1]._replace(end=finding.end)
        else:
            joined.append(finding)
    return joined
