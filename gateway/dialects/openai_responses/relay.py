"""This module gives a client the output items of a Responses provider, as the provider made them.

`adapters.responses.native` took the items' texts out of its events, so that the layers in between could work on them.
"""

import re

from adapters.events import Event, NativeBlock, ReasoningDelta, RefusalDelta, TextDelta, ToolCallDelta, ToolCallStart
from adapters.request import Json
from adapters.responses import PROTOCOL
from adapters.responses.texts import (
    KINDS_BY_EVENT,
    KINDS_BY_PART_TYPE,
    OUTPUT_TEXT,
    PART_EVENTS,
    REFUSAL,
    SUMMARY,
    TextKind,
)
from gateway.dialects.openai_responses.output import Emit, Output, OutputItem, Stage
from gateway.dialects.openai_responses.tools import ToolSet

_EVENT_TYPE = re.compile(r"[\w.:-]+")
"""An event's type is written as a line of the stream, so any other text could break the framing."""


class Relay:
    """This class takes over a reply's output from its first native event on. Several items may be open at once."""

    def __init__(self, output: Output, tools: ToolSet, emit: Emit) -> None:
        self._output = output
        self._tools = tools
        self._emit = emit
        self._is_active = False
        self._items_by_position: dict[object, OutputItem] = {}
        """The key is the provider's `output_index`. The client's differs if a layer has asked twice."""
        self._calls_by_index: dict[int, OutputItem] = {}
        self._text_item: OutputItem | None = None

    def take(self, event: Event) -> bool:
        """Write the event and return True, unless it is left to the caller."""
        if not self._is_active:
            self._is_active = _is_native(event)
            if not self._is_active:
                return False
        match event:
            case TextDelta():
                self._find_text_item(OUTPUT_TEXT).append(event.text, event.logprobs or [])
            case RefusalDelta():
                self._find_text_item(REFUSAL).append(event.text, [])
            case ReasoningDelta():
                self._find_text_item(SUMMARY).append(event.text, [])
            case ToolCallStart():
                native = event.native.get(PROTOCOL, {})
                item = self._output.open_call(event.id, self._tools.find(event.name), native.get("item", {}))
                self._calls_by_index[event.index] = item
                self._items_by_position[native.get("output_index")] = item
            case ToolCallDelta():
                self._calls_by_index[event.index].append(event.arguments, [])
            case NativeBlock(stage="start"):
                self._items_by_position[event.data["output_index"]] = self._output.open_item(event.data["item"])
            case NativeBlock(stage="end"):
                self._close_item(event.data["output_index"], event.data["item"], is_call=event.data["is_call"])
            case NativeBlock():
                self._pass_on(event.data)
            case _:
                return False
        return True

    def _find_text_item(self, kind: TextKind) -> OutputItem:
        """Return the item that text of this kind now goes to. Text that a layer held back gets an item of its own."""
        item = self._text_item
        if item is None or item.is_done or item.fields.get("type") != kind.item_type:
            item = self._output.open_text(kind)
            self._text_item = item
        return item

    def _close_item(self, position: int, fields: Json, *, is_call: bool) -> None:
        item = self._items_by_position.get(position)
        is_another_item = item is not None and item.is_done and item.fields.get("id") != fields.get("id")
        if item is None or is_another_item:
            if is_call:
                return  # A layer holds the call back to check it, and may never let it through.
            item = self._output.open_item(fields)
            self._items_by_position[position] = item
        item.close(fields)

    def _pass_on(self, event: Json) -> None:
        """Emit one of the provider's events, with the client's index for its item."""
        event_type = str(event.get("type"))
        fields = {name: value for name, value in event.items() if name not in ("type", "sequence_number")}
        name, _, stage = event_type.removeprefix("response.").rpartition(".")
        part = fields.get("part") if name in PART_EVENTS else None
        kind = KINDS_BY_PART_TYPE.get(part.get("type")) if part else KINDS_BY_EVENT.get(name)
        if kind and stage in ("added", "delta", "done"):
            self._pass_on_text_event(kind, stage, fields, part)
        elif _EVENT_TYPE.fullmatch(event_type):
            if "output_index" in fields and fields["output_index"] in self._items_by_position:
                fields["output_index"] = self._items_by_position[fields["output_index"]].index
            self._emit(event_type, **fields)

    def _pass_on_text_event(self, kind: TextKind, stage: str, fields: Json, part: Json | None) -> None:
        index = fields.get(kind.index_field) or 0
        item = self._items_by_position.get(fields["output_index"])
        if item is None or item.is_done:
            if not kind.part_type or stage == "done":
                return
            item = self._output.open_text(kind, index, fields.get("item_id"))
            self._items_by_position[fields["output_index"]] = item
        text = item.select(kind, index, part)
        if kind.part_type and stage != "done":
            self._text_item = item
        if stage == "delta":
            item.delta_fields = fields
        elif stage == "added":
            item.advance(text, Stage.ADDED, fields)
        elif part:
            text.fields = part
            item.advance(text, Stage.PART_DONE, fields)
        else:
            item.advance(text, Stage.TEXT_DONE, fields)


def _is_native(event: Event) -> bool:
    if isinstance(event, NativeBlock):
        return event.protocol == PROTOCOL
    return isinstance(event, ToolCallStart) and PROTOCOL in event.native
