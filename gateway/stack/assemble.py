"""The one place where the layers are put in order."""

from adapters.base import Adapter
from gateway.providers.provider import Provider
from gateway.redaction import Redactor
from gateway.stack.cache import Cached, ResponseCache
from gateway.stack.conform import Conformed
from gateway.stack.deadlines import WithDeadlines
from gateway.stack.gate import Gate, Gated


def assemble(backend: Adapter, provider: Provider, *, gate: Gate, cache: ResponseCache, redact: Redactor) -> Adapter:
    """The only way to a provider. Read upwards for the order in which a request passes the layers."""
    adapter: Adapter = Conformed(backend, provider.prefix, redact)
    adapter = WithDeadlines(adapter, provider.row)
    adapter = Cached(adapter, provider, cache)
    return Gated(adapter, provider, gate)
