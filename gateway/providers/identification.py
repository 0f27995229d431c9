"""This module finds out which program listens at a local address, from its answers to a few GET requests."""

import asyncio
from http import HTTPStatus
from typing import TYPE_CHECKING

from msgspec import Struct

from adapters.errors import ErrorCode, GatewayError
from gateway.providers.row import ServerKind
from gateway.providers.server_reports import HobgateHealth, LiteLLMReport, OllamaReport

if TYPE_CHECKING:
    from gateway.providers.report_client import ReportClient

MAX_PROBE_SECONDS = 1.5
"""A server that shows no sign of passing prompts on is waited for only this long, since a prompt waits too."""

NO_SUCH_ROUTE = (HTTPStatus.NOT_FOUND, HTTPStatus.METHOD_NOT_ALLOWED, HTTPStatus.NOT_IMPLEMENTED)
_ASK_AGAIN_LATER = (
    HTTPStatus.TOO_MANY_REQUESTS,
    HTTPStatus.BAD_GATEWAY,
    HTTPStatus.SERVICE_UNAVAILABLE,
    HTTPStatus.GATEWAY_TIMEOUT,
)


class _OllamaVersion(Struct):
    version: str


class _ListedModel(Struct):
    id: str
    owned_by: object = None
    remote: object = None


class _ModelList(Struct):
    """This is the `/v1/models` of any server that speaks OpenAI's protocol."""

    data: list[_ListedModel] | None

    def is_from_hobgate(self) -> bool:
        if not self.data:
            return False
        return all(isinstance(model.remote, bool) for model in self.data)

    def may_be_from_ollama(self) -> bool:
        """Return whether the list has Ollama's marks: a tag on every name, its default owner, or null for no models."""
        if self.data is None:
            return True
        if any(model.owned_by == "library" for model in self.data):
            return True
        return bool(self.data) and all(":" in model.id for model in self.data)


class Identification:
    """This class makes one attempt to identify a server, and notes how far the result can be trusted."""

    def __init__(self, client: "ReportClient", *, may_be_ollama: bool) -> None:
        self._client = client
        self._may_be_ollama = may_be_ollama
        self.is_lasting = True
        """This is False if the server asked to be tried later, as a reverse proxy does while its server is down."""

    async def run(self) -> ServerKind | None:
        """Return the kind of server, or None for one that gives no report.

        Raise `GatewayError` if the server cannot be reached, and `UnconfirmedOllama` if it may be a failing Ollama.
        """
        models = await self._probe("v1/models", _ModelList)
        if isinstance(models, _ModelList):
            if models.is_from_hobgate():
                return "hobgate"
            if models.may_be_from_ollama():
                self._may_be_ollama = True
        if _is_timeout(models):
            return await self._identify_slow_server()

        tags = await self._probe("api/tags", OllamaReport)
        if isinstance(tags, OllamaReport) and tags.hobgate:
            return "hobgate"
        if await self._is_ollama(tags):
            return "ollama"
        if _is_timeout(tags):
            return None

        # This server answers promptly, so a slow answer here is a sign that it has the route, and is worth the wait.
        deployments = await self._client.get("v1/model/info", LiteLLMReport)
        self._note_status(deployments)
        if isinstance(deployments, LiteLLMReport) and deployments.data:
            return "litellm"
        return None

    async def _identify_slow_server(self) -> ServerKind | None:
        """Ask the two routes that Ollama and Hobgate answer at once, however long their lists of models take."""
        version, health = await asyncio.gather(
            self._probe("api/version", _OllamaVersion), self._probe("health", HobgateHealth)
        )
        if isinstance(health, HobgateHealth):  # This comes first, since Hobgate answers both routes.
            return "hobgate"
        if isinstance(version, _OllamaVersion):
            return "ollama"
        return None

    async def _is_ollama(self, tags: object) -> bool:
        """Return whether the answer to `/api/tags` is Ollama's, and ask for its version if that answer cannot tell."""
        if isinstance(tags, OllamaReport) and tags.models:
            return tags.data is None
        if not isinstance(tags, OllamaReport) and not _is_transient(tags):
            return False
        # An Ollama that has no models, or that cannot list them, still forwards `NAME:cloud`.
        version = await self._probe("api/version", _OllamaVersion)
        if isinstance(version, _OllamaVersion):
            return True
        if self._may_be_ollama and isinstance(tags, GatewayError):
            raise UnconfirmedOllama(tags.code, f"GET /api/tags failed. {tags.message}")
        return False

    async def _probe(self, path: str, document_type: type[Struct]) -> Struct | GatewayError:
        # A server that may be Ollama has all the time of the look-up.
        timeout_seconds = None if self._may_be_ollama else MAX_PROBE_SECONDS
        answer = await self._client.get(path, document_type, timeout_seconds)
        self._note_status(answer)
        return answer

    def _note_status(self, answer: object) -> None:
        if isinstance(answer, GatewayError) and answer.provider_status in _ASK_AGAIN_LATER:
            self.is_lasting = False


class UnconfirmedOllama(GatewayError):
    """The server looks like Ollama, but the routes that would confirm it are failing."""


def _is_timeout(answer: object) -> bool:
    return isinstance(answer, GatewayError) and answer.code is ErrorCode.TIMEOUT and not answer.provider_status


def _is_transient(answer: object) -> bool:
    """Return whether an answer is a failure of the moment, and so says nothing of what the server is."""
    if not isinstance(answer, GatewayError) or answer.provider_status in NO_SUCH_ROUTE:
        return False
    return answer.code in (ErrorCode.NETWORK_ERROR, ErrorCode.TIMEOUT, ErrorCode.RATE_LIMITED)
