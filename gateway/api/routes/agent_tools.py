"""`/agent/tools`."""

from fastapi import APIRouter, Request, Response

from gateway.api.body import described_body, read_json_body
from gateway.api.dependencies import CallerDep, ServiceDep
from gateway.api.interruption import Interruptible
from gateway.api.replies import JsonResponse
from gateway.api.routes.agent_runs import usable_model
from gateway.dialects.fields import Fields
from gateway.providers.names import DEFAULT_ALIAS

router = APIRouter(prefix="/agent/tools", tags=["Agent"])
_CALL = described_body(
    {"arguments": {}}, arguments={"type": "object"}, approve={"type": "boolean"}, model={"type": "string"}
)


@router.get("")
async def list_tools(service: ServiceDep) -> Response:
    """Each tool, the plugins and MCP servers that cannot be used, and the kind of sandbox."""
    return JsonResponse(await service.agents.call(lambda runtime: runtime.describe_tools()))


@router.post("/{name}", openapi_extra=_CALL)
async def call_tool(name: str, request: Request, service: ServiceDep, caller: CallerDep) -> Response:
    """One call, under the same contract and policy. `model` is for a tool that asks one."""
    fields = Fields(await read_json_body(request.receive))
    arguments, approve = fields.take("arguments", dict) or {}, bool(fields.take("approve", bool))
    named = fields.take("model", str)
    model = await usable_model(named, service, caller) if named else DEFAULT_ALIAS
    outcome = None  # Stays only if the client has left.
    async with Interruptible(request.receive, request.app.state.open_requests):
        outcome = await service.agents.call(lambda runtime: runtime.call_tool(name, arguments, approve, model, caller))
    return JsonResponse(outcome)
