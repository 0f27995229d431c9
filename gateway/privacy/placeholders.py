"""This module makes the placeholder of a value. It is a keyed hash, so no table of values is ever stored."""

import hmac
import re
import secrets
from functools import cached_property
from pathlib import Path

from adapters.files import atomic_write

KEY_VARIABLE = "HOBGATE_PRIVACY_KEY"
KEY_FILE_NAME = "privacy.key"
MAX_LOCK_SECONDS = 10
_KEY_BYTES = 32
_HASH_DIGITS = 12
PREFIX = "HIDDEN_"
PATTERN = re.compile(rf"{PREFIX}[A-Z]{{2,6}}_[0-9a-f]{{{_HASH_DIGITS}}}")
"""A placeholder is one word, which needs no escape in JSON, HTML, an address, a shell or an identifier."""
MAX_PLACEHOLDER_CHARACTERS = len(f"{PREFIX}SECRET_") + _HASH_DIGITS


class Placeholders:
    """This class makes placeholders with the key in `HOBGATE_PRIVACY_KEY`, or else with that in the home folder."""

    def __init__(self, home: Path, configured_key: str | None) -> None:
        self._file = home / KEY_FILE_NAME
        self._configured_key = configured_key

    def make(self, owner: str, kind: str, value: str) -> str:
        """Return the value's placeholder, which differs for each owner."""
        digest = hmac.digest(self.key.encode(), f"{owner}\0{value}".encode(), "sha256")
        return f"{PREFIX}{kind.upper().removesuffix('S')}_{digest.hex()[:_HASH_DIGITS]}"

    @cached_property
    def key(self) -> str:
        """Return the key of the hash. The first call blocks to read or create it."""
        if self._configured_key:
            return self._configured_key
        if not self._is_stored():
            self._create_key()
        return self._file.read_text(encoding="latin-1").strip()

    def _is_stored(self) -> bool:
        return self._file.exists() and self._file.stat().st_size >= _KEY_BYTES

    def _create_key(self) -> None:
        """Write a new key, unless another worker has done so meanwhile."""
        from filelock import FileLock

        with FileLock(self._file.with_suffix(".lock"), timeout=MAX_LOCK_SECONDS):
            if not self._is_stored():
                with atomic_write(self._file) as draft:
                    draft.touch(mode=0o600)
                    draft.write_text(secrets.token_hex(_KEY_BYTES), encoding="ascii")
