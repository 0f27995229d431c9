"""The one place where the layers are put in order."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from adapters.base import Adapter, Backend
from gateway.accounts.budgets import Budgets
from gateway.accounts.usage.queue import UsageQueue
from gateway.config.redaction import Redactor
from gateway.pipeline.cache import Cache, ResponseCache
from gateway.pipeline.concurrency import ConcurrencyQueues, LimitConcurrency
from gateway.pipeline.failover import Failover
from gateway.pipeline.gate import Gate, GatedEndpoint
from gateway.pipeline.meter import Meter
from gateway.pipeline.normalize import Normalize
from gateway.pipeline.prompt_tools import PromptTools
from gateway.pipeline.reasoning import RestoreReasoning
from gateway.pipeline.repair_tools import RepairTools
from gateway.pipeline.retry import Retry
from gateway.pipeline.timeout import Timeout
from gateway.providers.gate import RemotePolicy
from gateway.providers.health import Health
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import ExpiringStore


class Shared(NamedTuple):
    """What the stacks of all providers have in common."""

    gate: RemotePolicy
    cache: ResponseCache
    reasoning: ExpiringStore
    health: Health
    redact: Redactor
    budgets: Budgets
    usage_queue: UsageQueue
    queues: ConcurrencyQueues


def assemble(
    provider: Provider, backends: Mapping[int, Backend], shared: Shared, identify: Callable[[str], str] = str
) -> Adapter:
    """The only way to a provider. Read upwards for the order in which a request passes the layers."""
    row = provider.row
    slots = {slot: _endpoint_stack(provider, slot, backend, shared) for slot, backend in backends.items()}
    limited = LimitConcurrency(
        Retry(Failover(slots, provider, shared.health), row), row, shared.queues.queue_for(provider)
    )
    adapter: Adapter = Meter(limited, shared.budgets, shared.usage_queue)
    adapter = PromptTools(adapter, provider)
    adapter = RepairTools(adapter, provider)
    adapter = Cache(adapter, provider, shared.cache, identify)
    adapter = RestoreReasoning(adapter, provider, shared.reasoning)
    return Gate(adapter, provider, shared.gate)


def _endpoint_stack(provider: Provider, slot: int, backend: Backend, shared: Shared) -> Adapter:
    adapter: Adapter = Normalize(backend, provider, shared.redact)
    server = provider.servers.get(slot)
    if server and not provider.missing_setting(slot):
        adapter = GatedEndpoint(adapter, provider, server, shared.gate, shared.redact)
    return Timeout(adapter, provider.row)
