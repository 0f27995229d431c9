"""This module finds the end user that a request names, and bounds the names under which usage is summed."""

import re
from collections import defaultdict
from collections.abc import Callable

from adapters.anthropic import PROTOCOL as ANTHROPIC_PROTOCOL
from adapters.kinds import Request
from adapters.request import ChatRequest

MAX_USER_CHARACTERS = 200
MAX_USERS_PER_KEY_AND_DAY = 1000
MAX_USERS_PER_DAY = 10_000
_MAX_UNCLEANED_CHARACTERS = 1000
"""More is kept at first than in the end, since a session's id or a secret can be found only while it is whole."""
_CLAUDE_CODE_SESSION = re.compile(r'_session_[0-9a-f-]{36}$|,\s*"session_id":\s*"[^"]*"')
"""Claude Code's `user_id` is either a name that ends in its session's id, or a JSON object with that id in a field."""


def find_user(request: Request) -> str:
    """Return OpenAI's `user` or `safety_identifier`, or Anthropic's `metadata.user_id`, or "" if there is none."""
    user = None
    if request.extra:
        user = request.extra.get("user") or request.extra.get("safety_identifier")
    elif type(request) is ChatRequest and ANTHROPIC_PROTOCOL in request.native:
        metadata = request.native[ANTHROPIC_PROTOCOL].get("metadata")
        user = metadata.get("user_id") if isinstance(metadata, dict) else None
    return user[:_MAX_UNCLEANED_CHARACTERS] if isinstance(user, str) else ""


class UserLabels:
    """This class gives the names under which one day's users are counted. Those beyond its bounds share "other".

    Each key has a bound of its own, so that a client that names a new user in each request crowds out no other's.
    """

    def __init__(self, sanitize: Callable[[str], str]) -> None:
        self._sanitize = sanitize
        self._labels_by_key = defaultdict[str, set[str]](set)
        self._count = 0

    def clean(self, user: str) -> str:
        """Return the user as it is stored: without a session's id, a secret or NUL, and cut to its greatest length."""
        without_session = _CLAUDE_CODE_SESSION.sub("", user)
        return self._sanitize(without_session).replace("\0", "\ufffd")[:MAX_USER_CHARACTERS]

    def get_label(self, key_id: str, user: str) -> str:
        labels = self._labels_by_key[key_id]
        if user in labels:
            return user
        label = self.clean(user)
        if label not in labels:
            if len(labels) >= MAX_USERS_PER_KEY_AND_DAY or self._count >= MAX_USERS_PER_DAY:
                return "other"
            labels.add(label)
            self._count += 1
        return label
