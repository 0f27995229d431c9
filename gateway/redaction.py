"""Keeps keys out of what Hobgate says."""

import re
from collections.abc import Iterable

_LOGIN_IN_URL = re.compile(r"(?<=://)[^/\s@]+@")
# Servers that need no key are given a placeholder such as "x" or "none", which would match ordinary words.
_SHORTEST_SECRET = 6


class Redactor:
    def __init__(self, secrets: Iterable[str | None]) -> None:
        real = {secret for secret in secrets if secret and len(secret) >= _SHORTEST_SECRET}
        self._secrets = sorted(real, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return _LOGIN_IN_URL.sub("[redacted]@", text)
