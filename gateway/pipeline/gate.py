"""These layers keep prompts on the user's own machines, unless both the gate and the caller's key let them leave.

A local server such as Ollama may forward some of its models to a cloud. A look-up asks the server which those are.

A target can turn out to be remote while a request waits, so no layer between `Gate` and `RecheckGate` may assume that a
local target stays local. `Hide` marks a request that it has not scanned, `RecheckGate` hands it back if it might leave,
and `Hide` then sends it with placeholders.
"""

from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode
from adapters.kinds import Request
from gateway.accounts.keys.key import Key
from gateway.accounts.usage.record import get_record
from gateway.config.redaction import Redactor
from gateway.providers.gate import MAY_BE_REMOTE, Refused, RemotePolicy
from gateway.providers.local_server import LocalServer
from gateway.providers.names import Target
from gateway.providers.provider import Provider


def model_not_allowed_error(key: Key) -> Refused:
    """Return the error for a model that is not in the key's list of models."""
    message = f"The key '{key.name}' may not use this model, only {', '.join(key.models)}."
    return Refused(ErrorCode.PERMISSION_DENIED, message, param="model")


def refusal_for(key: Key | None, name: str, target: Target) -> Refused | None:
    """Return the error with which the key refuses the target, or None if it allows the target or there is no key.

    `name` is the name that the client sent. A key that allows an alias allows its targets by way of that alias.
    """
    if key is None:
        return None
    if not key.allows(name, str(target)):
        return model_not_allowed_error(key)
    if not key.remote and target.provider.is_remote(target.model):
        message = f"This model is remote, and the key '{key.name}' was made without --remote, so nothing was sent."
        return Refused(ErrorCode.PERMISSION_DENIED, message, param="model")
    return None


@dataclass(frozen=True)
class Gate:
    """This layer refuses a model that the gate or the caller's key does not allow, even if its reply is cached."""

    inner: Adapter
    provider: Provider
    gate: RemotePolicy

    def send(self, request: Request) -> Events:
        if self.provider.needs_look_up():
            if not self._is_allowed_by_last_reports(request):
                return self._send_after_look_up(request)
            # A cache hit need not wait for the server. `RecheckGate` asks it before anything is sent.
            self.provider.mark_reports_stale()
        _admit(request, self.provider, self.gate)
        return self.inner.send(request)

    def _is_allowed_by_last_reports(self, request: Request) -> bool:
        """Return whether the local servers' latest answers, however old, let the request through."""
        if not self.provider.have_servers_answered():
            return False
        return not self.provider.is_remote(request.model) or _may_leave_machine(request, self.provider, self.gate)

    async def _send_after_look_up(self, request: Request) -> Events:
        # A look-up that fails is left to `RecheckGate`, since the cache or another endpoint may still answer.
        await self.provider.look_up(request.model)
        _admit(request, self.provider, self.gate)
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                yield event


@dataclass(frozen=True)
class RecheckGate:
    """This layer checks again just before a prompt goes to a local server, whose models may have changed meanwhile."""

    inner: Adapter
    provider: Provider
    server: LocalServer
    gate: RemotePolicy
    redact: Redactor

    def send(self, request: Request) -> Events:
        if self.server.needs_look_up():
            return self._send_after_look_up(request)
        _check_stays_local(request, self.provider)
        return self.inner.send(request)

    async def _send_after_look_up(self, request: Request) -> Events:
        """Check the request against a fresh look-up. If the look-up fails, send only a prompt that may leave."""
        if not self.server.is_fresh():
            await self.server.look_up()
        _admit(request, self.provider, self.gate)
        _check_stays_local(request, self.provider)
        failure = self.server.failure
        if failure and not _may_leave_machine(request, self.provider, self.gate):
            raise failure.reworded(self.redact(failure.message))
        if failure and request.options.must_stay_local:
            raise _may_be_remote_error()
        async with aclosing(self.inner.send(request)) as events:
            async for event in events:
                yield event


def _check_stays_local(request: Request, provider: Provider) -> None:
    """Raise if the request was not scanned for values to hide, and its model has turned out to be remote."""
    if request.options.must_stay_local and provider.is_remote(request.model):
        raise _may_be_remote_error()


def _may_be_remote_error() -> Refused:
    message = "The server may pass this model on, and the request has not been scanned, so nothing was sent."
    return Refused(ErrorCode.PERMISSION_DENIED, message, type=MAY_BE_REMOTE)


def _may_leave_machine(request: Request, provider: Provider, gate: RemotePolicy) -> bool:
    """Return whether both the gate and the caller's key would let the prompt go to a cloud."""
    record = get_record(request)
    if record and record.key and not record.key.remote:
        return False
    return gate.is_open_for(provider)


def _admit(request: Request, provider: Provider, gate: RemotePolicy) -> None:
    """Raise unless both the gate and the caller's key allow the model, and note the target on the record."""
    gate.check(provider, request.model)
    record = get_record(request)
    if record is None:
        return
    target = Target(provider, request.model)
    refusal = refusal_for(record.key, record.model, target) if record.key else None
    if refusal:
        raise refusal
    record.target = target
