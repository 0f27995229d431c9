"""This module serves `/keys`, which makes, lists, changes and revokes clients' keys as `hobgate keys` does."""

import asyncio
import logging
import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any, TypeAlias, TypeVar

from fastapi import APIRouter, Depends, Request, Response
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import asdict

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.accounts.keys import managers
from gateway.accounts.keys.changes import (
    MAX_REQUESTS_PER_MINUTE,
    MAX_TOKENS_PER_MINUTE,
    change_key,
    check_name,
    key_to_json,
)
from gateway.accounts.keys.key import Key, KeyScope, hash_secret, new_id, new_secret
from gateway.accounts.keys.keyring import REFRESH_INTERVAL_SECONDS
from gateway.accounts.keys.periods import Period
from gateway.accounts.keys.store import FOLLOW_SECONDS
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import ServiceDep
from gateway.api.middleware.origins import find_foreign_origin
from gateway.api.replies import JsonResponse
from gateway.service import Service

if TYPE_CHECKING:
    from gateway.chats.queries import ChatQueries

log = logging.getLogger(__name__)
T = TypeVar("T")
router = APIRouter(tags=["Keys"])
MAX_MODEL_PATTERNS = 100
MAX_PATTERN_CHARACTERS = 200
MAX_SCOPES = 3
MAX_BUDGET_DOLLARS = 1e12
MAX_EXPIRY_UNIX_SECONDS = 253_370_764_800
"""This is the start of the year 9999. Every platform can turn an earlier time into a date."""

_Pattern: TypeAlias = Annotated[str, Meta(min_length=1, max_length=MAX_PATTERN_CHARACTERS)]


class KeyFields(Struct, forbid_unknown_fields=True):
    """A field that is left out stays as it is, or has its default in a new key. Null removes a limit."""

    name: str | UnsetType = UNSET
    scopes: Annotated[tuple[KeyScope, ...], Meta(min_length=1, max_length=MAX_SCOPES)] | UnsetType = UNSET
    models: Annotated[tuple[_Pattern, ...], Meta(max_length=MAX_MODEL_PATTERNS)] | UnsetType = UNSET
    remote: bool | UnsetType = UNSET
    requests_per_minute: Annotated[int, Meta(ge=1, le=MAX_REQUESTS_PER_MINUTE)] | UnsetType | None = UNSET
    tokens_per_minute: Annotated[int, Meta(ge=1, le=MAX_TOKENS_PER_MINUTE)] | UnsetType | None = UNSET
    budget: Annotated[float, Meta(ge=0, le=MAX_BUDGET_DOLLARS)] | UnsetType | None = UNSET
    period: Period | UnsetType | None = UNSET
    expires_at: Annotated[float, Meta(ge=0, le=MAX_EXPIRY_UNIX_SECONDS)] | UnsetType | None = UNSET


async def _find_manager(request: Request, service: ServiceDep) -> Key | None:
    """Return the request's stored key, if it has one. Raise unless the request may manage keys now."""
    if _has_key(request):
        manager = service.state.keyring.key_for(request.scope["caller"])
        managers.check_manager(manager)
        return manager
    if request.app.state.key_check.needs_key:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, "A key was just made, so this request needs one.", status=401)
    if find_foreign_origin(request.scope):
        # An origin is allowed so that it can call models. With the first key, it could lock the user out.
        message = "A page on another origin cannot make the first key. Use `hobgate keys create NAME --scope admin`."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message)
    return None


def _has_key(request: Request) -> bool:
    """Tell whether the request came with a valid key. If not, the server was open when the request began."""
    return "caller" in request.scope


ManagerDep = Annotated[Key | None, Depends(_find_manager)]


@router.get("/keys")
async def list_keys(service: ServiceDep, manager: ManagerDep) -> Response:
    """List every key with what it has spent, the oldest first. `own_id` is the id of the request's own stored key."""
    keys = await service.state.usage_queue.read_after_flush(service.state.key_store.all)
    return JsonResponse({"data": list(map(key_to_json, keys)), "own_id": manager.id if manager else None})


@router.post("/keys", status_code=201, dependencies=[Depends(_find_manager)], openapi_extra=openapi_body(KeyFields))
async def create_key(request: Request, service: ServiceDep) -> Response:
    """Make a key. Its secret is in `key`, and is never given again.

    On a server that needs no key yet, the first must be one that may manage keys. It takes over the chats
    that were made without a key.
    """
    fields = await _read_fields(request)
    manager = await _find_manager(request, service)  # The keys may have changed while the body arrived.
    was_open = not _has_key(request)
    key_id = new_id()
    key = change_key(fields, Key(id=key_id, name=key_id, created_at=time.time()))
    managers.check_change(manager, None, key)
    if was_open:
        managers.check_first_key(key)
    secret = new_secret()
    add = partial(service.state.key_store.add, key, hash_secret(secret.encode()), must_be_first=was_open)
    await _write(service, add)
    if was_open:
        await _hand_over_chats(service, key)
    return JsonResponse({"key": secret, **key_to_json(key)}, 201, {"cache-control": "no-store"})


@router.patch("/keys/{id}", dependencies=[Depends(_find_manager)], openapi_extra=openapi_body(KeyFields))
async def update_key(id: str, request: Request, service: ServiceDep) -> Response:
    """Change the given fields of the key with this id or name. It keeps its secret and its spending."""
    fields = await _read_fields(request)
    manager = await _find_manager(request, service)  # The keys may have changed while the body arrived.

    def change(old: Key) -> Key:
        new = change_key(fields, old)
        managers.check_change(manager, old, new)
        return new

    return JsonResponse(key_to_json(await _write(service, partial(service.state.key_store.update, id, change))))


@router.delete("/keys/{id}")
async def revoke_key(id: str, service: ServiceDep, manager: ManagerDep, forget: bool = False) -> Response:
    """Stop the key with this id or name from working. With `forget`, remove it from the list too."""
    if manager and id in (manager.id, manager.name):
        raise managers.own_key_error()
    keys = await _write(service, partial(service.state.key_store.revoke, id, forget=forget))
    return JsonResponse({"data": list(map(key_to_json, keys))})


async def _hand_over_chats(service: Service, key: Key) -> None:
    """Give an open server's chats to its first key. A failure is only logged, since the secret must still be sent."""

    def move(chats: "ChatQueries") -> None:
        from gateway.chats.owners import move_chats

        move_chats(chats.connection, chats.owner, key.id)

    try:
        await service.state.chats.write("", move)
    except GatewayError as error:
        log.warning("The first key did not get the chats. Run `hobgate chats move none %s`. %s", key.id, error)


async def _read_fields(request: Request) -> dict[str, Any]:
    """Return the fields of `Key` that the request's body gives."""
    body = await read_body_as(request, KeyFields, keeps_nulls=True)
    fields = {name: value for name, value in asdict(body).items() if value is not UNSET}
    if "name" in fields:
        check_name(fields["name"])
    if not all(pattern.isprintable() for pattern in fields.get("models", ())):
        raise invalid_input("A pattern in `models` must be printable.", "models")
    return fields


async def _write(service: Service, change: Callable[[], T]) -> T:
    """Change the store off the event loop, and wait until every worker and node has seen the change."""
    result = await service.state.usage_queue.run_after_flush(change)
    await asyncio.sleep(2 * (FOLLOW_SECONDS if service.settings.database_url else REFRESH_INTERVAL_SECONDS))
    return result
