"""This module defines what FastAPI injects into the routes.

Its functions are `async`, because FastAPI would run a plain function in a thread.
"""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Request

from gateway.accounts.keys.key import get_owner
from gateway.api.middleware.keys import get_caller
from gateway.service import Service
from gateway.service.models import Models


async def _provide_service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _provide_models(request: Request) -> Models:
    service: Service = request.app.state.service
    return service.models


async def _provide_caller(request: Request) -> str:
    return get_caller(request.scope)


async def _provide_owner(request: Request) -> str:
    return get_owner(get_caller(request.scope))


ServiceDep = Annotated[Service, Depends(_provide_service)]
ModelsDep = Annotated[Models, Depends(_provide_models)]
"""FastAPI resolves this dependency once for each request, so the request has one view of the providers and aliases."""
CallerDep = Annotated[str, Depends(_provide_caller)]
"""The caller is the id of the request's stored key, or else the hash of whatever key the request sent."""
OwnerDep = Annotated[str, Depends(_provide_owner)]
"""The owner says whose data a request may see. It is empty for every caller that has no stored key."""


def own_jobs_only(kind: str, artifacts_only_ids: Sequence[str] = ()) -> list[Any]:
    """Return the dependencies of a router in which every `{id}` must name one of the caller's jobs of this kind.

    Another owner's job gets the same 404 as a job that does not exist. `artifacts_only_ids` name no job, and are let
    through to the routes for artifacts.
    """

    async def check_owner(request: Request, service: ServiceDep, owner: OwnerDep) -> None:
        job_id = request.path_params.get("id")
        if job_id is None:
            return
        if job_id in artifacts_only_ids and "/artifacts" in request.url.path:
            return
        await service.jobs.get(job_id, kind, owner)

    return [Depends(check_owner)]
