"""This module manages the agent's skills and its record of past runs, at `/agent/skills` and `/agent/experience`."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from gateway.api.agent_bodies import InstallSkillsBody
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import OwnerDep, ServiceDep
from gateway.api.replies import JsonResponse

router = APIRouter(prefix="/agent", tags=["Agent"])


@router.get("/skills")
async def list_skills(service: ServiceDep) -> Response:
    """List the installed and the learned skills."""
    return JsonResponse({"data": await service.agents.skills.list_all()})


@router.post("/skills", openapi_extra=openapi_body(InstallSkillsBody, required=True))
async def install_skills(request: Request, service: ServiceDep) -> Response:
    """Copy the skills of a Git repository. No code runs, and no permission is granted."""
    body = await read_body_as(request, InstallSkillsBody, required=True)
    skills, problems = await service.agents.skills.install(body.repo_url, body.alias or None, body.ref or None)
    return JsonResponse({"data": skills, "problems": problems})


@router.get("/skills/{name}")
async def read_skill(name: str, service: ServiceDep) -> Response:
    """Return the skill with the text of its SKILL.md."""
    return JsonResponse(await service.agents.skills.read(name))


@router.delete("/skills/{name}")
async def delete_skill(name: str, service: ServiceDep) -> Response:
    await service.agents.skills.delete(name)
    return JsonResponse({"name": name, "deleted": True})


@router.get("/experience")
async def list_experience(
    service: ServiceDep, owner: OwnerDep, limit: Annotated[int, Query(ge=1, le=1000)] = 100
) -> Response:
    """List the key's finished runs, the newest first, each with its `distill_decision`."""
    return JsonResponse({"data": await service.agents.skills.list_experience(owner, limit)})
