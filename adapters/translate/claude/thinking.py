"""This module translates `reasoning_effort` into Claude's `thinking`."""

from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Sealed, TextPart
from adapters.translate.turns import Conversation

MIN_BUDGET_TOKENS = 1024
MAX_BUDGET_PERCENT = 75
"""Thinking may take this share of `max_tokens`, which leaves room for an answer."""
BINDING_BETA = "thinking-binding-controls-2026-08-01"
"""A request whose `thinking` has a `block_binding` needs this beta flag."""

_BUDGET_TOKENS_BY_EFFORT = {"minimal": 1024, "low": 2048, "medium": 8192, "high": 16384, "xhigh": 24576, "max": 31744}
_DEFAULT_BUDGET_TOKENS = _BUDGET_TOKENS_BY_EFFORT["medium"]


def thinking_fields(request: ChatRequest, profile: Profile, conversation: Conversation, max_tokens: int) -> Json | None:
    """Return the fields of a Messages request that set the request's effort, or None if it cannot be honoured."""
    effort = request.reasoning_effort
    if not profile.reasons(effort):
        must_turn_off = effort and profile.reasons_by_default
        return profile.reasoning_off if must_turn_off else {}
    if profile.thinking == "effort":
        # Without `display`, the newest models send only the signature.
        fields: Json = {"thinking": {"type": "adaptive", "display": "summarized"}}
        if effort:
            fields["output_config"] = {"effort": effort}
        return fields
    # Thinking by budget cannot begin in the middle of a tool loop, and must leave room for an answer.
    if profile.thinking == "none" or conversation.lacks_thinking or max_tokens <= MIN_BUDGET_TOKENS:
        return None
    last_turn = conversation.turns[-1]
    if last_turn.role == "assistant" and isinstance(last_turn.items[-1], TextPart):  # Nor can it follow a prefill.
        return None
    budget = _BUDGET_TOKENS_BY_EFFORT.get(effort or "", _DEFAULT_BUDGET_TOKENS)
    budget = min(budget, max_tokens * MAX_BUDGET_PERCENT // 100)
    return {"thinking": {"type": "enabled", "budget_tokens": max(budget, MIN_BUDGET_TOKENS)}}


def allow_stale_thinking(fields: Json, profile: Profile, conversation: Conversation) -> bool:
    """Have Claude pass over signed thinking whose earlier messages have changed, where it would refuse the request.

    Agents shorten old results, and do not know that Hobgate puts the thinking back. `fields` holds the request's
    `thinking`. Return whether the request now needs `BINDING_BETA`.
    """
    thinking = fields.get("thinking")
    if not profile.binds_thinking or not isinstance(thinking, dict) or thinking.get("type") != "adaptive":
        return False
    if any(Sealed in map(type, turn.items) for turn in conversation.turns):
        fields["thinking"] = {"block_binding": {"prefix_mismatch_behavior": "drop_block"}} | thinking
    return "block_binding" in fields["thinking"]
