"""This module rearranges a chat's messages as Claude, Bedrock and Gemini want them.

These providers take the system text apart from the rest, and then turns of the user and the assistant that alternate.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from adapters.errors import invalid_input
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    Json,
    Message,
    Native,
    OpaquePart,
    Part,
    Sealed,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.calls import arguments_object, fit_call_id

ACKNOWLEDGEMENT = "(I have the results.)"
"""The assistant says this between tool results and a user's message, where a model refuses one next to the other."""
_PLACEHOLDER_OPENING = TextPart("(The conversation begins.)")
_PLACEHOLDER_ENDING = TextPart("(Go on.)")


class Call(NamedTuple):
    """This tuple holds an earlier tool call, with its arguments parsed."""

    id: str
    """This id fits the provider's pattern, and is unique in the conversation."""
    name: str
    arguments: Json
    original_id: str
    """This is the id as the client sent it."""
    native: Native


class Result(NamedTuple):
    """This tuple holds a tool's result, together with the call that it answers."""

    call: Call
    parts: list[Part]
    native: Native
    is_error: bool = False

    @property
    def text(self) -> str:
        """Return the text parts, each on its own line."""
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))


Item: TypeAlias = Part | Call | Result | Sealed
Role: TypeAlias = Literal["user", "assistant", "system"]


@dataclass(slots=True)
class Turn:
    """This class holds everything that one side says before the other side speaks again."""

    role: Role
    items: list[Item] = field(default_factory=list)
    """No text among the items is blank. Tool results come first, in the order of their calls."""
    native: Native = field(default_factory=dict)
    """This mapping holds the native fields of the user's, the assistant's or the system's messages in the turn."""


class Conversation:
    """This class holds a request's messages as `system` text and alternating `turns`. The first turn is the user's."""

    def __init__(
        self,
        request: ChatRequest,
        id_pattern: str,
        signature_protocol: str,
        *,
        tools_as_text: bool = False,
        system_turns: bool = False,
    ) -> None:
        """Rearrange the request's messages.

        The ids of tool calls are made to match `id_pattern`. Only the `Sealed` items of `signature_protocol` are kept,
        since the provider cannot read any others. With `tools_as_text`, earlier calls and results become plain text.
        With `system_turns`, a system message in the middle of the conversation stays there, as a turn of its own.
        """
        self.system: list[TextPart] = []
        self.turns: list[Turn] = []
        self._id_pattern = id_pattern
        self._signature_protocol = signature_protocol
        self._tools_as_text = tools_as_text
        self._system_turns = system_turns
        self._unanswered_calls: dict[str | None, list[Call]] = {}
        """This mapping holds the latest calls with no result yet, by their original ids, which may be repeated."""
        self._call_positions: dict[str, int] = {}
        self._has_signature = False
        for message in request.messages:
            self._add_message(message)
        self._ensure_user_begins()
        # A last message that was blank, or that joined the system text, must not turn an earlier reply into a prefill.
        if self.turns[-1].role == "assistant" and not isinstance(request.messages[-1], AssistantMessage):
            self._add_items("user", _PLACEHOLDER_ENDING)
        for turn in self.turns:
            if turn.role == "user" and len(turn.items) > 1:
                turn.items.sort(key=self._position_in_turn)

    @property
    def lacks_thinking(self) -> bool:
        """Return whether the conversation is in the middle of a tool loop that began without signed thinking."""
        loop_start: Turn | None = None
        for turn in self.turns:
            if turn.role == "user" and not isinstance(turn.items[0], Result):
                loop_start = None
            elif turn.role == "assistant" and loop_start is None:
                loop_start = turn
        if loop_start is None:
            return False
        return not any(isinstance(item, Sealed) for item in loop_start.items)

    def _add_message(self, message: Message) -> None:
        parts = _list_parts_that_are_not_blank(message)
        match message:
            case ToolMessage():
                self._add_tool_result(message, parts)
            case AssistantMessage() if self._tools_as_text:
                self._add_items("assistant", *parts, *map(_call_as_text, message.tool_calls))
            case AssistantMessage():
                self._add_assistant_message(message, parts)
            case SystemMessage() if self._system_turns and (self.turns or _has_settings(message)):
                self.turns.append(Turn("system", list(parts), message.native))
            # Adding to the system text would void the signatures before it, so a later system message is the user's.
            case SystemMessage() if not self._has_signature:
                self.system += [part for part in parts if isinstance(part, TextPart)]
            case SystemMessage() | UserMessage():
                self._add_items("user", *parts, native=message.native)

    def _add_assistant_message(self, message: AssistantMessage, parts: list[Part]) -> None:
        calls = [self._register_call(tool_call) for tool_call in message.tool_calls]
        if calls:
            self._unanswered_calls = {}
        for call in calls:
            self._unanswered_calls.setdefault(call.original_id, []).append(call)
        signatures = [sealed for sealed in message.sealed if sealed.protocol == self._signature_protocol]
        if not parts and not calls:  # Providers refuse a turn that is only thinking.
            signatures = []
        if signatures:
            self._has_signature = True
        self._add_items("assistant", *_in_written_order(message, parts, calls, signatures), native=message.native)

    def _register_call(self, tool_call: ToolCall) -> Call:
        """Return the call with an id that the provider accepts, and note its position among all the calls."""
        position = len(self._call_positions)
        call_id = fit_call_id(tool_call.id, self._id_pattern)
        if call_id in self._call_positions:  # Some vendors number their calls from 0 in every turn.
            call_id = fit_call_id(f"{tool_call.id}\n{position}", self._id_pattern)
        self._call_positions[call_id] = position
        return Call(call_id, tool_call.name, arguments_object(tool_call), tool_call.id, tool_call.native)

    def _add_tool_result(self, message: ToolMessage, parts: list[Part]) -> None:
        """Add a tool's result. If no call waits for it, it is added as text, since the provider would refuse it."""
        calls = self._unanswered_calls.get(message.call_id)
        if calls:
            self._add_items("user", Result(calls.pop(0), parts, message.native, message.is_error))
        else:
            outcome = "error" if message.is_error else "result"
            self._add_items("user", TextPart(f"The {outcome} of the tool call {message.call_id}:"), *parts)

    def _add_items(self, role: Role, *items: Item, native: Native | None = None) -> None:
        """Add the items to the last turn if it has this role, and otherwise to a new turn."""
        if items and (not self.turns or self.turns[-1].role != role):
            self.turns.append(Turn(role))
        if self.turns and self.turns[-1].role == role:
            turn = self.turns[-1]
            turn.items += items
            if native:
                for protocol, fields in native.items():
                    turn.native.setdefault(protocol, {}).update(fields)

    def _ensure_user_begins(self) -> None:
        """Make the first turn the user's. If there is only system text, it becomes that turn."""
        if not self.turns:
            self._add_items("user", *self.system)
            self.system = []
        if not self.turns:
            raise invalid_input("Every message is blank, and this model needs some text.", "messages")
        # Anthropic's summary of earlier turns is an opaque part, and may open the conversation.
        if self.turns[0].role == "assistant" and not isinstance(self.turns[0].items[0], OpaquePart):
            self.turns.insert(0, Turn("user", [_PLACEHOLDER_OPENING]))

    def _position_in_turn(self, item: Item) -> int:
        """Return a sort key that puts results in the order of their calls, and all other items after them."""
        if isinstance(item, Result):
            return self._call_positions[item.call.id]
        return len(self._call_positions)


