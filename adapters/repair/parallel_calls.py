"""This module rewrites parallel calls as one call after another, for a chat template that can show only one."""

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import AssistantMessage, Message


def separate_calls(draft: Draft) -> None:
    """Give each earlier call a message of its own. The results must already follow their calls, in the same order."""
    if draft.profile.calls_per_message == "many":
        return
    messages: list[Message] = []
    remaining = iter(draft.request.messages)
    for message in remaining:
        if not isinstance(message, AssistantMessage) or not message.tool_calls:
            messages.append(message)
            continue
        first_call, *other_calls = message.tool_calls
        messages += [replace(message, tool_calls=[first_call]), next(remaining)]
        for call in other_calls:
            messages += [AssistantMessage(tool_calls=[call]), next(remaining)]
    draft.update(messages=messages)
