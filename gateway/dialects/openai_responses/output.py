"""This module builds a response's output items, and emits the events by which each of them opens, grows and ends."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import IntEnum

from adapters import jsontext
from adapters.events import Candidate, TokenLogprob
from adapters.request import Json
from adapters.responses.texts import KINDS_BY_CALL_TYPE, OUTPUT_TEXT, TextKind
from adapters.translate.custom_tools import to_input
from gateway.dialects.openai_responses.store import make_item_id
from gateway.dialects.openai_responses.tools import ClientTool

Emit = Callable[..., None]
"""This function takes an event's type, and then its fields by name."""

_ID_PREFIXES = {
    "message": "msg",
    "reasoning": "rs",
    "function_call": "fc",
    "custom_tool_call": "ctc",
    "tool_search_call": "tsc",
    "compaction": "cmp",
    "web_search_call": "ws",
}
_CALL_IDENTITY: tuple[str, ...] = ("type", "name", "namespace", "call_id", "execution")
"""A call keeps these fields from its start, since the provider's final ones may be those of a plain function."""


class Stage(IntEnum):
    """A text passes these stages, with one event for each."""

    NEW = 0
    ADDED = 1
    TEXT_DONE = 2
    PART_DONE = 3


@dataclass(slots=True)
class Text:
    """This class holds one text of an item: a part of a message or of reasoning, or a call's arguments."""

    kind: TextKind
    index: int
    fields: Json
    """These are the other fields of the text's part."""
    pieces: list[str] = field(default_factory=list)
    logprobs: list[TokenLogprob] = field(default_factory=list)
    stage: Stage = Stage.NEW

    def to_part(self) -> Json:
        part = self.fields | {self.kind.text_field: "".join(self.pieces)}
        if self.logprobs:
            part["logprobs"] = part.get("logprobs") or _write_logprobs(self.logprobs)
        return part


class OutputItem:
    """This class writes one item. It emits every event that the protocol has for it, whichever the provider sent."""

    def __init__(self, index: int, fields: Json, emit: Emit) -> None:
        self.index = index
        self.fields = fields
        self.is_done = False
        self.current: Text | None = None
        """`append` adds to this text."""
        self.delta_fields: Json = {}
        """The next delta gets these fields too."""
        self._emit = emit
        self._texts: dict[tuple[str, int], Text] = {}
        emit("response.output_item.added", output_index=index, item=fields)

    def select(self, kind: TextKind, index: int = 0, part: Json | None = None) -> Text:
        """Make a text the current one, and return it. A new one gets the fields in `part`."""
        key = (kind.list_field, index)
        if key not in self._texts:
            defaults: Json = {"annotations": [], "logprobs": []} if kind is OUTPUT_TEXT else {}
            self._texts[key] = Text(kind, index, part or {"type": kind.part_type, **defaults})
        self.current = self._texts[key]
        return self.current

    def append(self, piece: str, logprobs: list[TokenLogprob]) -> None:
        text = self.current
        if text is None or self.is_done or not piece:
            return
        if text.stage is Stage.NEW:
            self.advance(text, Stage.ADDED, {})
        text.pieces.append(piece)
        fields, self.delta_fields = self.delta_fields, {}
        fields["delta"] = piece
        if text.kind is OUTPUT_TEXT:
            text.logprobs += logprobs
            fields["logprobs"] = _write_logprobs(logprobs)
        self._emit_for(text, f"{text.kind.event}.delta", fields)

    def advance(self, text: Text, stage: Stage, event_fields: Json) -> None:
        """Emit the events that bring a text to a stage. The last of them gets `event_fields` too."""
        kind = text.kind
        while text.stage < stage:
            text.stage = Stage(text.stage + 1)
            fields = event_fields if text.stage is stage else {}
            if text.stage is Stage.TEXT_DONE:
                self._emit_for(text, f"{kind.event}.done", self._describe_done(text) | fields)
            elif kind.part_event:
                ending = "added" if text.stage is Stage.ADDED else "done"
                self._emit_for(text, f"{kind.part_event}.{ending}", fields | {"part": text.to_part()})

    def annotate(self, annotation: Json) -> None:
        """Add an annotation, such as a citation, to the current text."""
        text = self.current
        if text is not None:
            annotations = text.fields["annotations"]
            fields = {"annotation_index": len(annotations), "annotation": annotation}
            annotations.append(annotation)
            self._emit_for(text, "output_text.annotation.added", fields)

    def close_as(self, status: str) -> None:
        """End an item for which no provider has given final fields."""
        self.close(self.fields | {"status": status})

    def close(self, final_fields: Json) -> None:
        """End the item with its final fields, which lack the texts. An item that has ended only takes the fields."""
        self.fields = self._complete({"id": self.fields.get("id")} | final_fields)
        if self.fields["id"] is None:
            del self.fields["id"]
        if not self.is_done:
            for text in self._texts.values():
                self.advance(text, Stage.PART_DONE, {})
            self.is_done = True
            self._emit("response.output_item.done", output_index=self.index, item=self.fields)

    def _complete(self, item: Json) -> Json:
        """Put the texts into the item's fields, and return them."""
        if item.get("type") == "message":
            item = {"role": "assistant", "status": "completed"} | item
        copied_lists: dict[str, list[Json]] = {}
        for (list_field, index), text in self._texts.items():
            if list_field not in copied_lists:
                copied_lists[list_field] = list(item.get(list_field) or ())
            parts = copied_lists[list_field]
            if index >= len(parts):
                parts.append(text.to_part())
            elif text.pieces:
                text.fields = {"annotations": []} | parts[index] if text.kind is OUTPUT_TEXT else parts[index]
                parts[index] = text.to_part()
        return item | copied_lists

    def _describe_done(self, text: Text) -> Json:
        """Return the fields of the event that ends a text."""
        fields: Json = {text.kind.text_field: "".join(text.pieces)}
        if text.kind is OUTPUT_TEXT:
            fields["logprobs"] = _write_logprobs(text.logprobs)
        if text.kind.item_type == "function_call":
            fields["name"] = self.fields["name"]
        return fields

    def _emit_for(self, text: Text, name: str, fields: Json) -> None:
        """Emit an event about a text, with the fields that say which item and which part it means."""
        place = {"item_id": self.fields.get("id"), "output_index": self.index}
        if text.kind.index_field:
            place[text.kind.index_field] = text.index
        self._emit(f"response.{name}", **(fields | place))


