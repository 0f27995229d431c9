"""Sends a request to the first of its targets that answers."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.request import ChatRequest
from gateway.config.suggest import did_you_mean
from gateway.pipeline.relay import StartedReply, begin, relay
from gateway.providers.gate import Refused
from gateway.providers.health import Health
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target


@dataclass(frozen=True)
class Fallback:
    """A mistake in the request is final; any other failure tries the next target."""

    names: ModelResolver
    stacks: Mapping[str, Adapter]
    listing: ModelCatalog
    health: Health

    def send(self, request: Request) -> Events:
        return relay(self._begin, request)

    async def _begin(self, request: Request) -> StartedReply:
        targets = self.names.resolve(request.model)
        if not targets:
            raise self.listing.unknown_model(request.model)
        if (
            request.model in self.names.temperatures
            and isinstance(request, ChatRequest)
            and request.temperature is None
        ):
            request = replace(request, temperature=self.names.temperatures[request.model])
        failures: list[tuple[Target, GatewayError]] = []
        try:
            for target in sorted(targets, key=self._is_cooling) if len(targets) > 1 else targets:
                try:
                    return await begin(self.stacks[target.provider.prefix], replace(request, model=target.model))
                except GatewayError as error:
                    failures.append((target, error))
                    if error.code is ErrorCode.INVALID_INPUT:
                        raise await self._summary(failures) from None
            # In the alias's own order, so that the code does not depend on which member is cooling down.
            raise await self._summary(sorted(failures, key=lambda failure: targets.index(failure[0])))
        finally:
            failures.clear()  # Each leads back to this frame through its traceback. Such a cycle would keep the prompt.

    def _is_cooling(self, target: Target) -> bool:
        return self.health.is_cooling(target.provider.prefix, target.model)

    async def _summary(self, failures: list[tuple[Target, GatewayError]]) -> GatewayError:
        """Every failure in the message, under the code of the last target that the gate let through."""
        tried = [failure for failure in failures if not isinstance(failure[1], Refused)]
        target, error = (tried or failures)[-1]
        message = " ".join(f"{name}: {failure.message.rstrip('.')}." for name, failure in failures)
        if error.code is ErrorCode.UNAVAILABLE_MODEL:
            if not target.provider.is_remote():
                await self.listing.models_of(target.provider)
            message += did_you_mean(str(target), self.listing.last_seen())
        return error.reworded(message)
