"""A call sets aside the most that it could cost, so that calls made at once cannot pass a budget together."""

import asyncio
from dataclasses import dataclass, field

from msgspec.structs import replace

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Usage
from adapters.kinds import EmbeddingRequest, Request
from adapters.request import ChatRequest
from gateway.accounting.estimate import most_tokens
from gateway.keys.key import Key
from gateway.prices import cost_of
from gateway.routing.names import Target

_USUAL_MAX_TOKENS = 8192
_FEWEST_TOKENS = 16
_WAIT_SECONDS = 120
_MOST_WAITING = 1024


@dataclass
class _Purse:
    left: float
    holds: list[float] = field(default_factory=list)
    waiting: int = 0
    released: asyncio.Event = field(default_factory=asyncio.Event)


class Budgets:
    def __init__(self) -> None:
        self._purses: dict[str, _Purse] = {}

    async def reserve(self, key: Key, target: Target, request: Request) -> tuple[Request, float]:
        """The request with a token limit that the key can pay for, and what was set aside. `settle` must follow."""
        wanted = 0
        if isinstance(request, ChatRequest):
            wanted = request.max_tokens or target.provider.profile(target.model).max_output_tokens or _USUAL_MAX_TOKENS
        for_prompt, for_token = await asyncio.to_thread(_prices, target, request)
        purse = self._purses.setdefault(key.id, _Purse((key.budget or 0) - key.spent))
        await _wait_for(purse, for_prompt + wanted * for_token)
        free = purse.left - sum(purse.holds) - for_prompt
        tokens = min(wanted, int(free / for_token)) if for_token else wanted
        if free < 0 or tokens < min(wanted, _FEWEST_TOKENS):
            left = f"${max(purse.left, 0):.4f} of its budget of ${key.budget:g} left"
            raise _refusal(f"The key '{key.name}' has {left}, which may not pay for this request. Nothing was sent.")
        purse.holds.append(hold := for_prompt + tokens * for_token)
        return (replace(request, max_tokens=tokens) if isinstance(request, ChatRequest) else request), hold

    def settle(self, key: Key, hold: float, cost: float) -> None:
        purse = self._purses[key.id]
        purse.holds.remove(hold)
        purse.left -= cost
        purse.released.set()
        purse.released = asyncio.Event()


async def _wait_for(purse: _Purse, amount: float) -> None:
    """Calls in hand seldom cost all that they have set aside, so one that does not fit beside them waits."""
    purse.waiting += 1
    try:
        async with asyncio.timeout(_WAIT_SECONDS if purse.waiting <= _MOST_WAITING else 0):
            while purse.holds and amount > purse.left - sum(purse.holds):
                await purse.released.wait()
    except TimeoutError:
        message = "The rest of the key's budget is set aside for its other requests. Try again, or lower `max_tokens`."
        raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=1) from None
    finally:
        purse.waiting -= 1


def _prices(target: Target, request: Request) -> tuple[float, float]:
    """The most for the prompt, and for each token of the limit."""
    if not isinstance(request, ChatRequest | EmbeddingRequest):
        raise _refusal("Images and transcriptions have no price by the token, so a budget cannot hold for them.")
    prompt = most_tokens(request)
    alone, answered = (cost_of(target, Usage(prompt, tokens)) for tokens in (0, 1000))
    if alone is None or answered is None:
        advice = "Give its input_price and output_price under [profiles]."
        raise _refusal(f"The price of this model is not known, so the key's budget cannot hold. {advice}")
    return alone, (answered - alone) / 1000 * (request.n if isinstance(request, ChatRequest) else 0)


def _refusal(message: str) -> GatewayError:
    return GatewayError(ErrorCode.PERMISSION_DENIED, message, type="insufficient_quota")
