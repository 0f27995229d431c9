"""This module serves Anthropic's `POST /v1/messages/count_tokens` and OpenAI's `POST /v1/responses/input_tokens`."""

import asyncio

from fastapi import APIRouter, Request, Response

from adapters import tokens
from adapters.anthropic.deferred_tools import with_loaded_tools
from adapters.request import CallOptions, ChatRequest
from gateway.api.body import openapi_body_from_fields, read_json_body
from gateway.api.dependencies import CallerDep, ModelsDep, ServiceDep
from gateway.api.replies import JsonResponse
from gateway.dialects.anthropic.request import read_request
from gateway.dialects.openai_responses import read_prompt
from gateway.service.models import Models

router = APIRouter(tags=["Chat"])
_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "default", "messages": [{"role": "user", "content": "Hello"}]},
    model={"type": "string"},
    system={"type": ["string", "array"], "items": {"type": "object"}},
    messages={"type": "array", "items": {"type": "object"}},
    tools={"type": "array", "items": {"type": "object"}},
)
_RESPONSES_OPENAPI_BODY = openapi_body_from_fields(
    {"model": "default", "input": "Hello"},
    model={"type": "string"},
    instructions={"type": "string"},
    input={"type": ["string", "array"], "items": {"type": "object"}},
    previous_response_id={"type": "string"},
    tools={"type": "array", "items": {"type": "object"}},
)


@router.post("/v1/messages/count_tokens", openapi_extra=_OPENAPI_BODY)
async def count_tokens(request: Request, models: ModelsDep, caller: CallerDep) -> Response:
    """Estimate the tokens in a prompt. Hobgate makes the estimate itself, so the prompt goes to no provider."""
    chat_request = read_request(await read_json_body(request.receive), CallOptions())
    return JsonResponse({"input_tokens": await estimate_tokens(chat_request, models, caller)})


@router.post("/v1/responses/input_tokens", openapi_extra=_RESPONSES_OPENAPI_BODY)
async def count_input_tokens(request: Request, service: ServiceDep, models: ModelsDep, caller: CallerDep) -> Response:
    """Estimate the tokens in a response's input, with any stored conversation. The prompt goes to no provider."""
    chat_request = await read_prompt(await read_json_body(request.receive), service.state.responses, caller)
    input_tokens = await estimate_tokens(chat_request, models, caller)
    return JsonResponse({"object": "response.input_tokens", "input_tokens": input_tokens})


async def estimate_tokens(chat_request: ChatRequest, models: Models, caller: str) -> int:
    """Return the likely size of a prompt. Raise `GatewayError` if the caller could not use its model."""
    await models.router.look_up(chat_request.model)
    models.router.check_usable(chat_request.model, caller)
    size = await asyncio.to_thread(_measure, chat_request)
    return tokens.likely(size)


def _measure(request: ChatRequest) -> tokens.Size:
    """Return the size of what the model would read, which leaves out the deferred tools that are not loaded."""
    return tokens.measure_chat(with_loaded_tools(request))
