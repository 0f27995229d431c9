"""This module serves `/privacy`, which says what is hidden from remote models, and previews a text."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from pydantic import BaseModel

from adapters.errors import invalid_input
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.dependencies import ModelsDep, OwnerDep
from gateway.api.interruption import CLIENT_CLOSED_REQUEST, Interruptible
from gateway.api.replies import JsonResponse
from gateway.config.privacy import PATTERN_KINDS, PrivacySettings, parse_kinds
from gateway.dialects.fields import Fields

router = APIRouter(tags=["Privacy"])
_OPENAPI_BODY = openapi_body_from_fields(
    {"text": "Write to ada@example.com."},
    text={"type": "string"},
    hide={"type": "array", "items": {"type": "string"}},
)


class PrivacyReport(BaseModel):
    hide: list[str]
    terms: int
    allow: int
    action: Literal["replace", "block", "local"]


class Found(BaseModel):
    kind: str
    start: int
    end: int


class ScanResult(BaseModel):
    text: str
    found: list[Found]


@router.get("/privacy")
async def read_privacy(models: ModelsDep) -> PrivacyReport:
    """Return the settings in force. The terms and the allowed values are only counted."""
    settings = models.privacy.settings
    return PrivacyReport(
        hide=list(settings.kinds), terms=len(settings.terms), allow=len(settings.allow), action=settings.action
    )


@router.post("/privacy/scan", openapi_extra=_OPENAPI_BODY, response_model=ScanResult)
async def scan(request: Request, models: ModelsDep, owner: OwnerDep) -> Response:
    """Return a text as a remote model would get it, and where each value stands in the original, in characters.

    `hide` lists the kinds to look for. By default those are the ones in force, or all but `name` while hiding is off.
    """
    fields = Fields(await read_json_body(request.receive))
    text = fields.require("text", str)
    kinds = _choose_kinds(fields.take("hide", list), models.privacy.settings)
    async with Interruptible(request.receive, request.app.state.open_requests):
        preview = await models.privacy.preview(text, kinds, owner)
        found = [{"kind": finding.kind, "start": finding.start, "end": finding.end} for finding in preview.findings]
        return JsonResponse({"text": preview.text, "found": found})
    return Response(status_code=CLIENT_CLOSED_REQUEST)


def _choose_kinds(requested: list[object] | None, settings: PrivacySettings) -> tuple[str, ...]:
    if requested is None:
        return settings.kinds if settings.is_on else PATTERN_KINDS
    try:
        return parse_kinds(map(str, requested))
    except ValueError as error:
        raise invalid_input(str(error), "hide") from None
