"""Keeps prompts on the user's own machines unless told otherwise."""

from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.accounts.usage.record import get_record
from gateway.config.redaction import Redactor
from gateway.providers.gate import Refused, RemotePolicy
from gateway.providers.local_server import LocalServer
from gateway.providers.names import Target
from gateway.providers.provider import Provider


def not_allowed(key: Key) -> Refused:
    message = f"The key '{key.name}' may not use this model, only {', '.join(key.models)}."
    return Refused(ErrorCode.PERMISSION_DENIED, message, param="model")


def refusal_for(key: Key | None, name: str, target: Target) -> Refused | None:
    """`name` is the client's. A key that allows an alias allows its members by way of that alias."""
    if key and not key.allows(name, str(target)):
        return not_allowed(key)
    if key and not key.remote and target.provider.is_remote(target.model):
        message = f"This model is remote, and the key '{key.name}' was made without --remote, so nothing was sent."
        return Refused(ErrorCode.PERMISSION_DENIED, message, param="model")
    return None


@dataclass(frozen=True)
class Gate:
    inner: Adapter
    provider: Provider
    gate: RemotePolicy

    def send(self, request: Request) -> Events:
        if self.provider.needs_look_up():
            if not self._is_allowed_by_last_reports(request):
                return self._send_after_look_up(request)
            # A cache hit need not wait for the server. `GatedEndpoint` asks it before anything is sent.
            self.provider.mark_reports_stale()
        _admit(request, self.provider, self.gate)
        return self.inner.send(request)

    def _is_allowed_by_last_reports(self, request: Request) -> bool:
        if not self.provider.have_servers_answered():
            return False
        return not self.provider.is_remote(request.model) or _may_leave(request, self.provider, self.gate)

    async def _send_after_look_up(self, request: Request) -> Events:
        # A look-up that fails is left to `GatedEndpoint`, since the cache or another endpoint may still answer.
        await self.provider.look_up(request.model)
        _admit(request, self.provider, self.gate)
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                yield event


@dataclass(frozen=True)
class GatedEndpoint:
    """The last check before a prompt goes to a local server, whose models may have changed while the request waited."""

    inner: Adapter
    provider: Provider
    server: LocalServer
    gate: RemotePolicy
    redact: Redactor

    def send(self, request: Request) -> Events:
        if self.server.needs_look_up():
            return self._send_after_look_up(request)
        return self.inner.send(request)

    async def _send_after_look_up(self, request: Request) -> Events:
        if not self.server.is_fresh():
            await self.server.look_up()
        _admit(request, self.provider, self.gate)
        failure = self.server.failure
        if failure and not _may_leave(request, self.provider, self.gate):
            raise failure.reworded(self.redact(failure.message))
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                yield event


def _may_leave(request: Request, provider: Provider, gate: RemotePolicy) -> bool:
    """Return whether both the gate and the caller's key would let the prompt go to a cloud."""
    record = get_record(request)
    if record and record.key and not record.key.remote:
        return False
    return gate.is_open_for(provider)


def _admit(request: Request, provider: Provider, gate: RemotePolicy) -> None:
    """Raise unless both the gate and the caller's key allow the model, and note the target on the record."""
    gate.check(provider, request.model)
    if record := get_record(request):
        target = Target(provider, request.model)
        if record.key and (refusal := refusal_for(record.key, record.model, target)):
            raise refusal
        record.target = target
