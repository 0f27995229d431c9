"""Asks the server at a local address whether it passes prompts on to a cloud."""

import asyncio
import logging
import math
import time
from dataclasses import replace
from http import HTTPStatus
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import msgspec

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from gateway.providers.reports import HobgateReport, LiteLLMReport, OllamaReport, Report
from gateway.providers.row import ServerKind

if TYPE_CHECKING:
    from gateway.providers.report_client import ReportClient

log = logging.getLogger(__name__)

MAX_LOOK_UP_SECONDS = 10
MAX_REPORT_AGE_SECONDS = 0.1
"""A request that has waited longer than this since its look-up, in a queue or for a retry, has another."""
MAX_IDENTIFICATION_AGE_SECONDS = 60
"""A server that gave no report is asked again after this long, since another program may have taken its port."""

_ROUTES: dict[ServerKind, tuple[str, type[Report]]] = {
    "ollama": ("api/tags", OllamaReport),
    "hobgate": ("v1/models", HobgateReport),
    "litellm": ("v1/model/info", LiteLLMReport),
}
_NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)


class _OllamaVersion(msgspec.Struct):
    version: str


class LocalServer:
    """The latest report of one endpoint. Requests that arrive during a look-up share it."""

    def __init__(self, endpoint: Endpoint, kind: ServerKind | None) -> None:
        """With no `kind`, the server is identified by what it answers."""
        address = urlsplit(endpoint.base_url)
        root = address._replace(path=address.path.removesuffix("/v1")).geturl()
        self._endpoint = replace(endpoint, base_url=root)
        self._configured_kind = kind
        self.kind = kind
        self.report: Report | None = None
        self.failure: GatewayError | None = None
        """Why the latest look-up gave no report. An earlier `report` is kept."""
        self._client: ReportClient | None = None
        self._task: asyncio.Task[None] | None = None
        self._finished_at = -math.inf
        self._reports_nothing_until = -math.inf
        self._has_answered = False
        self._has_warned = False

    def needs_look_up(self) -> bool:
        """Return False for a server that was lately found to report nothing, so that its requests wait for nothing."""
        return time.monotonic() >= self._reports_nothing_until

    def is_fresh(self) -> bool:
        return time.monotonic() - self._finished_at < MAX_REPORT_AGE_SECONDS

    async def look_up(self) -> None:
        """Update `report`, or else set `failure`."""
        if not self.needs_look_up():
            return
        if self._task is None or self._task.done():
            self._task = asyncio.create_task(self._update())
        await asyncio.shield(self._task)

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()
        if self._client:
            await self._client.aclose()

    async def _update(self) -> None:
        if self._client is None:
            self._client = await asyncio.to_thread(_new_client, self._endpoint)
        try:
            async with asyncio.timeout(MAX_LOOK_UP_SECONDS):
                self.report = await self._read_report(self._client)
            self.failure = None
            self._has_answered = True
        except TimeoutError:
            self._note_timeout()
        except GatewayError as error:
            self.failure = error.reworded(error.message)  # The copy has no traceback, and so keeps no reply alive.
            if isinstance(error.__cause__, ConnectionRefusedError):
                self.kind = self._configured_kind  # The next program to listen on this port may be another.
                self._has_answered = False
        self._finished_at = time.monotonic()

    def _note_timeout(self) -> None:
        if self._has_answered and self.kind is None:
            # This server had nothing to report before, and some servers answer nothing while they generate.
            self.failure = None
            self._reports_nothing_until = time.monotonic() + MAX_IDENTIFICATION_AGE_SECONDS
        else:
            self.failure = self._unknown(ErrorCode.TIMEOUT, f"It did not answer within {MAX_LOOK_UP_SECONDS} s.")

    async def _read_report(self, client: "ReportClient") -> Report | None:
        if self.kind is None:
            self.kind = await self._identify(client)
        if self.kind is None:
            return None
        path, document_type = _ROUTES[self.kind]
        answer = await client.get(path, document_type)
        if not isinstance(answer, GatewayError):
            return answer
        if self.report is None and answer.provider_status in _NO_SUCH_ROUTE:
            self._note_missing_route(path)
            return None
        cause = f"GET /{path} failed. {answer.message}"
        if answer.code is ErrorCode.PERMISSION_DENIED:
            raise self._unknown(answer.code, cause, answer.status)
        raise self._unknown(ErrorCode.NETWORK_ERROR, cause)

    def _note_missing_route(self, path: str) -> None:
        """Warn of a server that has never had the route: it imitates the chat API, or a proxy hides the rest."""
        if not self._has_warned:
            message = "The server of '%s' has no /%s, so the gate judges its models by their names alone."
            log.warning(message, self._endpoint.prefix, path)
            self._has_warned = True

    async def _identify(self, client: "ReportClient") -> ServerKind | None:
        """Return None for a server that answers like none of those that report."""
        models = await client.get(*_ROUTES["hobgate"])
        if isinstance(models, HobgateReport) and models.data:
            return "hobgate"
        tags = await client.get(*_ROUTES["ollama"])
        if isinstance(tags, OllamaReport) and tags.models and tags.data is None:
            return "ollama"
        # An Ollama that has no models, or that cannot list them, still forwards `NAME:cloud`.
        is_empty = isinstance(tags, OllamaReport) and not tags.models
        if is_empty or _is_transient(tags):
            version = await client.get("api/version", _OllamaVersion)
            if isinstance(version, _OllamaVersion):
                return "ollama"
        deployments = await client.get(*_ROUTES["litellm"])
        if isinstance(deployments, LiteLLMReport) and deployments.data:
            return "litellm"
        # A reverse proxy cannot list models while its server is down, so the next request has to ask again.
        if not _is_transient(models):
            self._reports_nothing_until = time.monotonic() + MAX_IDENTIFICATION_AGE_SECONDS
        return None

    def _unknown(self, code: ErrorCode, cause: str, status: int | None = None) -> GatewayError:
        message = (
            "Hobgate could not learn from the server whether this model is remote, so nothing was sent. "
            f'{cause.rstrip(".")}. If the server passes no prompts on, set `server = "other"` in '
            f"[providers.{self._endpoint.prefix}]."
        )
        return GatewayError(code, message, status=status)


def _is_transient(answer: object) -> bool:
    """Return whether an answer is a failure of the moment, and so says nothing of what the server is."""
    if not isinstance(answer, GatewayError) or answer.provider_status in _NO_SUCH_ROUTE:
        return False
    return answer.code in (ErrorCode.NETWORK_ERROR, ErrorCode.TIMEOUT, ErrorCode.RATE_LIMITED)


def _new_client(endpoint: Endpoint) -> "ReportClient":
    """The HTTP client is imported here, on first use, to keep the start quick."""
    from gateway.providers.report_client import ReportClient

    return ReportClient(endpoint)
