"""This module keeps a server's keys in memory, and follows the changes that `hobgate keys` makes."""

import logging
import time

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key, get_owner
from gateway.accounts.keys.periods import format_time
from gateway.accounts.keys.store import KeyStore

log = logging.getLogger(__name__)
REFRESH_INTERVAL_SECONDS = 0.02
_PAUSE_AFTER_FAILURE_SECONDS = 1


class Keyring:
    """This class caches the stored keys. If the database cannot be read, the last keys stay in force."""

    def __init__(self, store: KeyStore) -> None:
        self._store = store
        self._by_hash: dict[str, Key] | None = None
        self._by_id: dict[str, Key] = {}
        self._next_refresh_at = float("-inf")
        self._last_logged_failure = ""

    def by_hash(self) -> dict[str, Key]:
        """Return the current keys by the hashes of their secrets, or raise if they have never been readable."""
        if self._by_hash is None or time.monotonic() > self._next_refresh_at:
            self._refresh()
        return self._by_hash or {}

    def key_for(self, caller: str) -> Key | None:
        """Return the caller's key, or None if the caller did not use a stored key.

        Raise if the key has expired or been revoked or deleted, which can happen while a job outlives its request.
        """
        if not get_owner(caller):
            return None
        self.by_hash()  # This refreshes `_by_id` too.
        key = self._by_id.get(caller)
        if key is None or key.revoked:
            raise GatewayError(ErrorCode.PERMISSION_DENIED, "The key has been revoked.", status=401)
        if key.expires_at is not None and key.expires_at <= time.time():
            message = (
                f"The key '{key.name}' expired on {format_time(key.expires_at)}. "
                "Use another, or extend it with `hobgate keys update --expires`."
            )
            raise GatewayError(ErrorCode.PERMISSION_DENIED, message, status=401)
        return key

    def _refresh(self) -> None:
        """Take up any change in the store. The check is brief, so it runs on the event loop."""
        self._next_refresh_at = time.monotonic() + REFRESH_INTERVAL_SECONDS
        try:
            keys = self._store.read_if_changed()
        except GatewayError as error:
            if self._by_hash is None:
                raise
            self._next_refresh_at += _PAUSE_AFTER_FAILURE_SECONDS
            if error.message != self._last_logged_failure:
                log.warning("The keys stay as they were. %s", error)
            self._last_logged_failure = error.message
            return
        self._last_logged_failure = ""
        if keys is not None:
            self._by_hash = keys
            self._by_id = {key.id: key for key in keys.values()}
