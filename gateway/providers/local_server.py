"""This module asks the server at a local address whether it passes prompts on to a cloud.

If a look-up fails, only a prompt that may leave is sent. A server that cannot be identified is served, and is judged by
its models' names alone, so a copy of a cloud model under another name goes unseen there.
"""

import asyncio
import logging
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing
from contextvars import Context
from dataclasses import replace
from http import HTTPStatus
from importlib import import_module
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from adapters.base import Endpoint
from adapters.errors import ErrorCode, GatewayError
from adapters.instance import OWN_ADDRESS_MESSAGE
from adapters.ollama.address import DEFAULT_PORT as OLLAMA_PORT
from adapters.ollama.names import has_cloud_tag
from gateway.providers.identification import NO_SUCH_ROUTE, Identification, UnconfirmedOllama
from gateway.providers.row import ServerKind
from gateway.providers.server_reports import HobgateHealth, HobgateReport, LiteLLMReport, OllamaReport, Report

if TYPE_CHECKING:
    from adapters.transport.http import HttpClient
    from gateway.providers.report_client import ReportClient

log = logging.getLogger(__name__)

MAX_LOOK_UP_SECONDS = 10
MAX_REPORT_AGE_SECONDS = 0.1
"""A request that has waited longer than this since its look-up, in a queue or for a retry, has another."""
MAX_IDENTIFICATION_AGE_SECONDS = 60
"""A server that gave no report is asked again after this long, since another program may have taken its port."""

_REPORT_ROUTES: dict[ServerKind, tuple[str, type[Report]]] = {
    "ollama": ("api/tags", OllamaReport),
    "hobgate": ("v1/models", HobgateReport),
    "litellm": ("v1/model/info", LiteLLMReport),
}


