"""This package finds the values that have a recognisable form: secrets, addresses and numbers.

Each detector searches for an anchor with RE2, which is linear, and then reads a bounded stretch around it.
"""

import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from importlib import import_module

from gateway.privacy.detectors.scanner import Scanner
from gateway.privacy.findings import Finding

Detector = Callable[[Scanner], Iterator[Finding]]

# Where two detectors find one value, the earlier one names its kind.
_MODULES = {
    "secrets": ("private_keys", "vendor_keys", "credentials", "assignments"),
    "email": ("email",),
    "iban": ("iban",),
    "card": ("card",),
    "ssn": ("ssn",),
    "ip": ("ip",),
    "phone": ("phone",),
}
# Findings are filed under the blocks of text that they touch, so that one is compared only with its neighbours.
_BLOCK_CHARACTERS = 256
_PLACEHOLDERS = re.compile(r"(?:[\W_]{0,8}HIDDEN_[A-Z]{1,16}_[0-9a-f]{1,64}+){1,64}\W{0,8}")


def find_values(text: str, kinds: Collection[str], checkpoint: Callable[[], None]) -> list[Finding]:
    """Returns the values of these kinds that the text holds. They are in no order, and may overlap in part.

    The scan calls `checkpoint` often, and an exception from it ends the scan.
    """
    scanner = Scanner(text, checkpoint)
    findings: list[Finding] = []
    findings_by_block: dict[int, list[Finding]] = {}
    for kind in _MODULES:
        if kind not in kinds:
            continue
        for detect in _load_detectors(kind):
            for finding in detect(scanner):
                start, end = finding.start, finding.end
                neighbours = findings_by_block.get(start // _BLOCK_CHARACTERS, ())
                is_known = any(other.start <= start and end <= other.end for other in neighbours)
                if is_known or start == end or _PLACEHOLDERS.fullmatch(text, start, end):
                    continue
                findings.append(finding)
                for block in range(start // _BLOCK_CHARACTERS, end // _BLOCK_CHARACTERS + 1):
                    checkpoint()
                    findings_by_block.setdefault(block, []).append(finding)
    return findings


@cache
def _load_detectors(kind: str) -> tuple[Detector, ...]:
    return tuple(import_module(f"{__name__}.{name}").find for name in _MODULES[kind])
