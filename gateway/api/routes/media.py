"""This module serves `/v1/audio/transcriptions`, `/v1/images/generations` and `/v1/images/edits`."""

import asyncio
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.kinds import Upload
from adapters.request import Json
from gateway.api.body import MAX_UPLOAD_SECONDS, openapi_body_from_fields, read_json_body
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects import openai_media

router = APIRouter(tags=["Media"])
MAX_FORM_FILES = 20
MAX_FORM_FIELDS = 100
_TEXT_SCHEMA = {"type": "string"}
_FILE_SCHEMA = {"type": "string", "format": "binary"}


def _openapi_form(required: list[str], **properties: Any) -> Json:
    """Build the `openapi_extra` of a route that reads a multipart form."""
    schema = {"type": "object", "required": required, "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


_TRANSCRIPTION_FORM = _openapi_form(
    ["file", "model"],
    file=_FILE_SCHEMA,
    model=_TEXT_SCHEMA,
    language=_TEXT_SCHEMA,
    prompt=_TEXT_SCHEMA,
    response_format=_TEXT_SCHEMA,
)
_GENERATION_BODY = openapi_body_from_fields(
    {"model": "openai:gpt-image-1", "prompt": "A lighthouse"},
    model=_TEXT_SCHEMA,
    prompt=_TEXT_SCHEMA,
    size=_TEXT_SCHEMA,
)
_EDIT_FORM = _openapi_form(
    ["image", "model", "prompt"],
    image=_FILE_SCHEMA,
    mask=_FILE_SCHEMA,
    model=_TEXT_SCHEMA,
    prompt=_TEXT_SCHEMA,
)


@router.post("/v1/audio/transcriptions", openapi_extra=_TRANSCRIPTION_FORM)
async def create_transcription(request: Request) -> Response:
    """Transcribe audio as OpenAI's Transcriptions does, with `local:whisper-tiny` or any provider that can."""
    transcription_request, response_format = openai_media.read_transcription(await _read_form(request))
    write_body = partial(openai_media.write_transcription, response_format=response_format)
    return await serve_unstreamed(request, transcription_request, write_body)


@router.post("/v1/images/generations", openapi_extra=_GENERATION_BODY)
async def create_image(request: Request) -> Response:
    """Generate images from a prompt, as OpenAI's Images does."""
    image_request = openai_media.read_image(await read_json_body(request.receive), is_edit=False)
    return await serve_unstreamed(request, image_request, openai_media.write_images)


@router.post("/v1/images/edits", openapi_extra=_EDIT_FORM)
async def edit_image(request: Request) -> Response:
    """Edit the uploaded images according to a prompt, as OpenAI's Images does."""
    image_request = openai_media.read_image(await _read_form(request), is_edit=True)
    return await serve_unstreamed(request, image_request, openai_media.write_images)


async def _read_form(request: Request) -> Json:
    """Read a multipart form within the time that an upload is allowed."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise invalid_input("Send this as multipart/form-data, as `curl -F` does.")
    try:
        async with asyncio.timeout(MAX_UPLOAD_SECONDS):
            return await _read_form_fields(request)
    except TimeoutError:
        raise GatewayError(ErrorCode.TIMEOUT, f"The request body did not arrive in {MAX_UPLOAD_SECONDS} s.") from None


async def _read_form_fields(request: Request) -> Json:
    """Return a form's texts and files by name. A field whose name ends in `[]` becomes a list."""
    fields: Json = {}
    async with request.form(max_files=MAX_FORM_FILES, max_fields=MAX_FORM_FIELDS) as form:
        for name, item in form.multi_items():
            value = item if isinstance(item, str) else await _read_upload(item)
            if name.endswith("[]"):
                fields.setdefault(name, []).append(value)
            else:
                fields[name] = value
    return fields


async def _read_upload(file: UploadFile) -> Upload:
    return Upload(file.filename or "upload", file.content_type or "application/octet-stream", await file.read())
