"""This layer resolves the name of a request's model, and sends the request to the first target that answers."""

from collections.abc import Mapping
from dataclasses import dataclass

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.request import ChatRequest
from gateway.config.suggest import did_you_mean
from gateway.pipeline.hide import Blocked
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.balancer import Balancer
from gateway.providers.gate import GateClosed, Refused
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target


@dataclass(frozen=True)
class Fallback:
    """This layer tries the targets in the balancer's order. A mistake in the request stops it early.

    It also stops once a waiting client has been sent the headers, which name the target.
    """

    providers: Mapping[str, Adapter]
    """This table holds the layers of each provider, by its prefix."""
    names: ModelResolver
    listing: ModelCatalog
    balancer: Balancer

    def send(self, request: Request) -> Events:
        return Relay(self._try_targets, request)

    async def _try_targets(self, request: Request) -> StartedReply:
        targets = self.names.resolve(request.model)
        if not targets:
            raise self.listing.unknown_model_error(request.model)
        # An alias for a role, such as `reviewer`, has a default temperature.
        role_temperature = self.names.temperatures.get(request.model)
        if role_temperature is not None and isinstance(request, ChatRequest) and request.temperature is None:
            request = replace(request, temperature=role_temperature)
        failures: list[tuple[Target, GatewayError]] = []
        try:
            for target in self.balancer.order(targets):
                provider = self.providers[target.provider.prefix]
                try:
                    return await start_reply(provider, replace(request, model=target.model))
                except GatewayError as error:
                    failures.append((target, error))
                    is_final = error.code is ErrorCode.INVALID_INPUT or isinstance(error, Blocked)
                    if not may_try_again(request) or is_final:
                        raise await self._combine_failures(request.model, failures) from None
            # The alias's own order keeps the error's code from depending on which target is cooling down.
            failures.sort(key=lambda failure: targets.index(failure[0]))
            raise await self._combine_failures(request.model, failures)
        finally:
            # Each error refers to this frame through its traceback, and such a cycle would keep the prompt in memory.
            failures.clear()

    async def _combine_failures(self, name: str, failures: list[tuple[Target, GatewayError]]) -> GatewayError:
        """Return one error that names every failure, with the code of the last target that the gate let through."""
        attempted = [(target, error) for target, error in failures if not isinstance(error, Refused)]
        last_target, last_error = attempted[-1] if attempted else failures[-1]
        if last_error.type == CONTEXT_LENGTH_EXCEEDED:
            # Clients search this message for words, and another target's "rate limit" would keep them from compacting.
            failures = [(last_target, last_error)]
        message = " ".join(f"{target}: {error.message.rstrip('.')}." for target, error in failures)
        if isinstance(last_error, GateClosed):
            message += self.names.advise_alias(name)
        if last_error.code is ErrorCode.UNAVAILABLE_MODEL:
            if not last_target.provider.is_remote():
                # Listing a local provider is cheap, and gives the suggestion current names to choose from.
                await self.listing.list_models(last_target.provider)
            message += did_you_mean(str(last_target), self.listing.cached_models())
        return last_error.reworded(message)
