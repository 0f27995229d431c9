"""This module holds the parts of the gateway that follow from its settings, and that can be replaced together.

Reading `service.models` notes the calling task, and a replaced `Models` closes when its tasks have ended. A task that
outlives its request must add itself to `PipelineUsers`. One that lasts as long as the process must read
`service.latest_models` instead.
"""

import asyncio
import logging
from collections.abc import Mapping
from functools import partial

from adapters.base import Adapter, Backend
from gateway.agents.models import ModelAvailability
from gateway.config.settings import Settings
from gateway.config.suggest import did_you_mean
from gateway.inventory.probes import Probes
from gateway.pipeline.build import PipelineParts, build_router
from gateway.pipeline.gate import Gate, RecheckGate
from gateway.pipeline.meter import RefuseUnmetered
from gateway.pipeline.router import Router
from gateway.pipeline.users import PipelineUsers
from gateway.privacy.placeholders import KEY_VARIABLE, Placeholders
from gateway.privacy.service import Privacy
from gateway.providers.balancer import Balancer
from gateway.providers.context_lengths import ContextLengths
from gateway.providers.gate import RemotePolicy
from gateway.providers.lazy_backend import LazyBackend
from gateway.providers.listing import ModelCatalog
from gateway.providers.local_server import LocalServer
from gateway.providers.names import DEFAULT_ALIAS, ModelResolver, Target
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.providers.registry import load_providers
from gateway.service.state import State, find_secrets

log = logging.getLogger(__name__)


class Models:
    """This class holds the providers, aliases, gate, backends and pipeline that one set of settings describes.

    A request reads `service.models` once, and so keeps one consistent view even if the `Models` is replaced meanwhile.
    """

    def __init__(
        self,
        settings: Settings,
        state: State,
        providers: Mapping[str, Provider] | None = None,
        previous: "Models | None" = None,
    ) -> None:
        """Raise `ConfigError` for a mistake in the settings. Pass `providers` if they are loaded already.

        A reload calls this in a thread, with the `previous` models. Nothing that requests use changes until `activate`.
        """
        if providers is None:
            providers = load_providers(settings, state.plugins)
        self.secrets = list(find_secrets(settings, providers.values()))
        state.redact.add(self.secrets)
        self.users = PipelineUsers()
        self._settings = settings
        self._state = state
        self.names = ModelResolver(
            providers, settings.config.table("aliases"), settings.variables, state.recommendation
        )
        self.gate = RemotePolicy(settings.server.allow_remote, settings.env_file)
        self._privacy_inputs = (settings.privacy, settings.variables.get(KEY_VARIABLE), set(state.redact.secrets))
        self.privacy: Privacy = self._reuse_or_create_privacy(previous)
        self._backends = {prefix: self._create_backends(provider) for prefix, provider in providers.items()}
        self.listing = ModelCatalog(self.names, self._backends, self.gate, state.redact, settings.variables)
        self.router = self._build_router(settings)
        self.context_lengths = ContextLengths(self.names, self.listing, asks_providers=not self.router.replay)
        self.probes = Probes(self.router, settings, state.probe_store)

    @property
    def local_default_name(self) -> str:
        """Return the full name of the model that `local:default` stands for."""
        return self._state.local.library.default.name

    def activate(self) -> None:
        """Bring the `State` into line with these settings, at the moment when they come into force."""
        state = self._state
        providers = self.names.providers
        state.queues.keep_only(providers.values())
        state.cache.settings = self._settings.cache
        state.local_profile = providers["local"].profile
        state.known_aliases.update(self.names.aliases)

    def warn_of_unknown_prefixes(self) -> None:
        """Log a warning for each name that the gate is open for but that no provider has."""
        prefixes = {prefix.lower() for prefix in self.names.prefixes}
        for name in self.gate.open_for - prefixes:
            hint = did_you_mean(name, self.names.prefixes)
            log.warning("The gate is told to open for '%s', which is no provider.%s", name, hint)

    def why_not_ready(self) -> str | None:
        """Return what keeps the default model from answering, or None if nothing does. No provider is asked."""
        reasons = []
        for target in self.names.resolve(DEFAULT_ALIAS):
            reason = self._why_target_not_ready(target)
            if reason is None:
                return None
            reasons.append(f"{target}: {reason}")
        return " ".join(reasons)

    def _why_target_not_ready(self, target: Target) -> str | None:
        error = self.listing.why_unavailable(target)
        if error:
            return str(error)
        if target.provider.is_embedded:
            status = self._state.local.status()
            if status.state not in ("installed", "ready"):
                return status.detail
        return None

    async def aclose(self) -> None:
        """Close this object's own backends. The local models and the rows' servers belong to the `State`."""
        closing = []
        for backends in self._backends.values():
            for backend in backends.values():
                if backend is not self._state.local:
                    closing.append(asyncio.create_task(backend.aclose()))
        if closing:
            await asyncio.wait(closing)

    def _reuse_or_create_privacy(self, previous: "Models | None") -> Privacy:
        """Keep the previous object if it would hide the same values, since its cache is costly to fill."""
        if previous and previous._privacy_inputs == self._privacy_inputs:
            return previous.privacy
        settings = self._settings
        placeholders = Placeholders(settings.home, settings.variables.get(KEY_VARIABLE))
        return Privacy(settings.privacy, placeholders, self._state.redact.secrets, self._state.local.find_names)

    def _create_backends(self, provider: Provider) -> dict[int, Backend]:
        """Return a backend for each of the provider's endpoints, by slot."""
        if provider.is_embedded:
            return {UNNUMBERED: self._state.local}
        if provider.command:
            # Importing the HTTP client, which this backend needs, would slow every other start.
            from gateway.providers.managed.backend import ManagedBackend

            check_gate = partial(self._guard_started_server, provider)
            state = self._state
            backend = ManagedBackend(provider, state.managed_servers, state.plugins, state.redact, check_gate)
            return {UNNUMBERED: backend}
        return {slot: LazyBackend(provider, slot, self._state.plugins) for slot in provider.endpoints}

    def _guard_started_server(
        self, configured: Provider, inner: Adapter, running: Provider, server: LocalServer
    ) -> Adapter:
        """Wrap a command's server in the checks that the pipeline could not make before the server ran."""
        inner = RefuseUnmetered(inner, configured, running)
        inner = RecheckGate(inner, running, server, self.gate, self._state.redact)
        return Gate(inner, running, self.gate)

    def _build_router(self, settings: Settings) -> Router:
        state = self._state
        availability = ModelAvailability(self.names, self.listing)
        parts = PipelineParts(
            settings=settings,
            names=self.names,
            listing=self.listing,
            backends=self._backends,
            gate=self.gate,
            privacy=self.privacy,
            balancer=Balancer(state.health, state.load, state.queues.count_calls),
            placements=state.placements,
            health=state.health,
            queues=state.queues,
            keyring=state.keyring,
            budgets=state.budgets,
            token_limiter=state.rate_limiter.tokens,
            usage_queue=state.usage_queue,
            cache=state.cache,
            reasoning_store=state.reasoning_store,
            redact=state.redact,
            users=self.users,
            replay=state.replay,
            recorded_repeats=state.recorded_repeats,
            describe_agent_environment=partial(availability.describe_environment, settings.agent),
        )
        return build_router(parts)
