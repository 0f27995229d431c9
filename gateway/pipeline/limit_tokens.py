"""This layer holds a request to its key's limit on tokens a minute, whichever model answers it."""

import asyncio
import time
from contextlib import aclosing
from dataclasses import dataclass

from adapters.base import Adapter, Events
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Start, Usage
from adapters.kinds import Request, TextRequest
from gateway.accounts.estimate.prompt import count_replies, estimate_prompt
from gateway.accounts.estimate.reply import count_output_characters, estimate_output
from gateway.accounts.keys.key import Key
from gateway.accounts.keys.token_limits import TokenLimiter

_MIN_REPLY_TOKENS = 16
_DEFAULT_REPLY_TOKENS = 1024
"""This much is set aside for a reply that has no limit. The reply is not cut, and counts in full when it ends."""
_MAX_AGENT_WAIT_SECONDS = 120


@dataclass(frozen=True)
class LimitTokens:
    """This layer sets a request's tokens aside, and counts those that it used when it ends, however it ends.

    `Account` puts it below itself for a key that has a limit, so that no other request pays for it.
    """

    inner: Adapter
    limiter: TokenLimiter
    key: Key
    limit: int

    async def send(self, request: Request) -> Events:
        prompt_tokens = await asyncio.to_thread(estimate_prompt, request)
        call = await self._hold(request, prompt_tokens)
        start: Start | None = None
        usage = Usage(0, 0)
        output_characters = 0
        is_counted = True
        try:
            async with aclosing(self.inner.send(request)) as events:
                async for event in events:
                    output_characters += count_output_characters(event)
                    if isinstance(event, Usage):
                        usage = event
                    elif isinstance(event, Start):
                        start = event
                        is_counted = start.cache not in ("hit", "replay")
                    yield event
        except GatewayError:
            if start is None:
                is_counted = False
            raise
        finally:
            output_tokens = estimate_output(output_characters)
            used_tokens = (usage.prompt_tokens or prompt_tokens) + (usage.completion_tokens or output_tokens)
            settlement = self.limiter.settle(self.key, call, used_tokens if is_counted else 0)
        # The client's next request may reach another node, which must not find these tokens still set aside.
        await asyncio.shield(settlement)

    async def _hold(self, request: Request, prompt_tokens: int) -> str:
        """Set the request's tokens aside, or raise. An agent's run has no client to try again, so its call waits."""
        max_tokens = request.max_tokens if isinstance(request, TextRequest) else None
        replies = count_replies(request)
        minimum = prompt_tokens + replies * (max_tokens or _MIN_REPLY_TOKENS)
        maximum = prompt_tokens + replies * (max_tokens or _DEFAULT_REPLY_TOKENS)
        if minimum > self.limit:
            raise self._too_large_error(prompt_tokens, minimum - prompt_tokens)
        gives_up_at = time.monotonic() + _MAX_AGENT_WAIT_SECONDS
        while True:
            try:
                return await self.limiter.hold(self.key, self.limit, minimum, maximum)
            except GatewayError as error:
                wait_seconds = error.retry_after or 0
                if not request.options.by_agent or time.monotonic() + wait_seconds > gives_up_at:
                    raise
            await asyncio.sleep(wait_seconds)

    def _too_large_error(self, prompt_tokens: int, reply_tokens: int) -> GatewayError:
        message = (
            f"This request can never fit in the limit of {self.limit} tokens a minute of the key '{self.key.name}': "
            f"it needs about {prompt_tokens} for its prompt and {reply_tokens} for its reply. "
            "Shorten the prompt, lower `max_tokens`, or raise the limit with `hobgate keys update --token-limit`."
        )
        error = GatewayError(ErrorCode.RATE_LIMITED, message)
        error.is_final = True
        return error
