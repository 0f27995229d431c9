"""A call sets aside the most that it could cost, so that calls made at once cannot pass a budget together."""

import asyncio
from collections import Counter, defaultdict
from functools import partial

from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Usage
from adapters.kinds import KINDS, Request
from adapters.request import ChatRequest
from adapters.tokens import at_most
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.store import KeyStore
from gateway.accounts.usage.queue import UsageQueue
from gateway.providers.names import Target
from gateway.providers.prices import calculate_cost

_USUAL_MAX_TOKENS = 8192
_FEWEST_TOKENS = 16
_WAIT_SECONDS = 120
_MOST_WAITING = 1024
_LOOK_AGAIN_SECONDS = 0.05


class Budgets:
    """Holds are in the database, so every server sees them. The usage queue releases each as it books the real cost."""

    def __init__(self, store: KeyStore, usage_queue: UsageQueue) -> None:
        self._store = store
        self._usage_queue = usage_queue
        self._turns = defaultdict[str, asyncio.Lock](asyncio.Lock)
        self._waiting = Counter[str]()

    def new_hold_id(self) -> str:
        return self._store.new_hold_id()

    async def reserve(self, key: Key, target: Target, request: Request, hold: str) -> Request:
        """The request with a token limit that the key can pay for. A charge for `hold` must follow, in any case."""
        wanted = 0
        if isinstance(request, ChatRequest):
            wanted = request.max_tokens or target.provider.profile(target.model).max_output_tokens or _USUAL_MAX_TOKENS
        for_prompt, for_token = await asyncio.to_thread(_prices, target, request)
        least, most = (for_prompt + tokens * for_token for tokens in (min(wanted, _FEWEST_TOKENS), wanted))
        if (amount := await self._set_aside(key, hold, least, most)) < least:
            left = f"${max(amount, 0):.4f} of its budget of ${key.budget:g} left"
            raise _refusal(f"The key '{key.name}' has {left}, which may not pay for this request. Nothing was sent.")
        tokens = wanted if amount == most else int((amount - for_prompt) / for_token)
        return replace(request, max_tokens=tokens) if isinstance(request, ChatRequest) else request

    async def _set_aside(self, key: Key, hold: str, least: float, most: float) -> float:
        """Calls in hand seldom cost all that they have set aside, so one that does not fit beside them waits."""
        self._waiting[key.id] += 1
        try:
            seconds = _WAIT_SECONDS if self._waiting[key.id] <= _MOST_WAITING else 0
            async with asyncio.timeout(seconds), self._turns[key.id]:
                attempt = partial(self._store.reserve, key, hold, least, most)
                while (amount := await self._usage_queue.run_after_flush(attempt)) is None:  # noqa: ASYNC110  (it may be another server's)
                    await asyncio.sleep(_LOOK_AGAIN_SECONDS)
                return amount
        except TimeoutError:
            message = (
                "The rest of the key's budget is set aside for its other requests. Try again, or lower `max_tokens`."
            )
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1) from None
        finally:
            self._waiting[key.id] -= 1


def _prices(target: Target, request: Request) -> tuple[float, float]:
    """The most for the prompt, and for each token of the limit."""
    count_tokens = KINDS[type(request)].count_tokens
    if count_tokens is None:
        raise _refusal("Images and transcriptions have no price by the token, so a budget cannot hold for them.")
    prompt = count_tokens(request, at_most)
    alone, answered = (calculate_cost(target, Usage(prompt, tokens)) for tokens in (0, 1000))
    if alone is None or answered is None:
        advice = "Give its input_price and output_price under [profiles]."
        raise _refusal(f"The price of this model is not known, so the key's budget cannot hold. {advice}")
    return alone, (answered - alone) / 1000 * (request.n if isinstance(request, ChatRequest) else 0)


def _refusal(message: str) -> GatewayError:
    return GatewayError(ErrorCode.PERMISSION_DENIED, message, type="insufficient_quota")
