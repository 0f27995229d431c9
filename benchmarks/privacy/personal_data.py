"""This module measures recall and precision by kind on labelled texts, beside Presidio."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple

from benchmarks.overhead.process import BenchmarkError
from benchmarks.privacy import presidio_peer
from benchmarks.privacy.scanning import Scan, is_covered
from gateway.privacy.findings import Finding

MAX_PEER_SECONDS = 1800
MIN_PRECISION = 0.9
MIN_RECALL = {"email": 0.95, "card": 0.95, "iban": 0.95, "ssn": 0.95, "ip": 0.95, "phone": 0.7, "name": 0.85}
_KINDS_BY_LABEL = {
    "EMAIL_ADDRESS": "email",
    "CREDIT_CARD": "card",
    "IBAN_CODE": "iban",
    "US_SSN": "ssn",
    "IP_ADDRESS": "ip",
    "PHONE_NUMBER": "phone",
    "PERSON": "name",
}


class Sample(NamedTuple):
    text: str
    labels: list[Finding]


def read_samples(file: Path) -> list[Sample]:
    samples = []
    for line in file.read_bytes().splitlines():
        row = json.loads(line)
        labels = [
            Finding(_KINDS_BY_LABEL[span["entity_type"]], span["start_position"], span["end_position"])
            for span in row["spans"]
            if span["entity_type"] in _KINDS_BY_LABEL
        ]
        samples.append(Sample(row["full_text"], labels))
    return samples


def run_presidio(python: Path, spacy_model: str, samples: list[Sample]) -> tuple[str, list[list[Finding]]]:
    """Returns Presidio's name with its version, and its findings in each text."""
    result = subprocess.run(
        [str(python), "-P", presidio_peer.__file__, spacy_model, *_KINDS_BY_LABEL],
        input=json.dumps([sample.text for sample in samples]),
        capture_output=True,
        encoding="utf-8",
        timeout=MAX_PEER_SECONDS,
    )
    if result.returncode:
        raise BenchmarkError(f"Presidio failed:\n{result.stderr[-2000:]}")
    reply = json.loads(result.stdout)
    found = [[Finding(_KINDS_BY_LABEL[label], start, end) for label, start, end in row] for row in reply["found"]]
    return f"Presidio {reply['version']}", found


def report(samples: list[Sample], kinds: list[str], scan: Scan, peers: dict[str, list[list[Finding]]]) -> None:
    ours = [scan(sample.text) for sample in samples]
    columns = ["Kind", "Values", "Recall", "Precision", *(f"{peer}: recall, precision" for peer in peers)]
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}")
    for kind in filter(kinds.__contains__, MIN_RECALL):
        count, recall, precision = _score(kind, samples, ours)
        if not count:
            continue
        cells = [kind, str(count), _judge(recall, MIN_RECALL[kind]), _judge(precision, MIN_PRECISION)]
        for found in peers.values():
            _, recall, precision = _score(kind, samples, found)
            cells.append(f"{recall:.1%}, {precision:.1%}")
        print(f"| {' | '.join(cells)} |", flush=True)


def _score(kind: str, samples: list[Sample], found: list[list[Finding]]) -> tuple[int, float, float]:
    """Returns the number of labelled values, the recall and the precision. A right finding overlaps a label."""
    are_hidden: list[bool] = []
    are_right: list[bool] = []
    for sample, all_findings in zip(samples, found, strict=True):
        labels = [label for label in sample.labels if label.kind == kind]
        findings = [finding for finding in all_findings if finding.kind == kind]
        are_hidden.extend(is_covered(sample.text, label.start, label.end, findings) for label in labels)
        for finding in findings:
            are_right.append(any(label.start < finding.end and finding.start < label.end for label in labels))
    recall = are_hidden.count(True) / max(1, len(are_hidden))
    return len(are_hidden), recall, are_right.count(True) / max(1, len(are_right))


def _judge(share: float, minimum: float) -> str:
    return f"{share:.1%}" if share >= minimum else f"{share:.1%} **short**"
