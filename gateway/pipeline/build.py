"""This module lists every layer of the pipeline, from top to bottom in the order in which a request passes them.

A layer is an `Adapter` that takes the next one as its first argument. To add a layer, add a line to one of the lists.
The pipeline branches twice: `Fallback` chooses among providers, and `Failover` among one provider's endpoints.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

from adapters.base import Adapter, Backend
from gateway.accounts.budgets import Budgets
from gateway.accounts.keys.keyring import Keyring
from gateway.accounts.keys.token_limits import TokenLimiter
from gateway.accounts.usage.queue import UsageQueue
from gateway.config.redaction import Redactor
from gateway.config.settings import Settings
from gateway.pipeline.account import Account
from gateway.pipeline.cache import Cache, ResponseCache
from gateway.pipeline.concurrency import ConcurrencyQueues, LimitConcurrency
from gateway.pipeline.conversations import Placements
from gateway.pipeline.failover import Failover
from gateway.pipeline.fallback import Fallback
from gateway.pipeline.gate import Gate, RecheckGate
from gateway.pipeline.hide import Hide
from gateway.pipeline.load_tools import LoadTools
from gateway.pipeline.meter import Meter
from gateway.pipeline.normalize import Normalize
from gateway.pipeline.prompt_tools import PromptTools
from gateway.pipeline.reasoning import RestoreReasoning
from gateway.pipeline.recording.exchange import AgentEnvironment
from gateway.pipeline.recording.recorder import Record
from gateway.pipeline.recording.replayer import Replay
from gateway.pipeline.repair_tools import RepairTools
from gateway.pipeline.retry import Retry
from gateway.pipeline.router import Router
from gateway.pipeline.timeout import Timeout
from gateway.pipeline.translate_functions import TranslateFunctions
from gateway.pipeline.users import PipelineUsers
from gateway.privacy.service import Privacy
from gateway.providers.balancer import Balancer
from gateway.providers.gate import RemotePolicy
from gateway.providers.health import Health
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver
from gateway.providers.provider import UNNUMBERED, Provider
from gateway.storage.kv.expiring import ExpiringStore

Layer: TypeAlias = Callable[[Adapter], Adapter]
"""A layer in a list is a function that wraps the adapter below it."""


@dataclass(frozen=True, kw_only=True)
class PipelineParts:
    """This class holds everything that the layers are built from."""

    settings: Settings
    names: ModelResolver
    listing: ModelCatalog
    backends: Mapping[str, Mapping[int, Backend]]
    """This table holds each endpoint's backend, by the provider's prefix and then by the endpoint's slot."""
    gate: RemotePolicy
    privacy: Privacy
    balancer: Balancer
    placements: Placements
    health: Health
    queues: ConcurrencyQueues
    keyring: Keyring
    budgets: Budgets
    token_limiter: TokenLimiter
    usage_queue: UsageQueue
    cache: ResponseCache
    reasoning_store: ExpiringStore
    redact: Redactor
    users: PipelineUsers
    replay: Replay | None
    recorded_repeats: Counter[str]
    describe_agent_environment: Callable[[str], AgentEnvironment]
    """This function takes a model's name, and returns what a recording of the agent's request must remember."""


def build_router(parts: PipelineParts) -> Router:
    """Build the whole pipeline. The layers listed here see each request once, under the name that the client sent."""
    settings = parts.settings
    record = None
    replay = parts.replay
    if settings.recordings and not replay:
        record = partial(
            Record,
            folder=settings.recordings,
            settings=settings,
            redact=parts.redact,
            repeats_by_stem=parts.recorded_repeats,
            describe_agent_environment=parts.describe_agent_environment,
        )
    providers = {prefix: _build_provider(provider, parts) for prefix, provider in parts.names.providers.items()}

    entry = _stack(
        [
            partial(
                Account,
                keyring=parts.keyring,
                token_limiter=parts.token_limiter,
                usage_queue=parts.usage_queue,
                logs_prompts=settings.log.prompts,
            ),
            record,
        ],
        bottom=replay or Fallback(providers, parts.names, parts.listing, parts.balancer, parts.placements),
    )
    return Router(parts.names, parts.listing, parts.keyring, entry, replay)


def _build_provider(provider: Provider, parts: PipelineParts) -> Adapter:
    """Build the layers that a request passes for each target that `Fallback` tries."""
    backends = parts.backends[provider.prefix]
    endpoints = {slot: _build_endpoint(provider, slot, backend, parts) for slot, backend in backends.items()}
    # A backend without the optional `identity` has models that are known by their names alone.
    identify = getattr(backends.get(UNNUMBERED), "identity", str)

    return _stack(
        [
            partial(Gate, provider=provider, gate=parts.gate),
            partial(Hide, provider=provider, privacy=parts.privacy),
            partial(TranslateFunctions, provider=provider),
            partial(RestoreReasoning, provider=provider, store=parts.reasoning_store),
            partial(Cache, provider=provider, cache=parts.cache, identify=identify, users=parts.users),
            partial(LoadTools, provider=provider),
            partial(RepairTools, provider=provider),
            partial(PromptTools, provider=provider),
            partial(Meter, budgets=parts.budgets, usage_queue=parts.usage_queue),
            partial(LimitConcurrency, provider=provider, queue=parts.queues.queue_for(provider)),
            partial(Retry, row=provider.row),
        ],
        bottom=Failover(endpoints, provider, parts.balancer, parts.health),
    )


def _build_endpoint(provider: Provider, slot: int, backend: Backend, parts: PipelineParts) -> Adapter:
    """Build the layers that a request passes for each endpoint that `Failover` tries."""
    gated_endpoint = None
    server = provider.servers.get(slot)
    if server and not provider.missing_setting(slot):
        gated_endpoint = partial(RecheckGate, provider=provider, server=server, gate=parts.gate, redact=parts.redact)

    return _stack(
        [
            partial(Timeout, row=provider.row),
            gated_endpoint,
        ],
        bottom=Normalize(backend, provider, parts.redact),
    )


def _stack(layers: Sequence[Layer | None], *, bottom: Adapter) -> Adapter:
    """Wrap `bottom` in the layers, with the first one outermost. A None stands for a layer that is switched off."""
    adapter = bottom
    for layer in reversed(layers):
        if layer is not None:
            adapter = layer(adapter)
    return adapter
