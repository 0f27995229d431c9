"""Keeps keys out of what Hobgate says."""

import re
from collections.abc import Iterable

# Servers that need no key are given a placeholder such as "x" or "none", which would match ordinary words.
MIN_SECRET_CHARACTERS = 6
MIN_TOKEN_CHARACTERS = 16

# A login ends where a URL's authority does, or at a character that surrounds URLs in text. Since it holds no
# slash, no two attempts at a match overlap, and the search takes linear time.
_LOGIN_IN_URL = re.compile(
    r"""
    ://
    (?P<login>
        [^\s/?\#@\\"'`<>|]++
        (?: @ [\w.~%!$*+=:-]++ (?=@) )*+  # People leave the @ of a mail address or a password unescaped.
    )
    @
    """,
    re.VERBOSE,
)
_USER_NAME = re.compile(r"[\w.~%+=@${}-]*")
_NOT_A_PASSWORD = re.compile(
    r"""
    \d{1,5} [,;)\]] .*               # A port, and the text that follows the URL.
    | \$[A-Z_][A-Z0-9_]*             # A shell's variable.
    | [$]? \{ .* \} | %s | %\(\w+\)s  # A template's field.
    """,
    re.VERBOSE,
)


class Redactor:
    """Replaces the given secrets, and the credentials in any URL.

    Call it on each string of a value, and not on the value's JSON, where a secret may be escaped.
    """

    def __init__(self, secrets: Iterable[str | None]) -> None:
        self._secrets: list[str] = []
        self.add(secrets)

    def add(self, secrets: Iterable[str | None]) -> None:
        """Replace these secrets too, from now on."""
        real = {secret for secret in secrets if secret and len(secret) >= MIN_SECRET_CHARACTERS}
        self._secrets = sorted(real.union(self._secrets), key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[redacted]")
        return _LOGIN_IN_URL.sub(_redact_login, text)


def _redact_login(found: re.Match[str]) -> str:
    return "://[redacted]@" if _holds_a_secret(found["login"]) else found[0]


def _holds_a_secret(login: str) -> bool:
    """Say whether the text before a URL's @ has a password, or a token in place of the user's name."""
    user, _, password = login.partition(":")
    if not _USER_NAME.fullmatch(user):
        return False
    if len(user) >= MIN_TOKEN_CHARACTERS and any(map(str.isdigit, user)):
        return True
    return bool(password) and not _NOT_A_PASSWORD.fullmatch(password)
