"""Keeps prompts on the user's own machines unless told otherwise."""

from collections.abc import Collection
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounting.ticket import ticket_of
from gateway.keys.key import Key
from gateway.providers.provider import Provider
from gateway.routing.names import Target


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
        if self.open_for_all or provider.is_gone or not provider.is_remote(model):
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
        self.gate.check(self.provider, request.model)
        if ticket := ticket_of(request):
            target = Target(self.provider, request.model)
            if ticket.key and (refusal := refusal_for(ticket.key, ticket.model, target)):
                raise refusal
            ticket.target = target
        return self.inner.send(request)
