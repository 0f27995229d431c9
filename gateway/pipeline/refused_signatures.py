"""This module lets a conversation go on at a provider or an account that did not sign its earlier thinking.

Clients send signed thinking back on every turn, so one refusal of it would otherwise end the conversation for good.

The client goes on sending that thinking, so each later turn costs one refused call.
"""

import re
from http import HTTPStatus

from msgspec.structs import replace

from adapters.errors import GatewayError
from adapters.kinds import Request
from adapters.request import AssistantMessage, ChatRequest, Message, ToolMessage, UserMessage

_ABOUT_A_SIGNATURE = re.compile(r"signature|redacted_thinking", re.IGNORECASE)


def drop_refused_signatures(request: Request, error: GatewayError) -> ChatRequest | None:
    """Return the request with less signed thinking if the error refuses some, and otherwise None.

    A model needs the thinking of the tool loop that it is in, which may be its own. That goes only if no other is left.
    """
    if not isinstance(request, ChatRequest) or error.provider_status != HTTPStatus.BAD_REQUEST:
        return None
    if not _ABOUT_A_SIGNATURE.search(error.message):
        return None
    messages = request.messages
    for end in (_find_start_of_tool_loop(messages), len(messages)):
        if any(isinstance(message, AssistantMessage) and message.sealed for message in messages[:end]):
            return replace(request, messages=[*map(_without_signatures, messages[:end]), *messages[end:]])
    return None


def _find_start_of_tool_loop(messages: list[Message]) -> int:
    """Return the index of the user's last message, not counting one that only accompanies a tool's result."""
    for index in range(len(messages) - 1, 0, -1):
        if isinstance(messages[index], UserMessage) and not isinstance(messages[index - 1], ToolMessage):
            return index
    return 0


def _without_signatures(message: Message) -> Message:
    return replace(message, sealed=[]) if isinstance(message, AssistantMessage) else message
