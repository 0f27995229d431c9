"""This module remembers what scans found, since a client sends the whole conversation again with every turn."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Sequence

from gateway.privacy.findings import Finding

MAX_ITEMS = 200_000
"""Each entry counts as one item, and so does each of its findings. That comes to about 40 MB."""


class FindingCache:
    """This class holds findings by a digest of their text, and never the text or a value. Any thread may use it."""

    def __init__(self) -> None:
        self._entries: OrderedDict[bytes, tuple[Finding, ...]] = OrderedDict()
        self._item_count = 0
        self._lock = threading.Lock()

    def get(self, key: bytes) -> tuple[Finding, ...] | None:
        with self._lock:
            findings = self._entries.get(key)
            if findings is not None:
                self._entries.move_to_end(key)
            return findings

    def put(self, key: bytes, findings: Sequence[Finding]) -> None:
        """Remember the findings, and forget those that have gone unused for the longest."""
        with self._lock:
            if key in self._entries:
                return
            self._entries[key] = tuple(findings)
            self._item_count += 1 + len(findings)
            while self._item_count > MAX_ITEMS:
                _, oldest = self._entries.popitem(last=False)
                self._item_count -= 1 + len(oldest)


def make_key(scope: str, content: bytes) -> bytes:
    """Return the key of some content. `scope` holds all else that decides the findings, and who may learn of them."""
    digest = hashlib.sha256(f"{len(scope)} {scope}".encode())
    digest.update(content)
    return digest.digest()
