"""This layer resolves the name of a request's model, and sends the request to the first target that answers."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from typing import NamedTuple, TypeAlias

from msgspec.structs import replace

from adapters.base import Adapter, Events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.kinds import Request
from adapters.request import ChatRequest
from gateway.accounts.usage.record import Attempt, RequestRecord, get_record
from gateway.config.suggest import did_you_mean
from gateway.pipeline.attempts import SUCCESS, note_attempt, note_failure
from gateway.pipeline.conversations import Conversation, Placement, Placements
from gateway.pipeline.follow import MeasureLoad, RememberTurn, is_cache_hit
from gateway.pipeline.gate import refusal_for
from gateway.pipeline.hide import Blocked
from gateway.pipeline.relay import Relay, StartedReply, may_try_again, start_reply
from gateway.providers.balancer import Balancer, Selection
from gateway.providers.gate import GateClosed, Refused
from gateway.providers.listing import ModelCatalog
from gateway.providers.names import ModelResolver, Target

Failure: TypeAlias = tuple[Target, GatewayError]


class _Plan(NamedTuple):
    """A plan gives the order of a request's targets, and what must be noted about the one that answers."""

    order: Iterable[Target]
    targets: list[Target]
    selection: Selection | None
    """Only a request to a pool has a selection."""
    conversation: Conversation | None
    last_turn: Placement | None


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
    placements: Placements

    def send(self, request: Request) -> Events:
        return Relay(self._try_targets, request)

    async def _try_targets(self, request: Request) -> StartedReply:
        name = request.model
        targets = self.names.resolve(name)
        if not targets:
            raise self.listing.unknown_model_error(name)
        # An alias for a role, such as `reviewer`, has a default temperature.
        role_temperature = self.names.temperatures.get(name)
        if role_temperature is not None and isinstance(request, ChatRequest) and request.temperature is None:
            request = replace(request, temperature=role_temperature)
        plan = None
        if len(targets) > 1 or targets[0].provider.pool_keys:
            plan = await self._make_plan(request, targets)
        record = get_record(request)
        attempts = record.attempts if record else []
        failures: list[Failure] = []
        try:
            for target in plan.order if plan else targets:
                adapter = self._prepare(target, plan, record) if plan else self.providers[target.provider.prefix]
                sent = replace(request, model=target.model)
                earlier_attempt = attempts[-1] if attempts else None
                started_at = time.perf_counter()
                try:
                    reply = await start_reply(adapter, sent)
                except GatewayError as error:
                    if not _has_new_failure(attempts, earlier_attempt):
                        note_failure(sent, target.provider, error, started_at, endpoint="")
                    if plan and plan.selection:
                        self._record_lasting_failure(target, error)
                    failures.append((target, error))
                    if not may_try_again(request) or _is_final(error):
                        raise await self._combine_failures(name, failures) from None
                else:
                    if is_cache_hit(reply[0]):
                        note_attempt(sent, target.provider.prefix, "", SUCCESS, "", started_at)
                    return reply
            # The alias's own order keeps the error's code from depending on which target is cooling down. An overflow
            # goes last and so decides the code, since the client can mend it by sending less.
            failures.sort(key=lambda failure: (_is_overflow(failure[1]), targets.index(failure[0])))
            raise await self._combine_failures(name, failures)
        finally:
            # Each error refers to this frame through its traceback, and such a cycle would keep the prompt in memory.
            failures.clear()

    async def _make_plan(self, request: Request, targets: list[Target]) -> _Plan:
        """Plan a request that has a choice of targets or of keys."""
        pool = self.names.find_pool(request.model) if len(targets) > 1 else None
        if pool and pool.targets != targets:
            pool = None  # Another thread has just applied a bakeoff's recommendation to the alias.
        conversation = None
        last_turn = None
        if isinstance(request, ChatRequest) and (pool or any(target.provider.pool_keys for target in targets)):
            conversation = Conversation(request)
            last_turn = await self.placements.find(conversation)
        if pool is None:
            return _Plan(self.balancer.order_list(targets), targets, None, conversation, last_turn)
        if "cheapest" in pool.strategies:
            await self.balancer.load_prices(pool)
        preferred = last_turn.target if last_turn else ""
        selection = Selection(partial(self._is_allowed, get_record(request)), request.options.stream, preferred)
        return _Plan(self.balancer.order_pool(pool, selection), targets, selection, conversation, last_turn)

    def _is_allowed(self, record: RequestRecord | None, target: Target) -> bool:
        if not self.listing.is_available(target):
            return False
        return record is None or refusal_for(record.key, record.model, target) is None

    def _prepare(self, target: Target, plan: _Plan, record: RequestRecord | None) -> Adapter:
        """Return the adapter that sends a planned request to the target, and point the request to its last key."""
        adapter = self.providers[target.provider.prefix]
        if record:
            record.endpoint = ""
            if plan.last_turn and plan.last_turn.target == str(target):
                record.endpoint = plan.last_turn.endpoint
            if plan.selection:
                record.has_spare_target = self.balancer.has_ready_target(plan.targets, plan.selection)
        if plan.selection:
            adapter = MeasureLoad(adapter, self.balancer.load.of(target))
        if plan.conversation:
            adapter = RememberTurn(adapter, self.placements, plan.conversation, str(target))
        return adapter

    def _record_lasting_failure(self, target: Target, error: GatewayError) -> None:
        """Let a pool's member cool down if it has a wrong key or lacks the model, which `Failover` does not count.

        Such a member fails at once, and so would always seem to be the least busy.
        """
        provider = target.provider
        is_refused_by_provider = error.code is ErrorCode.PERMISSION_DENIED and error.provider_status is not None
        is_lasting = is_refused_by_provider or error.code is ErrorCode.UNAVAILABLE_MODEL
        if is_lasting and len(provider.endpoints) == 1 and provider.is_set_up:
            self.balancer.health.record_failure(provider, target.model, next(iter(provider.endpoints)), error)

    async def _combine_failures(self, name: str, failures: list[Failure]) -> GatewayError:
        """Return one error that names every failure, with the code of the last target that the gate let through."""
        attempted = [(target, error) for target, error in failures if not isinstance(error, Refused)]
        last_target, last_error = attempted[-1] if attempted else failures[-1]
        # Clients search the message for words. Another target's "rate limit" would keep them from compacting after an
        # overflow, and another's overflow would make them compact for nothing.
        if _is_overflow(last_error):
            failures = [(last_target, last_error)]
        else:
            failures = [(target, error) for target, error in failures if not _is_overflow(error)]
        message = " ".join(f"{target}: {error.message.rstrip('.')}." for target, error in failures)
        if isinstance(last_error, GateClosed):
            message += self.names.advise_alias(name)
        if last_error.code is ErrorCode.UNAVAILABLE_MODEL:
            if not last_target.provider.is_remote():
                # Listing a local provider is cheap, and gives the suggestion current names to choose from.
                await self.listing.list_models(last_target.provider)
            message += did_you_mean(str(last_target), self.listing.cached_models())
        combined = last_error.reworded(message)
        if combined.code is ErrorCode.RATE_LIMITED:
            waits = [error.retry_after for _, error in failures if error.retry_after is not None]
            combined.retry_after = min(waits, default=None)
        return combined


def _is_overflow(error: GatewayError) -> bool:
    return error.type == CONTEXT_LENGTH_EXCEEDED


def _is_final(error: GatewayError) -> bool:
    """Return whether no other target may be tried. Another may have room for a prompt that is too long for this one."""
    if error.code is ErrorCode.INVALID_INPUT:
        return not _is_overflow(error) and error.provider_status != HTTPStatus.REQUEST_ENTITY_TOO_LARGE
    return isinstance(error, Blocked)


def _has_new_failure(attempts: list[Attempt], earlier_attempt: Attempt | None) -> bool:
    """Return whether a layer below has noted a failure since `earlier_attempt` was the last."""
    return bool(attempts) and attempts[-1] is not earlier_attempt and attempts[-1].code != SUCCESS
