"""The ASGI application: routes inside, checks around them."""

import json
from collections.abc import Awaitable
from functools import partial
from importlib.metadata import version
from importlib.resources import files
from typing import Any

from fastapi import FastAPI
from fastapi_offline import FastAPIOffline
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from bridges.network.locality import is_loopback
from gateway.api.failures import HANDLED, Failure, handle_failure
from gateway.api.interruption import Interruptible
from gateway.api.middleware.hosts import HostCheck
from gateway.api.middleware.keys import KeyCheck
from gateway.api.middleware.origins import OriginCheck
from gateway.api.middleware.request_id import RequestId
from gateway.api.middleware.size_limit import SizeLimit
from gateway.api.replies import MESSAGES_PATH
from gateway.api.routes import (
    agent_runs,
    agent_sessions,
    agent_skills,
    agent_tools,
    agent_uploads,
    cache,
    console,
    documents,
    embeddings,
    evaluations,
    inventory,
    local_models,
    measurements,
    media,
    models,
    providers,
    status,
    stored_responses,
    token_count,
    usage,
)
from gateway.api.routes.chat import ChatRoute
from gateway.dialects import anthropic, openai_chat, openai_responses
from gateway.service import Service

_ROUTES = (
    *(stored_responses, token_count, embeddings, media, models, local_models, providers),
    *(agent_runs, agent_tools, agent_sessions, agent_skills, agent_uploads),
    *(inventory, evaluations, measurements, documents),
    *(cache, usage, status, console),
)


def create_app(
    service: Service, api_key: str | None, open_requests: set[Interruptible], watchers: set[Interruptible]
) -> ASGIApp:
    """An app for HTTP alone: serve it inside `service.running()`, with lifespan and WebSockets off."""
    server = service.settings.server
    chat = partial(ChatRoute, current_router=service.current_router, open_requests=open_requests)
    chats = {
        "/v1/chat/completions": chat(openai_chat.read),
        "/v1/responses": chat(
            partial(openai_responses.read, service.state.responses), store=service.state.responses.store
        ),
        MESSAGES_PATH: chat(anthropic.read),
    }
    routes = _routes(service, chats, open_requests, watchers)
    app: ASGIApp = SizeLimit(_chat_first(chats, routes))
    keyless = HostCheck(app, server.allowed_hosts) if is_loopback(server.host) or server.no_auth else None
    app = routes.state.key_check = KeyCheck(app, service.state.keyring, service.state.rate_limiter, api_key, keyless)
    app = OriginCheck(app, server.allowed_origins)
    return RequestId(app)


def _chat_first(chats: dict[str, ChatRoute], others: FastAPI) -> ASGIApp:
    """The hot path goes around FastAPI's own layers."""

    def dispatch(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return (chats.get(scope["path"], others) if scope["method"] == "POST" else others)(scope, receive, send)

    return dispatch


def _routes(
    service: Service, chats: dict[str, ChatRoute], open_requests: set[Interruptible], watchers: set[Interruptible]
) -> FastAPI:
    app = FastAPIOffline(
        title="Hobgate",
        version=version("hobgate"),
        summary="One address on localhost for every language model you use.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"default": {"model": Failure, "description": "An error."}},
        exception_handlers=dict.fromkeys(HANDLED, handle_failure),
    )
    app.state.service = service
    app.state.watchers = watchers
    app.state.open_requests = open_requests
    for path, chat in chats.items():
        app.router.routes.append(Route(path, chat, methods=["POST"]))  # For its 405 and its redirect.
    for module in _ROUTES:
        app.include_router(module.router)
    _describe_chat(app)
    return app


def _describe_chat(app: FastAPI) -> None:
    """FastAPI cannot see into a plain ASGI route, so those are described in a file."""
    describe_the_rest = app.openapi
    chats = json.loads(files("gateway.api.routes").joinpath("chat.openapi.json").read_bytes())

    def describe() -> dict[str, Any]:
        description = describe_the_rest()
        return description | {"paths": chats | description["paths"]}

    app.openapi = describe  # type: ignore[method-assign]
