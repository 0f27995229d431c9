"""The server's view of the keys, which follows what `hobgate keys` changes."""

import logging
import time

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key, get_owner
from gateway.accounts.keys.store import KeyStore

log = logging.getLogger(__name__)
_FRESH_SECONDS = 0.02


class Keyring:
    def __init__(self, store: KeyStore) -> None:
        self._store = store
        self._by_hash: dict[str, Key] | None = None
        self._by_id: dict[str, Key] = {}
        self._looked_at = float("-inf")
        self._failure = ""

    def by_hash(self) -> dict[str, Key]:
        """Raises if the keys have never been readable. The look for changes is brief, and runs inline."""
        if (now := time.monotonic()) - self._looked_at > _FRESH_SECONDS or self._by_hash is None:
            self._looked_at = now
            try:
                if (changed := self._store.read_if_changed()) is not None:
                    self._by_hash, self._by_id = changed, {key.id: key for key in changed.values()}
                self._failure = ""
            except GatewayError as error:
                if self._by_hash is None:
                    raise
                self._looked_at += 1
                if error.message != self._failure:
                    log.warning("The keys stay as they were. %s", error)
                self._failure = error.message
        return self._by_hash or {}

    def key_for(self, caller: str) -> Key | None:
        """None for a caller without a stored key. A job outlives its request, so its key may be gone by now."""
        if not get_owner(caller):
            return None
        self.by_hash()
        if (key := self._by_id.get(caller)) is None or key.revoked:
            raise GatewayError(ErrorCode.PERMISSION_DENIED, "The key has been revoked.", status=401)
        return key
