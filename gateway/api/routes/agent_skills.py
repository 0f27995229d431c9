"""`/agent/skills` and `/agent/experience`."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, TypeVar

from fastapi import APIRouter, Query, Request, Response
from msgspec.structs import asdict

from gateway.accounts.keys.key import get_owner
from gateway.api.body import described_body, read_json_body
from gateway.api.dependencies import OwnerDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.dialects.fields import Fields
from gateway.service import Service

if TYPE_CHECKING:
    from agent.skills.library import SkillLibrary

router = APIRouter(prefix="/agent", tags=["Agent"])
T = TypeVar("T")
_INSTALL = described_body(
    {"repo_url": "/srv/skills"}, **{name: {"type": "string"} for name in ("repo_url", "alias", "ref")}
)


@router.get("/skills")
async def list_skills(service: ServiceDep) -> Response:
    return JsonResponse({"data": await _with_library(service, lambda library: library.skills())})


@router.post("/skills", openapi_extra=_INSTALL)
async def install_skills(request: Request, service: ServiceDep) -> Response:
    """Copy the skills of a Git repository. No code runs, and no permission is granted."""
    fields = Fields(await read_json_body(request.receive))
    url, alias, ref = fields.require("repo_url", str), fields.take("alias", str), fields.take("ref", str)

    def install(library: "SkillLibrary") -> Response:
        from agent.skills.install import fetch_skills

        skills, problems = fetch_skills(url, alias or None, ref or None, service.settings.variables)
        library.add(skills)
        return JsonResponse({"data": [skill for skill, _ in skills], "problems": problems})

    return await _with_library(service, install)


@router.get("/skills/{name}")
async def read_skill(name: str, service: ServiceDep) -> Response:
    """With the text of its SKILL.md."""

    def read(library: "SkillLibrary") -> Response:
        skill, folder = library.find(name)
        file = folder / "SKILL.md"
        return JsonResponse(asdict(skill) | {"text": file.read_text("utf-8", "replace") if file.is_file() else None})

    return await _with_library(service, read)


@router.delete("/skills/{name}")
async def delete_skill(name: str, service: ServiceDep) -> Response:
    await _with_library(service, lambda library: library.remove(name))
    return JsonResponse({"name": name, "deleted": True})


@router.get("/experience")
async def list_experience(
    service: ServiceDep, owner: OwnerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Response:
    """The key's finished runs, the newest first, each with its `distill_decision`."""
    entries = await _with_library(service, lambda library: library.experience())
    return JsonResponse({"data": [entry for entry in reversed(entries) if get_owner(entry.caller) == owner][:limit]})


async def _with_library(service: Service, work: Callable[["SkillLibrary"], T]) -> T:
    return await service.agents.call(lambda runtime: asyncio.to_thread(work, runtime.skills))
