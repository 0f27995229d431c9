"""This module translates the messages of a request to `/api/chat`, and pairs tool results with their calls."""

from msgspec.structs import replace

from adapters import jsontext
from adapters.ollama.native import to_native
from adapters.request import (
    AssistantMessage,
    Message,
    Part,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from gateway.dialects.fields import Fields
from gateway.dialects.ollama.images import read_images

_MADE_UP_ID_PREFIX = "call_at_"


def read_messages(fields: Fields) -> list[Message]:
    """Read the request's `messages`. Every call and every result has an id afterwards."""
    messages = [_read_message(message, index) for index, message in enumerate(fields.take_objects("messages"))]
    calls: list[ToolCall] = []
    results: dict[int, ToolMessage] = {}
    paired: dict[int, ToolMessage] = {}
    for index, message in enumerate(messages):
        if isinstance(message, ToolMessage):
            results[index] = message
        elif isinstance(message, AssistantMessage) and message.tool_calls:
            if results:
                paired |= _pair_results(results, calls)
            # Some clients store each call of one reply in a message of its own.
            follows_calls = index > 0 and isinstance(messages[index - 1], AssistantMessage)
            if results or not follows_calls:
                calls = []
            calls += message.tool_calls
            results = {}
    paired |= _pair_results(results, calls)
    return [paired.get(index, message) for index, message in enumerate(messages)]


def read_content(fields: Fields, text_field: str) -> str | list[Part]:
    """Read a text, and the `images` beside it."""
    text = fields.take(text_field, str) or ""
    images = read_images(fields)
    if not images:
        return text
    return [TextPart(text), *images] if text else images


def _read_message(fields: Fields, index: int) -> Message:
    role = fields.require("role", str).lower()
    content = read_content(fields, "content")
    if role == "assistant":
        calls = fields.take_objects("tool_calls")
        return AssistantMessage(
            content=content,
            tool_calls=[_read_tool_call(call, f"{index}_{number}") for number, call in enumerate(calls)],
            reasoning=fields.take("thinking", str) or None,
            native=to_native(fields.remaining()),
        )
    if role == "tool":
        name = fields.take("tool_name", str) or fields.take("name", str) or None
        call_id = fields.take("tool_call_id", str) or None
        return ToolMessage(content=content, name=name, call_id=call_id, native=to_native(fields.remaining()))
    if role == "user":
        return UserMessage(content=content, native=to_native(fields.remaining()))
    if role in ("system", "developer"):
        return SystemMessage(content=content, native=to_native(fields.remaining()))
    raise fields.error("role", "must be system, user, assistant or tool")


def _read_tool_call(fields: Fields, position: str) -> ToolCall:
    """Read an earlier call. One with no id gets an id from its position, which stays the same on every later turn."""
    call_id = fields.take("id", str) or _MADE_UP_ID_PREFIX + position
    fields.take("type", str)  # Clients that also speak to OpenAI add this field.
    function = fields.require_object("function")
    function.take_integer("index", 0)
    name = function.require("name", str)
    arguments = function.take_either("arguments", dict | str) or {}
    text = arguments if isinstance(arguments, str) else jsontext.to_text(arguments)
    return ToolCall(call_id, name, text, native=to_native(fields.remaining(function=function)))


def _pair_results(results: dict[int, ToolMessage], calls: list[ToolCall]) -> dict[int, ToolMessage]:
    """Give each result the id of its call: first by that id, then by the tool's name, and then by order.

    `results` holds the results that follow `calls`, by their places in the conversation. A result that is left over
    keeps its name, and gets an id that no call has.
    """
    call_ids = {call.id for call in calls}
    paired = {index: result for index, result in results.items() if result.call_id in call_ids}
    answered_ids = {result.call_id for result in paired.values()}
    # These lists are reversed, so that `pop` takes the earliest call.
    open_ids = [call.id for call in reversed(calls)]
    open_ids_by_name: dict[str | None, list[str]] = {}
    for call in reversed(calls):
        open_ids_by_name.setdefault(call.name, []).append(call.id)
    # An id that matches no call is ignored only if the client has dropped the ids of the calls.
    has_lost_ids = any(call_id.startswith(_MADE_UP_ID_PREFIX) for call_id in call_ids)

    for by_name in (True, False):
        for index, result in results.items():
            if index in paired or (result.call_id and not has_lost_ids):
                continue
            candidates = open_ids_by_name.get(result.name, []) if by_name else open_ids
            while candidates and candidates[-1] in answered_ids:
                candidates.pop()
            if candidates:
                answered_ids.add(candidates[-1])
                paired[index] = replace(result, call_id=candidates[-1])

    unpaired = {
        index: replace(result, call_id=result.call_id or f"{_MADE_UP_ID_PREFIX}{index}")
        for index, result in results.items()
        if index not in paired
    }
    return unpaired | {index: replace(result, name=None) for index, result in paired.items()}
