"""`reasoning_effort` as Claude's `thinking`."""

from adapters.profile import Profile
from adapters.request import ChatRequest, Json
from adapters.translate.turns import Conversation

_SMALLEST_BUDGET = 1024
_BUDGETS = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 31744}


def thinking_fields(request: ChatRequest, profile: Profile, conversation: Conversation, max_tokens: int) -> Json | None:
    """Fields of a Messages request. None if the effort cannot be honoured."""
    effort = request.reasoning_effort
    if not profile.reasons(effort):
        return profile.reasoning_off if effort and profile.reasons_by_default else {}
    if profile.thinking == "effort":
        # Without `display`, the newest models send only the signature.
        fields: Json = {"thinking": {"type": "adaptive", "display": "summarized"}}
        return fields | {"output_config": {"effort": effort}} if effort else fields
    # Thinking by budget cannot begin in the middle of a tool loop, and must leave room for an answer.
    if profile.thinking == "none" or conversation.lacks_thinking or max_tokens <= _SMALLEST_BUDGET:
        return None
    budget = min(_BUDGETS.get(effort or "", _BUDGETS["medium"]), max_tokens * 3 // 4)
    return {"thinking": {"type": "enabled", "budget_tokens": max(budget, _SMALLEST_BUDGET)}}
