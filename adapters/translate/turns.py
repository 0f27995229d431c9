"""A conversation as Claude, Bedrock and Gemini want it: the system text apart, and two sides that alternate."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

from adapters.errors import invalid_input
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    ImagePart,
    Json,
    Message,
    Native,
    Part,
    Sealed,
    SystemMessage,
    TextPart,
    ToolMessage,
    UserMessage,
)
from adapters.translate.calls import arguments_object, fit_call_id
from adapters.translate.fit import unsupported

_OPENING = TextPart("(The conversation begins.)")


class Call(NamedTuple):
    id: str
    """Fit for the target, and unique in the conversation."""
    name: str
    arguments: Json
    original_id: str
    native: Native


class Result(NamedTuple):
    call: Call
    parts: list[Part]
    native: Native

    @property
    def text(self) -> str:
        return "\n".join(part.text for part in self.parts if isinstance(part, TextPart))


Item: TypeAlias = Part | Call | Result | Sealed


@dataclass
class Turn:
    role: Literal["user", "assistant"]
    items: list[Item] = field(default_factory=list)
    """No text is blank. Results come first, in the order of their calls."""


class Conversation:
    """The first turn is the user's. With `tools_as_text`, earlier calls and results are told in words."""

    def __init__(self, request: ChatRequest, id_pattern: str, signer: str, *, tools_as_text: bool = False) -> None:
        """`signer` is the protocol of the signatures that the target can read."""
        self.system: list[TextPart] = []
        self.turns: list[Turn] = []
        self._request = request
        self._id_pattern = id_pattern
        self._signer = signer
        self._tools_as_text = tools_as_text
        self._open_calls: dict[str | None, list[Call]] = {}
        self._order: dict[str, int] = {}
        self._is_signed = False
        for message in request.messages:
            self._read(message)
        self._finish()

    @property
    def lacks_thinking(self) -> bool:
        """Whether a tool loop is under way that began without signed thinking."""
        opening = None
        for turn in self.turns:
            if turn.role == "assistant":
                opening = opening or turn
            elif not isinstance(turn.items[0], Result):
                opening = None
        return opening is not None and not any(isinstance(item, Sealed) for item in opening.items)

    def _read(self, message: Message) -> None:
        parts = [p for p in message.parts if not isinstance(p, TextPart) or p.text.strip()]
        if isinstance(message, SystemMessage | AssistantMessage) and any(isinstance(p, ImagePart) for p in parts):
            raise unsupported(self._request, "an image in a system or assistant message", "messages")
        match message:
            # A change to the system text would void the signatures that came before it.
            case SystemMessage() if not self._is_signed:
                self.system += [part for part in parts if isinstance(part, TextPart)]
            case SystemMessage() | UserMessage():
                self._add("user", *parts)
            case AssistantMessage():
                self._read_assistant(message, parts)
            case ToolMessage():
                if calls := self._open_calls.get(message.call_id):
                    self._add("user", Result(calls.pop(0), parts, message.native))
                else:
                    self._add("user", TextPart(f"The result of the tool call {message.call_id}:"), *parts)

    def _read_assistant(self, message: AssistantMessage, parts: list[Part]) -> None:
        if self._tools_as_text:
            told = [TextPart(f"(Tool call {c.id}: {c.name} with {c.arguments})") for c in message.tool_calls]
            self._add("assistant", *parts, *told)
            return
        calls = []
        for given in message.tool_calls:
            call_id = fit_call_id(given.id, self._id_pattern)
            if call_id in self._order:  # Some vendors number their calls from 0 in every turn.
                call_id = fit_call_id(f"{given.id}\n{len(self._order)}", self._id_pattern)
            self._order[call_id] = len(self._order)
            calls.append(Call(call_id, given.name, arguments_object(given), given.id, given.native))
        if calls:
            self._open_calls = {}
        for call in calls:
            self._open_calls.setdefault(call.original_id, []).append(call)
        signatures = [sealed for sealed in message.sealed if sealed.protocol == self._signer]
        self._is_signed = self._is_signed or bool(signatures)
        items: list[Item] = [*parts, *calls]
        # A signature goes first, unless it says how many calls or parts came before it.
        for sealed in reversed(signatures):
            after_calls = min(sealed.data.get("calls_before", 0), len(calls))
            after_parts = len(parts) if after_calls else min(sealed.data.get("parts_before", 0), len(parts))
            items.insert(after_parts + after_calls, sealed)
        self._add("assistant", *items)

    def _add(self, role: Literal["user", "assistant"], *items: Item) -> None:
        if items and not (self.turns and self.turns[-1].role == role):
            self.turns.append(Turn(role))
        if items:
            self.turns[-1].items += items

    def _finish(self) -> None:
        if not self.turns:
            self._add("user", *self.system)
            self.system = []
        if not self.turns:
            raise invalid_input("Every message is blank, and this model needs some text.", "messages")
        if self.turns[0].role == "assistant":
            self.turns.insert(0, Turn("user", [_OPENING]))
        last = len(self._order)
        for turn in self.turns:
            turn.items.sort(key=lambda item: self._order[item.call.id] if isinstance(item, Result) else last)
