"""This module serves `/chats`, where the console keeps each key's chats and their images."""

import re
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.api.body import openapi_body, read_body, read_body_as
from gateway.api.dependencies import OwnerDep, ServiceDep
from gateway.api.replies import INERT_HEADERS, JsonResponse
from gateway.chats.chat import ID_PATTERN, Rename, Save

router = APIRouter(prefix="/chats", tags=["Chats"])
MAX_IMAGE_BYTES = 20_000_000
MAX_SEARCH_CHARS = 200
MAX_PAGE_CHATS = 5000
MAX_OFFSET_CHATS = 1_000_000

Id = Annotated[str, Path(pattern=ID_PATTERN)]
_IMAGE_TYPE = re.compile(r"image/[a-z0-9.+-]{1,50}")
_IMAGE_BODY = {"requestBody": {"content": {"image/*": {"schema": {"type": "string", "format": "binary"}}}}}
_IMAGE_HEADERS = INERT_HEADERS | {"content-disposition": "attachment", "cache-control": "no-store"}


@router.get("")
async def list_chats(
    service: ServiceDep,
    owner: OwnerDep,
    search: Annotated[str, Query(max_length=MAX_SEARCH_CHARS)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE_CHATS)] = 50,
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET_CHATS)] = 0,
) -> Response:
    """List the key's chats, the last changed first. Each word of `search` must be in the title or the messages."""
    return JsonResponse(await service.state.chats.read(owner, lambda chats: chats.list_chats(search, limit, offset)))


@router.post("/images", status_code=201, openapi_extra=_IMAGE_BODY)
async def add_chat_image(request: Request, service: ServiceDep, owner: OwnerDep) -> Response:
    """Store the body as an image, and return the `id` by which a chat names it. It lasts while a chat does so."""
    data = await read_body(request.receive)
    media_type = request.headers.get("content-type", "").partition(";")[0].strip().lower()
    if not _IMAGE_TYPE.fullmatch(media_type):
        raise GatewayError(ErrorCode.INVALID_INPUT, "Send an image's Content-Type, such as image/png.", status=415)
    if not data:
        raise invalid_input("The image is empty.")
    if len(data) > MAX_IMAGE_BYTES:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"The image is over {MAX_IMAGE_BYTES // 10**6} MB.", status=413)
    image_id = await service.state.chats.write(owner, lambda chats: chats.add_image(media_type, data))
    return JsonResponse({"id": image_id}, 201)


@router.get("/images/{id}")
async def read_chat_image(id: Id, service: ServiceDep, owner: OwnerDep) -> Response:
    """Return one of the key's images."""
    media_type, data = await service.state.chats.read(owner, lambda chats: chats.read_image(id))
    return Response(data, headers=_IMAGE_HEADERS, media_type=media_type)


@router.get("/{id}")
async def read_chat(id: Id, service: ServiceDep, owner: OwnerDep) -> Response:
    """Return the chat with its `content`, and the `revision` that the next save must name in `replaces`."""
    return JsonResponse(await service.state.chats.read(owner, lambda chats: chats.read_chat(id)))


@router.put("/{id}", openapi_extra=openapi_body(Save, required=True))
async def save_chat(id: Id, request: Request, service: ServiceDep, owner: OwnerDep) -> Response:
    """Create or replace the chat. The answer is a 409 if its stored revision is not among `replaces`."""
    save = await read_body_as(request, Save, required=True)
    return JsonResponse(await service.state.chats.write(owner, lambda chats: chats.save_chat(id, save)))


@router.patch("/{id}", openapi_extra=openapi_body(Rename, required=True))
async def rename_chat(id: Id, request: Request, service: ServiceDep, owner: OwnerDep) -> Response:
    """Give the chat a title. Until it has one, its first words stand for it."""
    rename = await read_body_as(request, Rename, required=True)
    title = rename.title.strip()
    if not title:
        raise invalid_input("The title is blank.", "title")
    return JsonResponse(await service.state.chats.write(owner, lambda chats: chats.rename_chat(id, title)))


@router.delete("/{id}")
async def delete_chat(id: Id, service: ServiceDep, owner: OwnerDep) -> Response:
    """Delete the chat, and those of its images that no other chat uses."""
    await service.state.chats.write(owner, lambda chats: chats.delete_chat(id))
    return JsonResponse({"id": id, "deleted": True})