class CallItem(OutputItem):
    """This class writes a call to one of the client's tools.

    A custom tool's input can be taken out of a function's arguments only at their end, and a search's arguments are an
    object. Both are held back until then.
    """

    def __init__(self, index: int, fields: Json, emit: Emit, *, is_converted: bool) -> None:
        self._kind = KINDS_BY_CALL_TYPE.get(fields["type"])
        self._identity = {name: fields[name] for name in _CALL_IDENTITY if name in fields}
        if is_converted:
            self._identity["id"] = fields["id"]
        self._defaults = {"status": "completed"} if is_converted else {}
        self._is_held = is_converted or self._kind is None
        self._held_pieces: list[str] = []
        empty: Json = {self._kind.text_field: ""} if self._kind else {"arguments": {}}
        super().__init__(index, fields | empty, emit)
        if self._kind:
            self.select(self._kind)

    def append(self, piece: str, logprobs: list[TokenLogprob]) -> None:
        if self._is_held:
            self._held_pieces.append(piece)
        else:
            super().append(piece, logprobs)

    def select(self, kind: TextKind, index: int = 0, part: Json | None = None) -> Text:
        return super().select(self._kind or kind)

    def advance(self, text: Text, stage: Stage, event_fields: Json) -> None:
        """Emit nothing about text that is held back, since the provider's events were about a function."""
        if not self._is_held:
            super().advance(text, stage, event_fields)

    def _complete(self, item: Json) -> Json:
        item = self._defaults | item | self._identity
        held_text = "".join(self._held_pieces)
        if self._kind is None:
            return item | {"arguments": jsontext.decode_object(held_text) or {}}
        text = self.select(self._kind)
        if self._is_held:
            self._is_held = False
            self.append(to_input(held_text), [])
        is_blank = not "".join(text.pieces).strip()
        if is_blank and item["type"] == "function_call" and item.get("status") != "incomplete":
            self.append("{}", [])
        return item | {self._kind.text_field: "".join(text.pieces)}


class Output:
    """This class holds the items of one response, and gives each its index and, if it has none, an id."""

    def __init__(self, response_id: str, emit: Emit) -> None:
        self.items: list[OutputItem] = []
        self._response_id = response_id
        self._emit = emit

    def open_item(self, fields: Json) -> OutputItem:
        item = OutputItem(len(self.items), self._with_id(fields), self._emit)
        self.items.append(item)
        return item

    def open_text(self, kind: TextKind, index: int = 0, item_id: str | None = None) -> OutputItem:
        """Open a message or some reasoning, with a part for text of this kind."""
        fields: Json = {"type": kind.item_type, "status": "in_progress", "summary": []}
        if kind.item_type == "message":
            fields = {"type": "message", "status": "in_progress", "role": "assistant", "content": []}
        item = self.open_item(fields | {"id": item_id})
        item.advance(item.select(kind, index), Stage.ADDED, {})
        return item

    def open_call(self, call_id: str, tool: ClientTool, native: Json) -> OutputItem:
        """Open a call to a tool. `native` holds the fields that a Responses provider gave the call."""
        fields = dict(native) or {"status": "in_progress"}
        provider_type = fields.get("type", "function_call")
        if provider_type == "function_call" and "name" not in fields:
            # The model knew the tool as a plain function.
            fields |= jsontext.without_nulls({"type": tool.call_type, "name": tool.name, "namespace": tool.namespace})
            if tool.call_type == "tool_search_call":
                fields.pop("name")
                fields["execution"] = "client"
        is_converted = fields["type"] != provider_type
        if is_converted:
            fields.pop("id", None)
        fields = self._with_id(fields | {"call_id": call_id})
        item = CallItem(len(self.items), fields, self._emit, is_converted=is_converted)
        self.items.append(item)
        return item

    def close_all(self, status: str) -> None:
        """End the items that are still open."""
        for item in self.items:
            if not item.is_done:
                item.close_as(status)

    def list_finished(self) -> list[Json]:
        return [item.fields for item in self.items if item.is_done]

    def _with_id(self, fields: Json) -> Json:
        prefix = _ID_PREFIXES.get(str(fields.get("type")))
        if fields.get("id") or not prefix:
            return fields
        return fields | {"id": make_item_id(prefix, self._response_id, len(self.items))}


def _write_logprobs(tokens: list[TokenLogprob]) -> list[Json]:
    logprobs = []
    for token in tokens:
        alternatives = [_write_token(candidate) for candidate in token.top_logprobs]
        logprobs.append(_write_token(token) | {"top_logprobs": alternatives})
    return logprobs


def _write_token(candidate: Candidate) -> Json:
    return {"token": candidate.token, "logprob": candidate.logprob, "bytes": candidate.bytes or []}
