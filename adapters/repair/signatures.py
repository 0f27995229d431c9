"""This module leaves Claude's signed thinking out of a request that would be refused with it."""

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import AssistantMessage
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL


def drop_refused_thinking(draft: Draft) -> None:
    if draft.traits.sealed_protocol != CLAUDE_PROTOCOL or _takes_signed_thinking(draft):
        return
    messages = []
    for message in draft.request.messages:
        if isinstance(message, AssistantMessage) and message.sealed:
            draft.report("messages.reasoning")
            message = replace(message, sealed=[])
        messages.append(message)
    draft.update(messages=messages)


def _takes_signed_thinking(draft: Draft) -> bool:
    request = draft.request
    profile = draft.profile
    if profile.reasoning_history == "drop":
        return False
    # Only a request with thinking on can ask Claude to pass over a block whose earlier messages have changed.
    # A Messages client holds the blocks itself, so it knows when they are stale.
    if profile.binds_thinking and request.options.anthropic_version is None:
        return profile.reasons(request.reasoning_effort)
    return True