class LocalServer:
    """This class holds the latest report of one endpoint. Requests that arrive during a look-up share it."""

    def __init__(self, endpoint: Endpoint, kind: ServerKind | None) -> None:
        """With no `kind`, the server is identified by what it answers."""
        address = urlsplit(endpoint.base_url)
        root = address._replace(path=address.path.removesuffix("/v1")).geturl()
        self._endpoint = replace(endpoint, base_url=root)
        self._is_on_ollamas_port = address.port == OLLAMA_PORT
        self._configured_kind = kind
        self.kind = kind
        self.report: Report | None = None
        self.failure: GatewayError | None = None
        """This says why the latest look-up gave no report. An earlier `report` is kept."""
        self.has_answered = False
        """This is True once a look-up has succeeded, until the server is found to have stopped."""
        self.get_backend_http: Callable[[], Awaitable[HttpClient]] | None = None
        """A backend that uses Hobgate's own HTTP client sets this, so that look-ups share its connections."""
        self._task: asyncio.Task[None] | None = None
        self._finished_at = -math.inf
        self._reports_nothing_until = -math.inf
        self._has_warned = False
        self._has_imported_client = False

    def is_remote(self, model: str) -> bool:
        """Return whether the server passes on the prompts for `model`, by its latest report."""
        if self.report is None:
            # A server that reports nothing may be a proxy in front of Ollama.
            return has_cloud_tag(model)
        return self.report.is_remote(model)

    def needs_look_up(self) -> bool:
        """Return False for a server that was lately found to report nothing, so that its requests wait for nothing."""
        return time.monotonic() >= self._reports_nothing_until

    def is_fresh(self) -> bool:
        """Return whether the latest look-up is recent enough for a prompt to be sent on its word."""
        return time.monotonic() - self._finished_at < MAX_REPORT_AGE_SECONDS

    def mark_stale(self) -> None:
        """Make `is_fresh` false until the next look-up ends."""
        self._finished_at = -math.inf

    async def look_up(self) -> None:
        """Update `report`, or else set `failure`."""
        if not self.needs_look_up():
            return
        if self._task is None or self._task.done():
            # In the caller's context, the look-up's connection would mark the caller's prompt as sent.
            self._task = asyncio.create_task(self._update(), context=Context())
        await asyncio.shield(self._task)

    async def aclose(self) -> None:
        if self._task:
            self._task.cancel()

    async def _update(self) -> None:
        try:
            client = await self._new_client()
            async with aclosing(client), asyncio.timeout(MAX_LOOK_UP_SECONDS):
                self.report = await self._read_report(client)
            self.failure = None
            self.has_answered = True
        except TimeoutError:
            self.failure = self._look_up_error(ErrorCode.TIMEOUT, f"It did not answer within {MAX_LOOK_UP_SECONDS} s.")
        except GatewayError as error:
            self.failure = error.reworded(error.message)  # The copy has no traceback, and so keeps no reply alive.
            if isinstance(error.__cause__, ConnectionRefusedError):
                self.kind = self._configured_kind  # The next program to listen on this port may be another.
                self.has_answered = False
        self._finished_at = time.monotonic()

    async def _new_client(self) -> "ReportClient":
        if not self._has_imported_client:
            # The HTTP client is imported on first use to keep the start quick, and in a thread to keep the loop free.
            await asyncio.to_thread(import_module, "gateway.providers.report_client")
            self._has_imported_client = True
        from gateway.providers.report_client import ReportClient

        backend_http = await self.get_backend_http() if self.get_backend_http else None
        return ReportClient(self._endpoint, backend_http)

    async def _read_report(self, client: "ReportClient") -> Report | None:
        """Return the server's report, or None if it gives none. Raise `GatewayError` if its report is failing."""
        if self.kind is None:
            self.kind = await self._identify(client)
        if self.kind is None:
            return None
        path, document_type = _REPORT_ROUTES[self.kind]
        answer = await client.get(path, document_type)
        if isinstance(answer, OllamaReport) and answer.hobgate:
            path, document_type = _REPORT_ROUTES["hobgate"]
            answer = await client.get(path, document_type)
            if isinstance(answer, GatewayError):
                raise self._look_up_error(ErrorCode.NETWORK_ERROR, f"GET /{path} failed. {answer.message}")
        if isinstance(answer, HobgateReport):
            health = await client.get("health", HobgateHealth)
            answer.is_gate_shut = isinstance(health, HobgateHealth) and health.gate == "shut"
        if not isinstance(answer, GatewayError):
            return answer
        if answer.provider_status == HTTPStatus.LOOP_DETECTED:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, OWN_ADDRESS_MESSAGE)
        if self.report is None and answer.provider_status in NO_SUCH_ROUTE:
            self._warn_of_missing_route(path)
            return None
        cause = f"GET /{path} failed. {answer.message}"
        if answer.code is ErrorCode.PERMISSION_DENIED:
            raise self._look_up_error(answer.code, cause, answer.status)
        raise self._look_up_error(ErrorCode.NETWORK_ERROR, cause)

    async def _identify(self, client: "ReportClient") -> ServerKind | None:
        """Return the kind of server, or None for one that gives no report, which is then left alone for a while."""
        # Ollama accepts connections for some time before it answers them, so its past counts after a restart.
        was_ollama = isinstance(self.report, OllamaReport)
        identification = Identification(client, may_be_ollama=self._is_on_ollamas_port or was_ollama)
        try:
            kind = await identification.run()
        except UnconfirmedOllama as error:
            raise self._look_up_error(ErrorCode.NETWORK_ERROR, error.message) from None
        if kind is None and identification.is_lasting:
            self._reports_nothing_until = time.monotonic() + MAX_IDENTIFICATION_AGE_SECONDS
        return kind

    def _warn_of_missing_route(self, path: str) -> None:
        """Warn of a server that has never had the route: it imitates the chat API, or a proxy hides the rest."""
        if not self._has_warned:
            message = "The server of '%s' has no /%s, so the gate judges its models by their names alone."
            log.warning(message, self._endpoint.prefix, path)
            self._has_warned = True

    def _look_up_error(self, code: ErrorCode, cause: str, status: int | None = None) -> GatewayError:
        message = (
            "Hobgate could not learn from the server whether this model is remote, so nothing was sent. "
            f'{cause.rstrip(".")}. If the server passes no prompts on, set `server = "other"` in '
            f"[providers.{self._endpoint.prefix}]."
        )
        return GatewayError(code, message, status=status)
