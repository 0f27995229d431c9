"""This module puts a conversation's messages in an order of roles that the model takes."""

from itertools import groupby, takewhile

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import (
    AssistantMessage,
    Message,
    OpaquePart,
    Part,
    SystemMessage,
    TextPart,
    ToolMessage,
    UserMessage,
)
from adapters.translate.turns import ACKNOWLEDGEMENT

OPENING = "(The conversation begins.)"
_CONTINUATION = "Continue your last message from exactly where it stopped. Do not repeat any of it."


def fit_roles(draft: Draft) -> None:
    """Repair the places of system messages, the end of the conversation, and the turns of user and assistant."""
    if draft.profile.system_messages == "first":
        draft.update(messages=_with_one_system_message(draft.request.messages))
    elif draft.profile.system_messages == "never":
        draft.update(messages=[_system_as_user(message) for message in draft.request.messages])
    if draft.profile.chat_template:
        draft.update(messages=_fit_for_template(draft.request.messages))
    if isinstance(draft.request.messages[-1], AssistantMessage):
        _fit_prefill(draft)
    if draft.profile.alternating_roles:
        draft.update(messages=_with_alternating_roles(draft.request.messages))


def drop_empty_replies(draft: Draft) -> None:
    """Leave out each assistant message that says nothing, such as an interrupted one. Most providers refuse it."""
    messages = []
    for message in draft.request.messages:
        if not isinstance(message, AssistantMessage) or not _is_empty(draft, message):
            messages.append(message)
        elif message.reasoning:
            draft.report("messages.reasoning")
    draft.update(messages=messages or [UserMessage(content=OPENING)])


def join_text_parts(draft: Draft) -> None:
    """Make content that is all text one string, for a server that takes no list of parts."""
    if draft.profile.content_lists:
        return
    messages = []
    for message in draft.request.messages:
        if isinstance(message.content, list) and all(isinstance(part, TextPart) for part in message.content):
            for part in message.content:
                for name in part.extra:
                    draft.report(f"messages.{name}")
            message = replace(message, content=message.text)
        messages.append(message)
    draft.update(messages=messages)


def _is_empty(draft: Draft, message: AssistantMessage) -> bool:
    if message.tool_calls or message.extra or draft.protocol in message.native:
        return False
    return all(isinstance(part, TextPart) and not part.text for part in message.parts)


def _with_one_system_message(messages: list[Message]) -> list[Message]:
    """Join the leading system messages. A later one keeps its place as the user's, so that prompt caches still hit."""
    leading_count = 0
    while leading_count < len(messages) and isinstance(messages[leading_count], SystemMessage):
        leading_count += 1
    result = [_merge(messages[:leading_count])] if leading_count else []
    return result + [_system_as_user(message) for message in messages[leading_count:]]


def _system_as_user(message: Message) -> Message:
    if isinstance(message, SystemMessage):
        return UserMessage(content=message.content, name=message.name, extra=message.extra)
    return message


def _fit_for_template(messages: list[Message]) -> list[Message]:
    """Return the messages with at least one of the user's, and with at most one of the assistant's at the end."""
    if UserMessage not in map(type, messages):
        leading = list(takewhile(lambda message: isinstance(message, SystemMessage), messages))
        messages = [*leading, UserMessage(content=OPENING), *messages[len(leading) :]]
    ending_start = len(messages)
    while isinstance(messages[ending_start - 1], AssistantMessage):
        ending_start -= 1
    if ending_start == len(messages):
        return messages
    return [*messages[:ending_start], _merge(messages[ending_start:])]


def _fit_prefill(draft: Draft) -> None:
    """Repair a final assistant message, which asks the model to go on from its text."""
    *earlier, last = draft.request.messages
    # With an opaque part, the client resumes a hosted tool's turn. With `prefix`, it has told the server itself.
    if last.extra.get("prefix") or any(isinstance(part, OpaquePart) for part in last.parts):
        return
    if not draft.profile.prefill:
        draft.report("messages.prefill")
        draft.update(messages=[*earlier, last, UserMessage(content=_CONTINUATION)])
    elif draft.traits.trims_prefill:
        last = _without_trailing_space(last)
        # A blank message is left out, so the one before it may become the prefill.
        while not last.parts and earlier and isinstance(earlier[-1], AssistantMessage):
            last = _without_trailing_space(earlier.pop())
        draft.update(messages=[*earlier, last])


def _without_trailing_space(message: Message) -> Message:
    if not isinstance(message.content, list):
        return replace(message, content=message.text.rstrip())
    parts = list(message.content)
    while parts and isinstance(parts[-1], TextPart):
        last_text = parts[-1].text.rstrip()
        if last_text:
            parts[-1] = replace(parts[-1], text=last_text)
            break
        parts.pop()
    return replace(message, content=parts)


def _with_alternating_roles(messages: list[Message]) -> list[Message]:
    """Merge neighbours of one role, and add a turn wherever the user or the assistant would otherwise miss one."""
    result: list[Message] = []
    has_user_spoken = False
    for message_class, neighbours in groupby(messages, type):
        if message_class is AssistantMessage and not has_user_spoken:
            result.append(UserMessage(content=OPENING))
            has_user_spoken = True
        if message_class in (UserMessage, SystemMessage) and result and isinstance(result[-1], ToolMessage):
            result.append(AssistantMessage(content=ACKNOWLEDGEMENT))
        if message_class is UserMessage:
            has_user_spoken = True
        if message_class is ToolMessage:
            result += neighbours
        else:
            result.append(_merge(list(neighbours)))
    if not has_user_spoken:
        result.append(UserMessage(content=OPENING))
    return result


def _merge(messages: list[Message]) -> Message:
    """Return one message with the content of several that have one role.

    Its other fields are the last one's, since of neighbouring assistant messages only the last can have tool calls.
    """
    if len(messages) == 1:
        return messages[0]
    parts: list[Part] = [part for message in messages for part in message.parts]
    merged = replace(messages[-1], content=parts)
    if all(isinstance(part, TextPart) and not part.extra for part in parts):
        merged = replace(merged, content="\n\n".join(message.text for message in messages if message.text))
    if isinstance(merged, AssistantMessage):
        thoughts = [message.reasoning for message in messages if isinstance(message, AssistantMessage)]
        merged = replace(merged, reasoning="\n\n".join(filter(None, thoughts)) or None)
    return merged
