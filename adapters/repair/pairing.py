"""This module gives each earlier tool call one result, directly after it, and an id that the provider accepts."""

import re
from collections import deque

from msgspec.structs import replace

from adapters.repair.draft import Draft, with_parts
from adapters.request import AssistantMessage, Message, Sealed, TextPart, ToolMessage, UserMessage
from adapters.translate.calls import fit_call_id

MISSING_RESULT = "(This call has no result. It may not have been run.)"
FAILURE_NOTE = "The tool failed with an error:"

_CallPosition = tuple[int, int]
"""A call is known by the index of its message, and by its index among that message's calls."""


def pair_calls_with_results(draft: Draft) -> None:
    """Put each call's result after the call's message, in the order of the calls.

    A call that was never answered gets a result that says so. A result that answers no call becomes the user's text.
    Clients make both when a user interrupts a tool, and when they trim a long history.
    """
    if _is_paired_already(draft):
        return
    results, matched_indexes = _match_results(draft.request.messages)
    if _can_stay_in_order(draft, results, matched_indexes):
        return
    ids = _IdChooser(draft)
    messages: list[Message] = []
    for index, message in enumerate(draft.request.messages):
        if isinstance(message, AssistantMessage) and message.tool_calls:
            message = ids.fit(message)
            messages.append(message)
            for call_index, call in enumerate(message.tool_calls):
                result = results.get((index, call_index)) or ToolMessage(content=MISSING_RESULT)
                if result.call_id != call.id:
                    result = replace(result, call_id=call.id)
                messages.append(result)
        elif not isinstance(message, ToolMessage) or message.call_id is None:
            messages.append(message)
        elif index not in matched_indexes:
            messages.append(_to_user_message(message))
    draft.update(messages=messages)


def describe_failures(draft: Draft) -> None:
    """Say in words that a tool failed, for a protocol that has no flag for it."""
    if draft.traits.has_error_flag and draft.profile.error_results:
        return
    messages = []
    for message in draft.request.messages:
        if isinstance(message, ToolMessage) and message.is_error:
            message = _with_heading(replace(message, is_error=False), FAILURE_NOTE)
        messages.append(message)
    draft.update(messages=messages)


def _is_paired_already(draft: Draft) -> bool:
    """Return whether each call has a good id of its own, and its result comes next, as in nearly every conversation."""
    call_ids: list[str] = []
    answered_count = 0
    for message in draft.request.messages:
        awaited_id = call_ids[answered_count] if answered_count < len(call_ids) else None
        if isinstance(message, ToolMessage):
            if awaited_id is None or message.call_id != awaited_id:
                return False
            answered_count += 1
        elif awaited_id is not None:
            return False
        elif isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                call_ids.append(call.id)
    if not answered_count == len(call_ids) == len(set(call_ids)):
        return False
    return all(map(re.compile(_get_id_pattern(draft)).fullmatch, call_ids))


def _get_id_pattern(draft: Draft) -> str:
    return draft.traits.call_id_pattern or draft.profile.tool_id_pattern


def _match_results(messages: list[Message]) -> tuple[dict[_CallPosition, ToolMessage], set[int]]:
    """Return each answered call's result, and the indexes of those results.

    Some vendors number their calls from 0 in every reply, so a result answers the latest message that has its id.
    """
    results: dict[_CallPosition, ToolMessage] = {}
    matched_indexes: set[int] = set()
    unanswered: dict[str | None, deque[_CallPosition]] = {}
    for index, message in enumerate(messages):
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                unanswered[call.id] = deque()
            for call_index, call in enumerate(message.tool_calls):
                unanswered[call.id].append((index, call_index))
        elif isinstance(message, ToolMessage) and unanswered.get(message.call_id):
            results[unanswered[message.call_id].popleft()] = message
            matched_indexes.add(index)
    return results, matched_indexes


def _can_stay_in_order(draft: Draft, results: dict[_CallPosition, ToolMessage], matched_indexes: set[int]) -> bool:
    """Return whether the client speaks the provider's protocol, which takes results in any place, and all is paired."""
    if not draft.traits.takes_results_anywhere or draft.protocol not in draft.request.native:
        return False
    ids = _IdChooser(draft)
    for index, message in enumerate(draft.request.messages):
        if isinstance(message, ToolMessage) and index not in matched_indexes:
            return False
        if isinstance(message, AssistantMessage):
            if ids.fit(message) is not message:
                return False
            for call_index, call in enumerate(message.tool_calls):
                may_be_running = call.native.get(draft.protocol, {}).get("async")
                if (index, call_index) not in results and not may_be_running:
                    return False
    return True


def _to_user_message(result: ToolMessage) -> Message:
    outcome = "error" if result.is_error else "result"
    heading = TextPart(f"The {outcome} of the tool call {result.call_id}:")
    return with_parts(UserMessage(), [heading, *result.parts])


def _with_heading(message: Message, heading: str) -> Message:
    if isinstance(message.content, list):
        return replace(message, content=[TextPart(heading), *message.content])
    return replace(message, content=f"{heading}\n{message.text}")


class _IdChooser:
    """This class chooses the ids of one conversation's calls. A call keeps its id as the conversation grows."""

    def __init__(self, draft: Draft) -> None:
        self._pattern = _get_id_pattern(draft)
        self._is_unique_in_conversation = draft.traits.unique_call_ids
        self._used_ids: set[str] = set()

    def fit(self, message: AssistantMessage) -> AssistantMessage:
        """Return the message with ids that match the pattern and are not repeated."""
        if not self._is_unique_in_conversation:
            self._used_ids.clear()
        calls = []
        new_ids: dict[str, str] = {}
        for call in message.tool_calls:
            call_id = fit_call_id(call.id, self._pattern)
            if call_id in self._used_ids:
                call_id = fit_call_id(f"{call.id}\n{len(self._used_ids)}", pattern="")
            self._used_ids.add(call_id)
            new_ids.setdefault(call.id, call_id)
            calls.append(call if call_id == call.id else replace(call, id=call_id))
        if calls == message.tool_calls:
            return message
        return replace(message, tool_calls=calls, sealed=[_follow_call(sealed, new_ids) for sealed in message.sealed])


def _follow_call(sealed: Sealed, new_ids: dict[str, str]) -> Sealed:
    """Return signed state with the new id of the call that it belongs with, if it names one."""
    call_id = sealed.data.get("call")
    if call_id not in new_ids:
        return sealed
    return replace(sealed, data=sealed.data | {"call": new_ids[call_id]})
