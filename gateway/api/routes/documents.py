"""`/prompts`, `/rubrics` and `/tests`."""

from typing import Any

from fastapi import APIRouter, Request, Response

from adapters import jsontext
from gateway.api.body import body_as, openapi_body
from gateway.api.dependencies import ServiceDep
from gateway.api.replies import JsonResponse
from gateway.evals.requests import Prompt, Rubric, SavedTest
from gateway.service import Service

router = APIRouter(tags=["Measurements"])


async def _stored(service: Service, function: str, *arguments: Any) -> Any:
    """Calls that function of `stores.documents`, which is slow to import."""

    def work(db: Any) -> Any:
        from gateway.evals import document_store as documents

        return getattr(documents, function)(db, *arguments)

    return await service.agents.call(lambda runtime: runtime.jobs.database.run(work))


def _add_routes(kind: str, shape: type[Prompt | Rubric | SavedTest]) -> None:
    path = f"/{kind}s"

    @router.get(path, name=f"list_{kind}s")
    async def listing(service: ServiceDep) -> Response:
        """The last version of each."""
        return JsonResponse({"data": await _stored(service, "latest", kind)})

    @router.post(path, status_code=201, name=f"save_{kind}", openapi_extra=openapi_body(shape))
    async def save(request: Request, service: ServiceDep) -> Response:
        """A name that is known gets a new version, unless nothing has changed."""
        body = jsontext.decode(jsontext.encode(await body_as(request, shape)))
        if shape is SavedTest:
            await service.agents.call(lambda runtime: runtime.lab.check_test(body))
        return JsonResponse(await _stored(service, "save", kind, body.pop("name"), body), 201)

    @router.get(path + "/{name}", name=f"read_{kind}")
    async def read(name: str, service: ServiceDep) -> Response:
        """The last version, or that in `NAME@VERSION`."""
        return JsonResponse(await _stored(service, "find", kind, name))

    @router.get(path + "/{name}/versions", name=f"list_{kind}_versions")
    async def versions(name: str, service: ServiceDep) -> Response:
        found = await _stored(service, "find", kind, name)
        return JsonResponse({"data": await _stored(service, "versions", kind, found["name"])})

    @router.delete(path + "/{name}", name=f"delete_{kind}")
    async def delete(name: str, service: ServiceDep) -> Response:
        """With all its versions. Evaluations keep their own copy."""
        await _stored(service, "remove", kind, name)
        return JsonResponse({"name": name, "deleted": True})


_add_routes("prompt", Prompt)
_add_routes("rubric", Rubric)
_add_routes("test", SavedTest)
