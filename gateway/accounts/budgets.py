"""This module enforces the keys' budgets.

Each call first reserves the most that it could cost, so that calls made at once cannot exceed a budget together. A call
for which that much is not left runs alone, and is judged by a close estimate of its prompt.

A prompt is reserved at the full price of input, since nobody knows beforehand whether the provider has it cached.
"""

import asyncio
from collections import Counter, defaultdict
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Usage
from adapters.kinds import KINDS, CompletionRequest, Request, TextRequest
from adapters.tokens import at_most
from gateway.accounts.estimate.prompt import count_replies, estimate_prompt
from gateway.accounts.keys.key import Key, describe_budget
from gateway.accounts.keys.periods import find_renewal, format_time, get_today
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.reply_limit import lower_max_tokens
from gateway.accounts.usage.queue import UsageQueue
from gateway.providers.names import Target
from gateway.providers.prices import calculate_cost

_DEFAULT_MAX_OUTPUT_TOKENS = 8192
_DEFAULT_COMPLETION_TOKENS = 1024
"""Models for text completion often have small contexts, and refuse a limit that does not fit."""
_MIN_OUTPUT_TOKENS = 16
"""A request is refused if the key cannot pay for a reply of this length."""
_PRICE_SAMPLE_TOKENS = 1000
"""The price of one output token is worked out from that of a reply of this length."""
_ESTIMATE_MARGIN = 1.1
"""A prompt's estimate is raised by this factor, since the models' tokenizers differ."""
_MAX_WAIT_SECONDS = 120
_MAX_WAITING_CALLS_PER_KEY = 1024
_POLL_SECONDS = 0.05


class _Prices(NamedTuple):
    """This tuple holds what the parts of one call cost, in dollars."""

    likely_prompt: float
    max_prompt: float
    output_token: float
    """This is the cost of each token of the limit, for all of the request's choices together."""


class Budgets:
    """This class reserves part of a key's budget for each call, as a hold.

    Holds are in the database, so every server sees them. The usage writer releases each when it saves the real cost.
    """

    def __init__(self, store: KeyStore, usage_queue: UsageQueue) -> None:
        self._store = store
        self._usage_queue = usage_queue
        self._locks = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._waiting_calls = Counter[str]()

    def new_hold_id(self) -> str:
        return self._store.new_hold_id()

    async def reserve(self, key: Key, target: Target, request: Request, hold_id: str) -> Request:
        """Reserve the call's cost, and return the request with a token limit that the key can pay for.

        The caller must then queue a `Charge` for `hold_id`, even if this raises, so that the hold is released.
        """
        token_limit = _get_output_token_limit(target, request)
        prices = await asyncio.to_thread(_estimate_prices, target, request)
        reply_cost = token_limit * prices.output_token
        minimum = prices.likely_prompt + min(token_limit, _MIN_OUTPUT_TOKENS) * prices.output_token
        available = await self._wait_and_hold(key, hold_id, minimum, prices.max_prompt + reply_cost)
        if available < minimum:
            raise _budget_error(key, minimum, available)
        if not isinstance(request, TextRequest):
            return request
        if available < prices.likely_prompt + reply_cost:
            return lower_max_tokens(request, int((available - prices.likely_prompt) / prices.output_token))
        return replace(request, max_tokens=token_limit)

    async def _wait_and_hold(self, key: Key, hold_id: str, minimum: float, maximum: float) -> float:
        """Take a hold as `KeyStore.reserve` does, waiting while other holds are in the way, and return the amount.

        Calls in flight seldom cost all that they have reserved, so the wait usually ends with enough.
        """
        try_to_hold = partial(self._store.reserve, key, hold_id, minimum, maximum)
        self._waiting_calls[key.id] += 1
        has_room_to_wait = self._waiting_calls[key.id] <= _MAX_WAITING_CALLS_PER_KEY
        try:
            async with asyncio.timeout(_MAX_WAIT_SECONDS if has_room_to_wait else 0), self._locks[key.id]:
                while True:
                    available = await self._usage_queue.run_after_flush(try_to_hold)
                    if available is not None:
                        return available
                    # The hold in the way may be another server's, so there is no event to wait for.
                    await asyncio.sleep(_POLL_SECONDS)
        except TimeoutError:
            message = (
                "The rest of the key's budget is set aside for its other requests. Try again, or lower `max_tokens`."
            )
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1) from None
        finally:
            self._waiting_calls[key.id] -= 1


def _get_output_token_limit(target: Target, request: Request) -> int:
    """Return the most tokens that the reply could have. Only a request for text has output tokens."""
    if not isinstance(request, TextRequest):
        return 0
    if request.max_tokens is not None:
        return request.max_tokens
    if isinstance(request, CompletionRequest):
        return _DEFAULT_COMPLETION_TOKENS
    return target.provider.profile(target.model).max_output_tokens or _DEFAULT_MAX_OUTPUT_TOKENS


def _estimate_prices(target: Target, request: Request) -> _Prices:
    """Return the prices of the call's parts, or raise if they are not known. This blocks while the tables load."""
    count_tokens = KINDS[type(request)].count_tokens
    if count_tokens is None:
        raise _quota_error(
            "Images, speech and transcriptions have no price by the token, so a budget cannot hold for them."
        )
    likely_tokens = round(estimate_prompt(request, target.provider.row.protocol) * _ESTIMATE_MARGIN)
    max_tokens = max(count_tokens(request, at_most), likely_tokens)
    likely_cost = calculate_cost(target, Usage(likely_tokens, 0))
    max_cost = calculate_cost(target, Usage(max_tokens, 0))
    cost_with_reply = calculate_cost(target, Usage(likely_tokens, _PRICE_SAMPLE_TOKENS))
    if likely_cost is None or max_cost is None or cost_with_reply is None:
        raise _quota_error(
            "The price of this model is not known, so the key's budget cannot hold. "
            "Give its input_price and output_price under [profiles]."
        )
    cost_per_token = (cost_with_reply - likely_cost) / _PRICE_SAMPLE_TOKENS
    return _Prices(likely_cost, max_cost, cost_per_token * count_replies(request))


def _budget_error(key: Key, needed: float, left: float) -> GatewayError:
    left = max(left, 0)
    decimals = 6 if needed - left < 0.001 else 4  # Two sums that are close must not look the same.
    remedy = "`hobgate keys update --budget` raises it."
    if key.period:
        remedy = f"The budget renews on {format_time(find_renewal(key.period, get_today()))}, and {remedy}"
    return _quota_error(
        f"This request needs about ${needed:.{decimals}f}, and the key '{key.name}' has ${left:.{decimals}f} of its "
        f"budget of {describe_budget(key)} left. Nothing was sent. {remedy}"
    )


def _quota_error(message: str) -> GatewayError:
    return GatewayError(ErrorCode.PERMISSION_DENIED, message, type="insufficient_quota")
