"""This module says who may manage keys over HTTP. Nobody may escape a limit that way, or lock everyone out.

A manager is the stored key that sent the request. It is None for the server's own key, and on a server with no keys.
"""

from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from gateway.accounts.keys.key import Key

_REQUIREMENT = "the scope 'admin', every model, and no budget, limit or expiry"


def may_manage_keys(key: Key) -> bool:
    """Return whether the key has `admin` and no limit, which it could otherwise lift."""
    limits = (key.budget, key.requests_per_minute, key.tokens_per_minute, key.expires_at)
    has_every_model = not key.models or "*" in key.models
    return key.has("admin") and has_every_model and all(limit is None for limit in limits)


def check_manager(manager: Key | None) -> None:
    if manager and not may_manage_keys(manager):
        message = f"The key '{manager.name}' may not manage keys. That needs a key with {_REQUIREMENT}."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message)


def check_first_key(key: Key) -> None:
    """Raise unless the key, which will close an open server, can go on managing keys."""
    if not may_manage_keys(key):
        message = f"Once a key exists, every request needs one. So the first key must have {_REQUIREMENT}."
        raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)


def check_change(manager: Key | None, old: Key | None, new: Key) -> None:
    """Raise unless the manager may turn `old` into `new`. `old` is None for a key that is being made."""
    if manager is None:
        return
    if old and old.id == manager.id and replace(new, name=old.name) != old:
        raise own_key_error()
    gains_remote = new.remote and not (old and old.remote)
    if gains_remote and not manager.remote:
        message = f"The key '{manager.name}' may not use remote models, so it cannot allow them to another."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message, param="remote")


def own_key_error() -> GatewayError:
    message = "A key can only rename itself, so that it is not locked out. Use another key, or `hobgate keys`."
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
