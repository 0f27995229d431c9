"""This module scans a text through a running server, as a user does."""

from collections.abc import Callable

import httpx
import msgspec

from benchmarks.overhead.process import BenchmarkError
from gateway.privacy.findings import Finding

Scan = Callable[[str], list[Finding]]


def scan_with(http: httpx.Client, text: str) -> list[Finding]:
    response = http.post("/privacy/scan", content=msgspec.json.encode({"text": text}))
    if not response.is_success:
        raise BenchmarkError(f"The scan failed with status {response.status_code}: {response.text[:500]}")
    reply = msgspec.json.decode(response.content)
    return [Finding(found["kind"], found["start"], found["end"]) for found in reply["found"]]


def is_covered(text: str, start: int, end: int, findings: list[Finding]) -> bool:
    """Says whether every letter and digit of a value lies in a finding. A value that is hidden in part has leaked."""
    nearby = [finding for finding in findings if finding.start < end and start < finding.end]
    positions = (position for position in range(start, end) if text[position].isalnum())
    return all(any(finding.start <= position < finding.end for finding in nearby) for position in positions)
