"""`/v1/audio/transcriptions`, `/v1/images/generations` and `/v1/images/edits`."""

import asyncio
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.kinds import Upload
from adapters.request import Json
from gateway.api.body import UPLOAD_SECONDS, described_body, read_json_body
from gateway.api.unstreamed import serve_unstreamed
from gateway.dialects import openai_media

router = APIRouter(tags=["Media"])
_TEXT, _FILE = {"type": "string"}, {"type": "string", "format": "binary"}


def _described_form(required: list[str], **properties: Any) -> Json:
    schema = {"type": "object", "required": required, "properties": properties}
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": schema}}}}


_SPEECH = _described_form(
    ["file", "model"], file=_FILE, model=_TEXT, language=_TEXT, prompt=_TEXT, response_format=_TEXT
)
_IMAGE = described_body(
    {"model": "openai:gpt-image-1", "prompt": "A lighthouse"}, model=_TEXT, prompt=_TEXT, size=_TEXT
)
_EDIT = _described_form(["image", "model", "prompt"], image=_FILE, mask=_FILE, model=_TEXT, prompt=_TEXT)


@router.post("/v1/audio/transcriptions", openapi_extra=_SPEECH)
async def create_transcription(request: Request) -> Response:
    """OpenAI's Transcriptions, for `local:whisper-tiny` and every provider that has them."""
    asked, form = openai_media.read_transcription(await _read_form(request))
    return await serve_unstreamed(request, asked, lambda start, events: openai_media.write_transcription(events, form))


@router.post("/v1/images/generations", openapi_extra=_IMAGE)
async def create_image(request: Request) -> Response:
    asked = openai_media.read_image(await read_json_body(request.receive), is_edit=False)
    return await serve_unstreamed(request, asked, openai_media.write_images)


@router.post("/v1/images/edits", openapi_extra=_EDIT)
async def edit_image(request: Request) -> Response:
    return await serve_unstreamed(
        request, openai_media.read_image(await _read_form(request), is_edit=True), openai_media.write_images
    )


async def _read_form(request: Request) -> Json:
    """A field whose name ends in `[]` is a list."""
    if not request.headers.get("content-type", "").startswith("multipart/form-data"):
        raise invalid_input("Send this as multipart/form-data, as `curl -F` does.")
    try:
        async with asyncio.timeout(UPLOAD_SECONDS):
            return await _read_fields(request)
    except TimeoutError:
        raise GatewayError(ErrorCode.TIMEOUT, f"The request body did not arrive in {UPLOAD_SECONDS} s.") from None


async def _read_fields(request: Request) -> Json:
    fields: Json = {}
    async with request.form(max_files=20, max_fields=100) as form:
        for name, given in form.multi_items():
            value: Upload | str = given  # type: ignore[assignment]
            if isinstance(given, UploadFile):
                value = Upload(
                    given.filename or "upload", given.content_type or "application/octet-stream", await given.read()
                )
            fields[name] = [*fields.get(name, []), value] if name.endswith("[]") else value
    return fields
