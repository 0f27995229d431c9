"""This module connects a command to the running server or, if there is none, to one inside the command."""

import logging
import secrets
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any, TypeAlias

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from adapters.transport.network import direct_http_options
from gateway.config.logs import configure_logging
from gateway.config.privacy import NAME_KIND
from gateway.config.redaction import Redactor
from gateway.config.settings import Settings
from gateway.config.variables import server_address
from gateway.server.run import serve_privately
from gateway.service import Service

# httpx is imported on first use, because `hobgate serve` loads this module too and does not need it.
if TYPE_CHECKING:
    import httpx

Client: TypeAlias = "httpx.AsyncClient"
MAX_REPLY_SECONDS = 7200  # The server bounds each wait more tightly, because it knows what it waits for.


def server_url(settings: Settings) -> str:
    return server_address(settings.variables.get("HOBGATE_URL", f"127.0.0.1:{settings.server.port}"))


async def fetch_health(url: str, variables: Mapping[str, str]) -> Json | None:
    """Return the server's `/health`, or None if no Hobgate answers. No other program is then sent a key or prompt."""
    import httpx

    try:
        async with _create_client(url, None, variables) as client:
            health = (await client.get("/health", timeout=2)).json()
    except (httpx.HTTPError, httpx.InvalidURL, ValueError):
        return None
    return health if isinstance(health, dict) and health.get("service") == "hobgate" else None


@asynccontextmanager
async def connect(settings: Settings, model: str = "", *, same_workspace: bool = False) -> AsyncIterator[Client]:
    """Yield a client of the running server, or of a private one that lasts for the block.

    With `same_workspace`, a running server on another workspace does not count. A private server downloads the
    embedded model only if `model` leads to it.
    """
    url = server_url(settings)
    key = settings.api_key
    async with AsyncExitStack() as stack:
        health = await fetch_health(url, settings.variables)
        if not health or (same_workspace and health.get("workspace_id") != settings.workspace_id):
            key = secrets.token_urlsafe()
            service = Service(settings)
            service.withdraw_keys()
            configure_logging(service.state.redact, logging.WARNING if model else logging.CRITICAL)
            is_local = any(target.provider.is_embedded for target in service.models.names.resolve(model))
            pull = is_local and not settings.server.no_pull
            url = await stack.enter_async_context(serve_privately(service, key, pull=pull))
        yield await stack.enter_async_context(_open_client(url, key, settings.variables))


@asynccontextmanager
async def connect_to_running(settings: Settings) -> AsyncIterator[Client]:
    """Yield a client of the running server, or raise `GatewayError` if there is none."""
    url = server_url(settings)
    if not await fetch_health(url, settings.variables):
        message = f"No Hobgate runs at {Redactor(())(url)}. If it is elsewhere, set HOBGATE_PORT or HOBGATE_URL."
        if "port" in settings.config.table("server").values:
            message += " If you have changed server.port, a running server keeps its old port until a restart."
        raise GatewayError(ErrorCode.NETWORK_ERROR, message)
    async with _open_client(url, settings.api_key, settings.variables) as client:
        yield client


@asynccontextmanager
async def _open_client(url: str, key: str | None, variables: Mapping[str, str]) -> AsyncIterator[Client]:
    import httpx

    try:
        async with _create_client(url, key, variables) as client:
            yield client
    except httpx.HTTPError as error:
        message = f"The connection to the server failed ({type(error).__name__})."
        raise GatewayError(ErrorCode.NETWORK_ERROR, message) from error


async def call(
    client: Client, method: str, path: str, body: Json | None = None, headers: Mapping[str, str] | None = None
) -> Json:
    """Send one request and return its JSON reply, or raise the error that the reply holds."""
    content = None if body is None else jsontext.encode(body)
    response = await client.request(method, path, content=content, headers=headers)
    document: Json = response.json()
    # A provider's refusal of its own key comes without this header. The server's own words explain an expired key.
    if "www-authenticate" in response.headers and "expired" not in response.text:
        message = "The running server needs a key. Set HOBGATE_API_KEY to one of its keys."
        raise GatewayError(ErrorCode.PERMISSION_DENIED, message)
    if response.is_error:
        raise_if_error(document)
    return document


async def fetch_privacy(client: Client) -> Json:
    """Return the server's privacy settings, or raise `GatewayError` if it is too old to hide anything."""
    try:
        return await call(client, "GET", "/privacy")
    except GatewayError as error:
        if error.code is not ErrorCode.FILE_NOT_FOUND:
            raise
        raise error.reworded("The running server is of an older version, which hides nothing. Restart it.") from None


async def request_hiding(client: Client, kinds: Collection[str]) -> dict[str, str]:
    """Return the headers that make the server hide these kinds of value, whatever its own settings are."""
    if not kinds:
        return {}
    await fetch_privacy(client)
    if NAME_KIND in kinds:  # If the model cannot be had, the command says so now, and not an agent on every turn.
        await call(client, "POST", "/privacy/scan", {"text": "Is the model there?", "hide": [NAME_KIND]})
    return {"x-hobgate-hide": " ".join(kinds)}  # Gemini CLI would take a comma for the end of the header.


async def call_once(settings: Settings, method: str, path: str, body: Json | None = None) -> Json:
    """Connect, send one request, and disconnect."""
    async with connect(settings) as client:
        return await call(client, method, path, body)


def raise_if_error(document: Any) -> None:
    error = document.get("error")
    if error:
        raise GatewayError(ErrorCode(error["code"]), error["message"])


def _create_client(url: str, key: str | None, variables: Mapping[str, str]) -> Client:
    import httpx

    return httpx.AsyncClient(
        base_url=url,
        headers={"authorization": f"Bearer {key}"} if key else {},
        timeout=httpx.Timeout(MAX_REPLY_SECONDS, connect=5),
        **direct_http_options(url, variables),
    )
