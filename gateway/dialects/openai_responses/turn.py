"""This module merges the items that a model wrote in one turn into one assistant message."""

from adapters.request import AssistantMessage, Json, OpaquePart, Part, Sealed, TextPart, ToolCall
from adapters.responses import PROTOCOL
from adapters.responses.layout import Slot, TextSlot, TurnLayout, get_fields, to_native
from gateway.dialects.fields import Fields
from gateway.dialects.openai_responses.parts import read_part


class Turn:
    """This class collects an assistant's reasoning, texts, calls and other items, and notes their order."""

    def __init__(self) -> None:
        self._texts: list[str] = []
        self._text_length = 0
        self._thoughts: list[str] = []
        self._sealed: list[Sealed] = []
        self._calls: list[ToolCall] = []
        self._other_parts: list[Part] = []
        self._slots: list[Slot] = []
        self._unknown_fields: Json = {}
        """The names in this mapping are reported as dropped, if the provider speaks another protocol."""

    def add_message(self, item: Fields) -> None:
        """Add a `message` item. Its texts are joined by line breaks, and follow earlier ones after a blank line."""
        if not isinstance(item.peek("content"), list):
            span = self._add_text(item.take_either("content", str | list), "\n\n")
            self._add_text_slot(TextSlot(item.remaining(), None, [span]))
            return
        parts: list[Json] = []
        spans: list[tuple[int, int]] = []
        for original in item.take_objects("content"):
            part = read_part(original.copy())
            if isinstance(part, TextPart):
                spans.append(self._add_text(part.text, "\n" if spans else "\n\n"))
                part_type = "refusal" if original.peek("type") == "refusal" else "output_text"
                parts.append(get_fields(part.native) | {"type": part_type})
                self._note_unknown(parts[-1])
            elif isinstance(part, OpaquePart):
                parts.append(part.native[PROTOCOL])
                self._unknown_fields[part.kind] = True
            else:
                self._other_parts.append(part)
        self._add_text_slot(TextSlot(item.remaining(), parts, spans))

    def add_reasoning(self, item: Fields) -> None:
        """Add a `reasoning` item. A provider's is kept whole. One that Hobgate wrote has only a summary by now."""
        original = item.remaining()
        for field_name in ("summary", "content"):
            for part in item.take_objects(field_name):
                text = part.copy().take("text", str)
                if text:
                    self._thoughts.append(text)
        if original.get("id") or original.get("encrypted_content") or original.get("content"):
            self._sealed.append(Sealed(PROTOCOL, original))
            self._slots.append("reasoning")
        else:
            self._slots.append("summary")

    def add_call(self, call: ToolCall) -> None:
        self._calls.append(call)
        self._slots.append("call")

    def add_opaque(self, item_type: str, item: Json) -> None:
        """Add an item that only a Responses provider can read, such as a hosted tool's work."""
        self._other_parts.append(OpaquePart(item_type, native={PROTOCOL: item}, as_text=""))
        self._slots.append("opaque")

    def to_message(self) -> AssistantMessage | None:
        """Return the turn as one message, or None if it holds nothing."""
        text = "".join(self._texts) or None
        if not (text or self._calls or self._other_parts or self._thoughts or self._sealed):
            return None
        content: str | list[Part] | None = text
        if self._other_parts:
            content = [TextPart(text), *self._other_parts] if text else self._other_parts
        is_plain = self._slots == [TextSlot({}, None, [(0, self._text_length)])]
        return AssistantMessage(
            content=content,
            tool_calls=self._calls,
            reasoning="\n\n".join(self._thoughts) or None,
            sealed=self._sealed,
            native={} if is_plain else to_native(self._unknown_fields, TurnLayout(self._slots, self._text_length)),
        )

    def _add_text(self, text: str, separator: str) -> tuple[int, int]:
        """Add a text, and return where it begins and ends in the joined text."""
        if text and self._texts:
            self._texts.append(separator)
            self._text_length += len(separator)
        start = self._text_length
        if text:
            self._texts.append(text)
            self._text_length += len(text)
        return start, self._text_length

    def _add_text_slot(self, slot: TextSlot) -> None:
        self._slots.append(slot)
        self._note_unknown(slot.fields)

    def _note_unknown(self, fields: Json) -> None:
        self._unknown_fields |= {name: True for name, value in fields.items() if value}
