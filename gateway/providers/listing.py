"""The models that can be asked for right now."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

from adapters.base import Backend
from adapters.errors import ErrorCode, GatewayError
from gateway.config.redaction import Redactor
from gateway.config.suggest import did_you_mean
from gateway.providers.backend import to_public_error
from gateway.providers.gate import GateClosed, RemotePolicy
from gateway.providers.names import ModelResolver, Target
from gateway.providers.provider import UNNUMBERED, Provider

_LOCAL_TIMEOUT = 3
_REMOTE_TIMEOUT = 10
_REMOTE_FRESH_SECONDS = 300


class ModelCatalog:
    def __init__(
        self,
        names: ModelResolver,
        backends: Mapping[str, Mapping[int, Backend]],
        gate: RemotePolicy,
        redact: Redactor,
        variables: Mapping[str, str],
    ) -> None:
        self._names = names
        self._backends = backends
        self._variables = variables
        self._gate = gate
        self._redact = redact
        self._seen: dict[str, tuple[float, list[str]]] = {}
        self._asking: dict[str, asyncio.Task[list[str] | GatewayError]] = {}

    def why_unavailable(self, target: Target) -> GatewayError | None:
        """Why `target` cannot be asked, as far as can be told without asking."""
        if not self._gate.allows(*target):
            return GateClosed(target.provider.prefix)
        return target.provider.missing_setting()

    def why_backend_unavailable(self, target: Target) -> str | None:
        """Return the backend's own reason why the model cannot answer, such as that it is not installed."""
        return self._ask_backend(target, "why_unavailable")

    def identity(self, target: Target) -> str | None:
        """Return what the model's name stands for now, such as a revision, if its backend can tell."""
        return self._ask_backend(target, "identity")

    def model_kind(self, target: Target) -> str | None:
        """Return `chat`, `embedding` or `speech`, if the model's backend can tell."""
        return self._ask_backend(target, "model_kind")

    def _ask_backend(self, target: Target, method_name: str) -> str | None:
        """Call one of a backend's optional methods with the model's name. Return None if it has no such method."""
        backend = self._backends[target.provider.prefix].get(UNNUMBERED)
        method: Callable[[str], str | None] | None = getattr(backend, method_name, None)
        return method(target.model) if method else None

    def unknown_model_error(self, name: str) -> GatewayError:
        hint = did_you_mean(name, [*self._names.respellings(name), *self.cached_models()])
        return GatewayError(
            ErrorCode.UNAVAILABLE_MODEL,
            f"There is no model '{name}'.{hint} A name is an alias or prefix:model, with one of the prefixes "
            f"{', '.join(self._names.providers)}. GET /v1/models lists what is available.",
            param="model",
        )

    def aliases(self) -> list[str]:
        return [
            name
            for name in self._names.configured_aliases()
            if not all(map(self.why_unavailable, self._names.resolve(name)))
        ]

    async def list_all(self) -> list[str]:
        """Aliases, then each provider's models. One that is gated, not set up or down is left out."""
        found = await asyncio.gather(*map(self.list_models, self._names.providers.values()))
        models = [name for names in found if isinstance(names, list) for name in names]
        return list(dict.fromkeys(self.aliases() + models))

    async def list_models(self, provider: Provider) -> list[str] | GatewayError:
        """A provider's models with their prefix, or why they cannot be listed."""
        if obstacle := self.why_unavailable(Target(provider, "")):
            return obstacle
        if (signs := provider.row.listed_if_set) and not any(name in self._variables for name in signs):
            return GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"To list its models, set {' or '.join(signs)}.")
        seen_at, models = self._seen.get(provider.prefix, (float("-inf"), []))
        if provider.is_remote() and time.monotonic() - seen_at < _REMOTE_FRESH_SECONDS:
            return models
        if provider.prefix not in self._asking:
            self._asking[provider.prefix] = asyncio.create_task(self._ask(provider))
        return await asyncio.shield(self._asking[provider.prefix])

    async def list_and_identify(self, provider: Provider) -> list[str] | GatewayError:
        """As `models_of`, but also identify a local server whose listing gave no sign that it passes prompts on."""
        models = await self.list_models(provider)
        if isinstance(models, list):
            await asyncio.gather(*(server.look_up() for server in provider.servers.values() if not server.kind))
        return models

    async def context_sizes(self, provider: Provider) -> dict[str, int]:
        """Of a provider that has just listed its models, if it tells them soon."""
        backend: Any = next(iter(self._backends[provider.prefix].values()))
        with suppress(Exception):
            return dict(await asyncio.wait_for(backend.context_sizes(), _LOCAL_TIMEOUT / 2))
        return {}

    def cached_models(self) -> list[str]:
        """The models of earlier listings, which costs no request."""
        return [name for _, models in self._seen.values() for name in models]

    async def _ask(self, provider: Provider) -> list[str] | GatewayError:
        seconds = _REMOTE_TIMEOUT if provider.is_remote() else _LOCAL_TIMEOUT
        try:
            slots = self._backends[provider.prefix].values()
            answers = await asyncio.gather(*(self._ask_slot(backend, seconds) for backend in slots))
        finally:
            del self._asking[provider.prefix]
        if all(isinstance(answer, GatewayError) for answer in answers):
            return answers[0]
        listed = dict.fromkeys(model for answer in answers if isinstance(answer, list) for model in answer)
        models = [f"{provider.prefix}:{model}" for model in listed if model and self._gate.allows(provider, model)]
        self._seen[provider.prefix] = time.monotonic(), models
        return models

    async def _ask_slot(self, backend: Backend, seconds: float) -> list[str] | GatewayError:
        try:
            async with asyncio.timeout(seconds):
                return await backend.list_models()
        except TimeoutError:
            return GatewayError(ErrorCode.TIMEOUT, f"It did not list its models within {seconds} s.")
        except Exception as error:
            return to_public_error(error, self._redact)
