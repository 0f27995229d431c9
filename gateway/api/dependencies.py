from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Depends, Request

from gateway.accounts.keys.key import get_owner
from gateway.api.middleware.keys import get_caller
from gateway.service import Service
from gateway.service.models import Models


async def _service(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


async def _models(request: Request) -> Models:
    service: Service = request.app.state.service
    return service.models


async def _caller(request: Request) -> str:
    return get_caller(request.scope)


async def _owner(request: Request) -> str:
    return get_owner(get_caller(request.scope))


ServiceDep = Annotated[Service, Depends(_service)]
ModelsDep = Annotated[Models, Depends(_models)]
"""FastAPI reads this once for each request, so the request has one view of the providers and aliases."""
CallerDep = Annotated[str, Depends(_caller)]
OwnerDep = Annotated[str, Depends(_owner)]


def own_jobs_only(kind: str, but: Sequence[str] = ()) -> list[Any]:
    """For a router, all of whose `{id}`s must name a job of the caller's. Another's is as unknown as none."""

    async def check(request: Request, service: ServiceDep, owner: OwnerDep) -> None:
        if (job_id := request.path_params.get("id")) is not None and not (
            job_id in but and "/artifacts" in request.url.path
        ):
            await service.agents.call(lambda runtime: runtime.jobs.get(job_id, kind, owner))

    return [Depends(check)]
