"""The one place where the layers are put in order."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from adapters.base import Adapter, Backend
from gateway.accounts.budgets import Budgets
from gateway.accounts.usage.queue import Ledger
from gateway.config.redaction import Redactor
from gateway.pipeline.cache import Cached, ResponseCache
from gateway.pipeline.concurrency import Limited
from gateway.pipeline.failover import Failover
from gateway.pipeline.gate import Gated, GatedEndpoint
from gateway.pipeline.meter import Metered
from gateway.pipeline.normalize import Conformed
from gateway.pipeline.prompt_tools import Prompted
from gateway.pipeline.reasoning import Remembering
from gateway.pipeline.repair_tools import Repaired
from gateway.pipeline.retry import Retried
from gateway.pipeline.timeout import WithDeadlines
from gateway.providers.gate import Gate
from gateway.providers.health import Health
from gateway.providers.provider import Provider
from gateway.storage.kv.expiring import ExpiringStore


class Shared(NamedTuple):
    """What the stacks of all providers have in common."""

    gate: Gate
    cache: ResponseCache
    reasoning: ExpiringStore
    health: Health
    redact: Redactor
    budgets: Budgets
    ledger: Ledger
    limits: dict[str, Limited]
    """Is filled in, by prefix."""


def assemble(
    provider: Provider, backends: Mapping[int, Backend], shared: Shared, identify: Callable[[str], str] = str
) -> Adapter:
    """The only way to a provider. Read upwards for the order in which a request passes the layers."""
    row = provider.row
    slots = {slot: _endpoint_stack(provider, slot, backend, shared) for slot, backend in backends.items()}
    limited = shared.limits[provider.prefix] = Limited(Retried(Failover(slots, provider, shared.health), row), row)
    adapter: Adapter = Metered(limited, shared.budgets, shared.ledger)
    adapter = Prompted(adapter, provider)
    adapter = Repaired(adapter, provider)
    adapter = Cached(adapter, provider, shared.cache, identify)
    adapter = Remembering(adapter, provider, shared.reasoning)
    return Gated(adapter, provider, shared.gate)


def _endpoint_stack(provider: Provider, slot: int, backend: Backend, shared: Shared) -> Adapter:
    adapter: Adapter = Conformed(backend, provider, shared.redact)
    server = provider.servers.get(slot)
    if server and not provider.missing_setting(slot):
        adapter = GatedEndpoint(adapter, provider, server, shared.gate, shared.redact)
    return WithDeadlines(adapter, provider.row)
