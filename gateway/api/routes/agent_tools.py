"""This module lists the agent's tools, and calls one outside any run, at `/agent/tools`."""

from fastapi import APIRouter, Request, Response

from gateway.api.agent_bodies import ToolCallBody
from gateway.api.body import openapi_body, read_body_as
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.interruption import Interruptible
from gateway.api.replies import JsonResponse
from gateway.api.routes.agent_runs import check_agent_model
from gateway.providers.names import DEFAULT_ALIAS

router = APIRouter(prefix="/agent/tools", tags=["Agent"])


@router.get("")
async def list_tools(service: ServiceDep) -> Response:
    """List each tool, the plugins and MCP servers that cannot be used, and the kind of sandbox."""
    return JsonResponse(await service.agents.tools.describe())


@router.post("/{name}", openapi_extra=openapi_body(ToolCallBody, required=True))
async def call_tool(name: str, request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """Call one tool, under the same checks and policy as in a run. `model` is for a tool that asks a model.

    With the `approval_id` of an earlier reply, `approve` covers only the preview in that reply. If the file has changed
    since, a new preview is returned. Without an `approval_id`, `approve` covers whatever the call does.
    """
    body = await read_body_as(request, ToolCallBody, required=True)
    if body.model:
        await check_agent_model(body.model, service, caller)
    model = body.model or DEFAULT_ALIAS
    outcome = None  # This value is sent only if the client has left.
    async with Interruptible(request.receive, request.app.state.open_requests):
        outcome = await service.agents.tools.call(
            name, body.arguments, approve=body.approve, approval_id=body.approval_id, model=model, caller=caller
        )
    return JsonResponse(outcome)
