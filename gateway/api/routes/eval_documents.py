"""This module serves the named, versioned documents that evaluations use, at `/prompts`, `/rubrics` and `/tests`."""

from fastapi import APIRouter, Request, Response

from adapters import jsontext
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import ServiceDep
from gateway.api.replies import JsonResponse
from gateway.evals.requests import Prompt, Rubric, SavedTest

router = APIRouter(tags=["Measurements"])


def _add_routes(kind: str, body_type: type[Prompt | Rubric | SavedTest]) -> None:
    """Add the routes for one kind of document."""
    path = f"/{kind}s"

    @router.get(path, name=f"list_{kind}s")
    async def list_documents(service: ServiceDep) -> Response:
        """List the last version of each name."""
        return JsonResponse({"data": await service.evals.documents.list_latest(kind)})

    @router.post(path, status_code=201, name=f"save_{kind}", openapi_extra=openapi_body(body_type))
    async def save_document(request: Request, service: ServiceDep) -> Response:
        """Save the body under its name. A known name gets a new version, unless nothing has changed."""
        body = await read_body_as(request, body_type)
        # The document is compared with its stored version, so it must be in the form in which JSON loads.
        document = jsontext.decode(jsontext.encode(body))
        if body_type is SavedTest:
            await service.evals.check_test(document)
        name = document.pop("name")
        return JsonResponse(await service.evals.documents.save(kind, name, document), 201)

    @router.get(path + "/{name}", name=f"read_{kind}")
    async def read_document(name: str, service: ServiceDep) -> Response:
        """Return the last version, or the one that `NAME@VERSION` names."""
        return JsonResponse(await service.evals.documents.find(kind, name))

    @router.get(path + "/{name}/versions", name=f"list_{kind}_versions")
    async def list_versions(name: str, service: ServiceDep) -> Response:
        """List every version of the name, the newest first."""
        return JsonResponse({"data": await service.evals.documents.list_versions(kind, name)})

    @router.delete(path + "/{name}", name=f"delete_{kind}")
    async def delete_document(name: str, service: ServiceDep) -> Response:
        """Delete every version of the name. Evaluations keep their own copy."""
        await service.evals.documents.delete(kind, name)
        return JsonResponse({"name": name, "deleted": True})


_add_routes("prompt", Prompt)
_add_routes("rubric", Rubric)
_add_routes("test", SavedTest)