def _has_settings(message: SystemMessage) -> bool:
    """Return whether a system message holds more than text. A name that begins with `_` is only a dialect's note."""
    if any(isinstance(part, OpaquePart) for part in message.parts):
        return True
    return any(not name.startswith("_") for fields in message.native.values() for name in fields)


def _list_parts_that_are_not_blank(message: Message) -> list[Part]:
    if isinstance(message.content, list):
        return [part for part in message.content if not isinstance(part, TextPart) or part.text.strip()]
    return [TextPart(message.content)] if message.content and not message.content.isspace() else []


def _call_as_text(call: ToolCall) -> TextPart:
    return TextPart(f"(Tool call {call.id}: {call.name} with {call.arguments})")


def _in_written_order(
    message: AssistantMessage, parts: list[Part], calls: list[Call], signatures: list[Sealed]
) -> list[Item]:
    """Return a message's items in the order in which the model wrote them.

    Where the message records no order, signatures come first, then parts, and then calls.
    """
    items: list[Item] = []
    call_ends: list[int] = []
    placed_parts = 0
    for call, tool_call in zip(calls, message.tool_calls, strict=True):
        parts_before = max(len(parts) - tool_call.parts_after, placed_parts)
        items += [*parts[placed_parts:parts_before], call]
        placed_parts = parts_before
        call_ends.append(len(items))
    items += parts[placed_parts:]

    for signature in reversed(signatures):
        calls_before = min(signature.data.get("calls_before", 0), len(calls))
        position = calls_before + min(signature.data.get("parts_before", 0), len(parts))
        if calls_before:
            position = max(position, call_ends[calls_before - 1])
        items.insert(position, signature)
    return items
