"""This module lists the models that can be used now, and says why another cannot."""

import asyncio
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from adapters.base import Backend
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.config.redaction import Redactor
from gateway.config.suggest import did_you_mean
from gateway.providers.backend import to_public_error
from gateway.providers.gate import GateClosed, RemotePolicy
from gateway.providers.names import ModelResolver, Target
from gateway.providers.provider import UNNUMBERED, Provider

MAX_LOCAL_LISTING_SECONDS = 3
MAX_REMOTE_LISTING_SECONDS = 10
MAX_CONTEXT_SIZES_SECONDS = 1.5
MAX_REMOTE_LISTING_AGE_SECONDS = 300


class _CachedListing(NamedTuple):
    fetched_at: float
    models: list[str]


class ModelCatalog:
    """This class asks the providers for their models, and keeps each provider's latest answer."""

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
        self._listings: dict[str, _CachedListing] = {}
        self.endpoint_errors: dict[str, dict[int, GatewayError]] = {}
        """This holds, by prefix and then by slot, why an endpoint gave nothing for the provider's latest listing."""
        self._fetches: dict[str, asyncio.Task[list[str] | GatewayError]] = {}
        """This holds the listings that are being fetched, by prefix, so that callers can share them."""

    def why_unavailable(self, target: Target) -> GatewayError | None:
        """Return the error of a shut gate or a missing setting, or None. No request is sent to find out."""
        if not self._gate.allows(target.provider, target.model):
            return GateClosed(target.provider.prefix, self._gate.env_file)
        return target.provider.missing_setting()

    def is_available(self, target: Target) -> bool:
        """Return whether `why_unavailable` would find nothing, without the cost of making its error."""
        return target.provider.is_set_up and self._gate.allows(target.provider, target.model)

    def why_backend_unavailable(self, target: Target) -> str | None:
        """Return the backend's own reason why the model cannot answer, such as that it is not installed."""
        return self._call_optional_method(target, "why_unavailable")

    def identity(self, target: Target) -> str | None:
        """Return what the model's name stands for now, such as a revision, if its backend can tell."""
        return self._call_optional_method(target, "identity")

    def model_kind(self, target: Target) -> str | None:
        """Return the model's kind, such as `chat` or `embedding`, if its backend can tell."""
        return self._call_optional_method(target, "model_kind")

    def server_state(self, provider: Provider) -> str | None:
        """Return `stopped`, `starting` or `ready` for a provider whose server Hobgate starts, and None for another."""
        return self._call_optional_method(Target(provider, ""), "server_state")

    def unknown_model_error(self, name: str) -> GatewayError:
        """Return the error for a name that leads to no model, with the nearest names that do."""
        hint = did_you_mean(name, [*self._names.suggest_names(name), *self.cached_models()])
        return GatewayError(
            ErrorCode.UNAVAILABLE_MODEL,
            f"There is no model '{name}'.{hint} A name is an alias or prefix:model, with one of the prefixes "
            f"{', '.join(self._names.providers)}. GET /v1/models lists what is available.",
            param="model",
        )

    async def list_all(self) -> list[str]:
        """Return the usable aliases, and then the models of each provider that is allowed, set up and answering."""
        providers = self._names.providers.values()
        listings = await asyncio.gather(*(self.list_models(provider) for provider in providers))
        names = self._usable_aliases()
        for listing in listings:
            if isinstance(listing, list):
                names += listing
        return list(dict.fromkeys(names))

    async def list_models(self, provider: Provider) -> list[str] | GatewayError:
        """Return a provider's models with their prefix, or the reason why they cannot be listed."""
        error = self.why_unavailable(Target(provider, ""))
        if error:
            return error
        required_variables = provider.row.listed_if_set
        if required_variables and not any(name in self._variables for name in required_variables):
            message = f"To list its models, set {' or '.join(required_variables)}."
            return GatewayError(ErrorCode.UNAVAILABLE_MODEL, message)
        cached = self._listings.get(provider.prefix)
        if cached and provider.is_remote() and time.monotonic() - cached.fetched_at < MAX_REMOTE_LISTING_AGE_SECONDS:
            return cached.models
        if provider.prefix not in self._fetches:
            self._fetches[provider.prefix] = asyncio.create_task(self._fetch_listing(provider))
        return await asyncio.shield(self._fetches[provider.prefix])

    async def list_and_identify(self, provider: Provider) -> list[str] | GatewayError:
        """List a provider's models, and identify its local servers even if nothing suggests that they forward."""
        models = await self.list_models(provider)
        if isinstance(models, list):
            unidentified = [server for server in provider.servers.values() if not server.kind]
            await asyncio.gather(*(server.look_up() for server in unidentified))
        return models

    async def context_sizes(self, provider: Provider) -> dict[str, int]:
        """Return each model's context in tokens, or nothing if the provider does not tell it promptly.

        Call this only for a provider that is set up and allowed, and that therefore has a backend.
        """
        backend: Any = self._get_working_backend(provider)
        with suppress(Exception):
            return dict(await asyncio.wait_for(backend.context_sizes(), MAX_CONTEXT_SIZES_SECONDS))
        return {}

    async def describe_model(self, target: Target) -> Json:
        """Return the provider's own description of a usable model, or nothing if it gives none promptly."""
        backend: Any = self._get_working_backend(target.provider)
        with suppress(Exception):
            return dict(await asyncio.wait_for(backend.describe_model(target.model), MAX_LOCAL_LISTING_SECONDS))
        return {}

    def cached_models(self) -> list[str]:
        """Return the models of earlier listings, which costs no request."""
        models = []
        for listing in self._listings.values():
            models += listing.models
        return models

    def _usable_aliases(self) -> list[str]:
        """Return the configured aliases of which at least one target can be called."""
        aliases = []
        for alias in self._names.configured_aliases():
            if any(self.why_unavailable(target) is None for target in self._names.resolve(alias)):
                aliases.append(alias)
        return aliases

    def _get_working_backend(self, provider: Provider) -> Backend:
        """Return the first backend whose latest listing did not fail, as that of a refused key does."""
        backends = self._backends[provider.prefix]
        errors = self.endpoint_errors.get(provider.prefix, {})
        return backends[min(backends, key=lambda slot: slot in errors)]

    def _call_optional_method(self, target: Target, method_name: str) -> str | None:
        """Call one of a backend's optional methods with the model's name. Return None if it has no such method."""
        backend = self._backends[target.provider.prefix].get(UNNUMBERED)
        method: Callable[[str], str | None] | None = getattr(backend, method_name, None)
        return method(target.model) if method else None

    async def _fetch_listing(self, provider: Provider) -> list[str] | GatewayError:
        """Merge and cache the listings of a provider's endpoints. Return the first one's error if they all fail."""
        timeout_seconds = MAX_REMOTE_LISTING_SECONDS if provider.is_remote() else MAX_LOCAL_LISTING_SECONDS
        try:
            backends = self._backends[provider.prefix].values()
            answers = await asyncio.gather(*(self._list_endpoint(backend, timeout_seconds) for backend in backends))
        finally:
            del self._fetches[provider.prefix]
        by_slot = zip(self._backends[provider.prefix], answers, strict=True)
        errors = {slot: answer for slot, answer in by_slot if isinstance(answer, GatewayError)}
        self.endpoint_errors[provider.prefix] = errors
        if len(errors) == len(answers):
            return answers[0]
        names: list[str] = []
        for answer in answers:
            if isinstance(answer, list):
                names += answer
        allowed_names = [name for name in dict.fromkeys(names) if name and self._gate.allows(provider, name)]
        models = [f"{provider.prefix}:{name}" for name in allowed_names]
        self._listings[provider.prefix] = _CachedListing(time.monotonic(), models)
        return models

    async def _list_endpoint(self, backend: Backend, timeout_seconds: float) -> list[str] | GatewayError:
        try:
            async with asyncio.timeout(timeout_seconds):
                return await backend.list_models()
        except TimeoutError:
            return GatewayError(ErrorCode.TIMEOUT, f"It did not list its models within {timeout_seconds} s.")
        except Exception as error:
            return to_public_error(error, self._redact)
