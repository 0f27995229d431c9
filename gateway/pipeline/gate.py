"""Keeps prompts on the user's own machines unless told otherwise."""

from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.accounts.usage.record import ticket_of
from gateway.config.redaction import Redactor
from gateway.providers.local_server import LocalServer
from gateway.providers.names import Target
from gateway.providers.provider import Provider


class Refused(GatewayError):
    """A target that was not tried."""


class GateClosed(Refused):
    def __init__(self, prefix: str) -> None:
        super().__init__(
            ErrorCode.PERMISSION_DENIED,
            "This model is remote and the gate is shut, so nothing was sent. To open it, restart Hobgate with "
            f"HOBGATE_ALLOW_REMOTE={prefix} for this provider, or for all with --allow-remote, "
            "HOBGATE_ALLOW_REMOTE=1 or PROMPTEVAL_ALLOW_REMOTE=1.",
            param="model",
        )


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


class Gate:
    def __init__(self, allow_remote: bool | Collection[str]) -> None:
        self.open_for_all = allow_remote is True
        names = () if isinstance(allow_remote, bool) else allow_remote
        self.open_for = frozenset(name.lower().removesuffix(":") for name in names)

    def allows(self, provider: Provider, model: str = "") -> bool:
        return provider.is_gone or not provider.is_remote(model) or self.is_open_for(provider)

    def is_open_for(self, provider: Provider) -> bool:
        if self.open_for_all:
            return True
        return any(name.lower() in self.open_for for name in (provider.prefix, *provider.row.also))

    def check(self, provider: Provider, model: str = "") -> None:
        if not self.allows(provider, model):
            raise GateClosed(provider.prefix)

    def __str__(self) -> str:
        if self.open_for_all:
            return "open"
        return f"open for {', '.join(sorted(self.open_for))}" if self.open_for else "shut"


@dataclass(frozen=True)
class Gated:
    inner: Adapter
    provider: Provider
    gate: Gate

    def send(self, request: Request) -> Events:
        if self.provider.needs_look_up():
            return self._send_after_look_up(request)
        _admit(request, self.provider, self.gate)
        return self.inner.send(request)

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
    gate: Gate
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
        if failure and not self._may_leave(request):
            raise failure.reworded(self.redact(failure.message))
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                yield event

    def _may_leave(self, request: Request) -> bool:
        ticket = ticket_of(request)
        if ticket and ticket.key and not ticket.key.remote:
            return False
        return self.gate.is_open_for(self.provider)


def _admit(request: Request, provider: Provider, gate: Gate) -> None:
    """Raise unless both the gate and the caller's key allow the model, and note the target on the ticket."""
    gate.check(provider, request.model)
    if ticket := ticket_of(request):
        target = Target(provider, request.model)
        if ticket.key and (refusal := refusal_for(ticket.key, ticket.model, target)):
            raise refusal
        ticket.target = target
