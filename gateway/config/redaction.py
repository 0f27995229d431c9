"""This module keeps keys and passwords out of errors, logs and tools' results."""

import re
import threading
from collections.abc import Iterable

# Servers that need no key are given a placeholder such as "x" or "none", which would match ordinary words.
MIN_SECRET_CHARACTERS = 6
MIN_TOKEN_CHARACTERS = 16
MAX_FORMER_SECRETS = 256
"""A key that the settings no longer hold may still be valid, so the latest of those stay redacted."""

# A login ends at a slash, at white space or at a quote. People leave most other characters in it unescaped. Since it
# holds no slash, no two attempts at a match overlap, and the search takes linear time.
_LOGIN_IN_URL = re.compile(
    r"""
    ://
    (?P<login>
        [^\s/@"`]++
        (?: @ [\w.~%!$*+=:-]++ (?=@) )*+  # People leave the @ of a mail address or a password unescaped.
    )
    @
    """,
    re.VERBOSE,
)
# A Windows domain may come first, as in CORP\bob, and an apostrophe may stand between letters.
_USER_NAME = re.compile(r"(?:\w++\\)?(?:[\w.~%+=@${}-]|\b'\b)*+")
# In `http://db:5432,bob@acme.com`, what looks like a password is a port and the text that follows the URL.
_PORT_AND_MORE = re.compile(r"\d{1,5}[,;)\]|?#'<>\\].*")
_PLACEHOLDER = re.compile(
    r"""
    \$[A-Z_][A-Z0-9_]*               # A shell's variable.
    | [$]? \{ .* \} | %s | %\(\w+\)s  # A template's field.
    """,
    re.VERBOSE,
)


class Redactor:
    """A redactor replaces the given secrets, and the credentials in any URL, with `[redacted]`.

    Call it on each string of a value, and not on the value's JSON, where a secret may be escaped. A secret that
    is written `://NAME@` is replaced only as a URL's login.
    """

    def __init__(self, secrets: Iterable[str | None]) -> None:
        self._secrets: list[str] = []
        self._oldest_first: list[str] = []
        self._lock = threading.Lock()
        self.add(secrets)

    def add(self, secrets: Iterable[str | None]) -> None:
        """Replace these secrets too, from now on."""
        long_enough = {secret for secret in secrets if secret and len(secret) >= MIN_SECRET_CHARACTERS}
        with self._lock:
            older = [secret for secret in self._oldest_first if secret not in long_enough]
            self._replace_secrets([*older, *long_enough])

    def keep_only(self, secrets: Iterable[str | None]) -> None:
        """Forget all but these secrets, and the `MAX_FORMER_SECRETS` others that were added last."""
        wanted = set(secrets)
        with self._lock:
            former = [secret for secret in self._oldest_first if secret not in wanted]
            forgotten = set(former[:-MAX_FORMER_SECRETS])
            self._replace_secrets([secret for secret in self._oldest_first if secret not in forgotten])

    def _replace_secrets(self, oldest_first: list[str]) -> None:
        self._oldest_first = oldest_first
        # The longest come first, so that a secret which contains another is replaced whole.
        self._secrets = sorted(oldest_first, key=len, reverse=True)

    @property
    def secrets(self) -> list[str]:
        """Return the secrets that are replaced wherever they stand."""
        return [secret for secret in self._secrets if not secret.startswith("://")]

    def __call__(self, text: str) -> str:
        for secret in self._secrets:
            is_login = secret.startswith("://")
            text = text.replace(secret, "://[redacted]@" if is_login else "[redacted]")
        return _LOGIN_IN_URL.sub(_redact_login, text)


def _redact_login(match: re.Match[str]) -> str:
    return "://[redacted]@" if _holds_a_secret(match["login"]) else match[0]


def _holds_a_secret(login: str) -> bool:
    """Return whether the text before a URL's @ has a password, or a token in place of the user's name."""
    user, _, password = login.partition(":")
    if not _USER_NAME.fullmatch(user):
        return False
    if looks_like_token(user):
        return True
    if user and _PORT_AND_MORE.fullmatch(password):
        return False
    return bool(password) and not _PLACEHOLDER.fullmatch(password)


def looks_like_token(user: str) -> bool:
    """Return whether a URL's user name is long and random enough to be a token."""
    has_digit = any(character.isdigit() for character in user)
    has_both_cases = user not in (user.lower(), user.upper())
    # A name such as Alexandra.Richardson has both cases too, but its dot gives it away.
    looks_random = has_digit or (has_both_cases and "." not in user)
    return len(user) >= MIN_TOKEN_CHARACTERS and looks_random
