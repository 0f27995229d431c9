"""This module builds the ASGI application: the routes, and the middleware around them."""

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
from gateway.api.failures import HANDLED_EXCEPTIONS, Failure, handle_failure
from gateway.api.interruption import Interruptible
from gateway.api.middleware.decompression import Decompression
from gateway.api.middleware.gemini_models import GeminiModelsPath
from gateway.api.middleware.hosts import HostCheck
from gateway.api.middleware.keys import KeyCheck
from gateway.api.middleware.origins import OriginCheck
from gateway.api.middleware.own_requests import OwnRequestCheck
from gateway.api.middleware.request_id import RequestId
from gateway.api.middleware.size_limit import SizeLimit
from gateway.api.refusals import count_refusal
from gateway.api.routes import (
    agent_runs,
    agent_sessions,
    agent_skills,
    agent_tools,
    agent_uploads,
    cache,
    chats,
    console,
    embeddings,
    eval_documents,
    evaluations,
    gemini,
    inventory,
    keys,
    local_models,
    measurements,
    media,
    models,
    ollama,
    privacy,
    providers,
    reload,
    rerank,
    speech,
    status,
    stored_responses,
    token_count,
    usage,
)
from gateway.api.routes.chat import ChatRoute
from gateway.api.routes.ollama.chat import OllamaChatRoute
from gateway.dialects import table
from gateway.service import Service

# /docs lists the routes in this order.
_ROUTE_MODULES = (
    stored_responses,
    token_count,
    embeddings,
    rerank,
    media,
    speech,
    models,
    local_models,
    ollama,
    gemini,
    providers,
    agent_runs,
    agent_tools,
    agent_sessions,
    agent_skills,
    agent_uploads,
    inventory,
    evaluations,
    measurements,
    eval_documents,
    chats,
    privacy,
    cache,
    usage,
    keys,
    status,
    reload,
    console,
)


def create_app(
    service: Service, api_key: str | None, open_requests: set[Interruptible], watchers: set[Interruptible]
) -> ASGIApp:
    """Build the application. Serve it inside `service.running()`, with lifespan and WebSockets turned off.

    Requests in progress add themselves to `open_requests`, and requests that only follow a job add themselves to
    `watchers`, so that the server can interrupt them when it shuts down.
    """
    server_settings = service.settings.server
    chat_routes = {}
    for dialect in table.DIALECTS.rows:
        route_class = OllamaChatRoute if dialect in (table.OLLAMA_CHAT, table.OLLAMA_GENERATE) else ChatRoute
        for path in dialect.paths:
            chat_routes[path] = route_class(dialect, service, open_requests)

    fastapi_app = _create_fastapi_app(chat_routes)
    fastapi_app.state.service = service
    fastapi_app.state.open_requests = open_requests
    fastapi_app.state.watchers = watchers

    # A request passes through RequestId, OwnRequestCheck, OriginCheck, GeminiModelsPath, KeyCheck, HostCheck (if there
    # are no keys), SizeLimit and Decompression.
    on_refusal = partial(count_refusal, service.state)
    decompression = Decompression(_bypass_fastapi_for_chat(chat_routes, fastapi_app), on_refusal)
    size_limit = SizeLimit(decompression, on_refusal)
    keyless_app = None
    if is_loopback(server_settings.host) or server_settings.no_auth:
        keyless_app = HostCheck(size_limit, server_settings.allowed_hosts)
    key_check = KeyCheck(
        size_limit, service.state.keyring, service.state.rate_limiter, api_key, keyless_app, on_refusal
    )
    fastapi_app.state.key_check = key_check
    return RequestId(OwnRequestCheck(OriginCheck(GeminiModelsPath(key_check), server_settings.allowed_origins)))


def _bypass_fastapi_for_chat(chat_routes: dict[str, ChatRoute], fastapi_app: FastAPI) -> ASGIApp:
    """Return an app that sends a POST to an exact chat path straight to its route, which saves FastAPI's layers."""
    exact_routes = {path: route for path, route in chat_routes.items() if "{" not in path}

    def dispatch(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        chat_route = exact_routes.get(scope["path"])
        if chat_route is not None and scope["method"] == "POST":
            return chat_route(scope, receive, send)
        return fastapi_app(scope, receive, send)

    return dispatch


def _create_fastapi_app(chat_routes: dict[str, ChatRoute]) -> FastAPI:
    app = FastAPIOffline(
        title="Hobgate",
        version=version("hobgate"),
        summary="One address on localhost for every language model you use.",
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        responses={"default": {"model": Failure, "description": "An error."}},
        exception_handlers=dict.fromkeys(HANDLED_EXCEPTIONS, handle_failure),
    )
    # FastAPI routes the chat paths that have placeholders. For every chat path, it also answers a wrong method
    # with 405, and redirects a trailing slash.
    for path, chat_route in chat_routes.items():
        app.router.routes.append(Route(path, chat_route, methods=["POST"]))
    for module in _ROUTE_MODULES:
        app.include_router(module.router)
    _add_chat_paths_to_openapi(app)
    return app


def _add_chat_paths_to_openapi(app: FastAPI) -> None:
    """Add the chat paths to the OpenAPI description from a file, since FastAPI cannot describe a plain ASGI route."""
    generate_openapi = app.openapi
    chat_paths = json.loads(files("gateway.api.routes").joinpath("chat.openapi.json").read_bytes())

    def openapi_with_chat_paths() -> dict[str, Any]:
        description = generate_openapi()
        return description | {"paths": chat_paths | description["paths"]}

    app.openapi = openapi_with_chat_paths  # type: ignore[method-assign]
