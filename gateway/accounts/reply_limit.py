"""This module lowers a request's `max_tokens` to what a budget can pay for, and notes that for the client."""

from msgspec.structs import replace

from adapters.anthropic import PROTOCOL as ANTHROPIC_PROTOCOL
from adapters.kinds import TextRequest
from adapters.request import ChatRequest
from adapters.translate.claude.thinking import MAX_BUDGET_PERCENT, MIN_BUDGET_TOKENS


def lower_max_tokens(request: TextRequest, max_tokens: int) -> TextRequest:
    """Return the request with this limit, and with the names for `x-hobgate-dropped` in its options."""
    lowered: tuple[str, ...] = ("max_tokens",)
    if isinstance(request, ChatRequest) and _get_thinking_budget(request) >= max_tokens:
        request = _lower_thinking_budget(request, max_tokens * MAX_BUDGET_PERCENT // 100)
        lowered += ("thinking",)
    return replace(request, max_tokens=max_tokens, options=replace(request.options, lowered=lowered))


def _get_thinking_budget(request: ChatRequest) -> int:
    """Return a Messages client's `budget_tokens`, or 0. Claude refuses one that is not below `max_tokens`."""
    thinking = request.native.get(ANTHROPIC_PROTOCOL, {}).get("thinking")
    budget_tokens = thinking.get("budget_tokens") if isinstance(thinking, dict) else None
    return budget_tokens if isinstance(budget_tokens, int) else 0


def _lower_thinking_budget(request: ChatRequest, budget_tokens: int) -> ChatRequest:
    if budget_tokens < MIN_BUDGET_TOKENS:
        return replace(request, reasoning_effort="none")
    fields = request.native[ANTHROPIC_PROTOCOL]
    thinking = fields["thinking"] | {"budget_tokens": budget_tokens}
    return replace(request, native=request.native | {ANTHROPIC_PROTOCOL: fields | {"thinking": thinking}})
