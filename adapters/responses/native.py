"""This module keeps all that a reply holds beyond the common events, for a client that speaks Responses too.

The data of each `NativeBlock` is one of the protocol's own events, without the text that the common events carry. A
`response.*.delta` event, with no `delta`, says which part the following text belongs to.
"""

from collections.abc import Iterator

from adapters.events import Event, Extra, NativeBlock, Start
from adapters.request import Json, Native
from adapters.responses import PROTOCOL
from adapters.responses.texts import KINDS_BY_EVENT, KINDS_BY_PART_TYPE, PART_EVENTS, TEXT_ITEM_TYPES, TextKind
from adapters.translate.fit import METADATA_FIELDS

MAX_HELD_EVENTS = 8

# The dialect writes these fields of a delta itself. `obfuscation` only pads the event, and would fill the cache.
_DELTA_FIELDS = frozenset(
    {
        *("type", "delta", "item_id", "output_index", "content_index", "summary_index"),
        *("sequence_number", "logprobs", "obfuscation"),
    }
)
# The dialect repeats these fields from the client's own request. A cached reply holds no prompt and no metadata.
_CLIENTS_FIELDS = ("id", "store", "previous_response_id", "instructions", "tools", "tool_choice", *METADATA_FIELDS)

_PartKey = tuple[int, str, int]
"""A part is known by its item's position, the name of its list and its index in that list."""


class NativeReader:
    """This class makes the native events of one reply."""

    def __init__(self) -> None:
        self._sent_parts: set[_PartKey] = set()
        """The common events carry the text of these parts."""
        self._current_part: _PartKey | None = None
        self._opened_positions: set[int] = set()
        self._done_items: dict[int, Json] = {}
        self._held: list[Event] | None = []

    def hold_openings(self, events: Iterator[Event]) -> Iterator[Event]:
        """Yield the events, but hold back the empty opening of the first text, so that a failure can be retried."""
        for event in events:
            if self._held is None:
                yield event
            elif _opens_text(event) and len(self._held) < MAX_HELD_EVENTS:
                self._held.append(event)
            elif isinstance(event, Start | Extra):
                yield event
            else:
                held, self._held = self._held, None
                yield from held
                yield event

    def read_response(self, response: Json) -> Extra:
        """Return the event for a response's own fields."""
        return Extra(PROTOCOL, "reply", _without(response, "output", *_CLIENTS_FIELDS))

    def open_item(self, position: int, item: Json) -> Event:
        """Return the event that opens an item. The parts of a message or of reasoning are added by later events."""
        self._opened_positions.add(position)
        if item.get("type") in TEXT_ITEM_TYPES:
            item = item | {name: [] for name in ("summary", "content") if item.get(name)}
        return NativeBlock(PROTOCOL, "start", {"output_index": position, "item": item})

    def open_finished_item(self, position: int, item: Json) -> Iterator[Event]:
        """Yield the opening of a finished message or of finished reasoning, unless the stream had one."""
        if position not in self._opened_positions:
            fields = _without(item, "encrypted_content")
            yield self.open_item(position, fields | {"status": "in_progress"} if "status" in fields else fields)

    def open_call(self, position: int, item: Json, *, keeps_name: bool) -> Native:
        """Return the native fields of a call's start. They hold its name only if it is the client's own."""
        fields = _without(item, "call_id", "arguments", "input")
        return {PROTOCOL: {"output_index": position, "item": fields if keeps_name else _without(fields, "name")}}

    def mark_text(self, position: int, kind: TextKind, event: Json) -> Iterator[Event]:
        """Yield the event that must precede a piece of text, unless the piece only continues the last one."""
        key = _to_part_key(position, kind, event)
        if key != self._current_part or not _DELTA_FIELDS.issuperset(event):
            self._current_part = key
            self._sent_parts.add(key)
            marker = _without(event, "delta", "sequence_number", "logprobs", "obfuscation")
            yield NativeBlock(
                PROTOCOL, "delta", marker | {"type": f"response.{kind.event}.delta", "output_index": position}
            )

    def read_other(self, position: int, event: Json) -> Iterator[Event]:
        """Yield any event that is neither a piece of text nor an item's start or end."""
        event = _without(event, "sequence_number")
        name, _, stage = str(event.get("type")).removeprefix("response.").rpartition(".")
        part = event.get("part") if name in PART_EVENTS else None
        kind = KINDS_BY_PART_TYPE.get(part.get("type")) if part else KINDS_BY_EVENT.get(name)
        if kind and stage in ("added", "delta", "done"):
            key = _to_part_key(position, kind, event)
            if stage != "added" and key not in self._sent_parts:
                return  # The text has not come yet. It will be read from the finished item.
            self._current_part = None  # The dialect turns to the part that this event is about.
            if part:
                event["part"] = _without(part, kind.text_field)
            event = _without(event, kind.text_field, "name") | {"output_index": position}
        elif "output_index" in event:
            event["output_index"] = position
        yield NativeBlock(PROTOCOL, "delta", event)

    def close_item(self, position: int, item: Json, *, is_call: bool) -> Iterator[Event]:
        """Yield a finished item without the text that has been sent, unless it has been yielded just so already."""
        if is_call:
            item = _without(item, "call_id", "name", "arguments", "input")
        elif item.get("type") in TEXT_ITEM_TYPES:
            item = dict(item)
            for list_field in ("summary", "content"):
                if item.get(list_field):
                    item[list_field] = self._without_sent_texts(position, list_field, item[list_field])
        if self._done_items.get(position) != item:
            self._done_items[position] = item
            self._current_part = None
            yield NativeBlock(PROTOCOL, "end", {"output_index": position, "item": item, "is_call": is_call})

    def _without_sent_texts(self, position: int, list_field: str, parts: list[Json]) -> list[Json]:
        result = []
        for index, part in enumerate(parts):
            is_sent = (position, list_field, index) in self._sent_parts
            result.append(_without(part, "text", "refusal") if is_sent else _without(part))
        return result


def _to_part_key(position: int, kind: TextKind, event: Json) -> _PartKey:
    """Return the part that an event is about. A bad index raises here, where it counts as the provider's fault."""
    part_index = event.get(kind.index_field) or 0
    if not isinstance(part_index, int) or part_index < 0:
        raise ValueError(f"`{kind.index_field}` is not an index")
    return position, kind.list_field, part_index


def _opens_text(event: Event) -> bool:
    if not isinstance(event, NativeBlock):
        return False
    if event.stage == "start":
        return event.data["item"].get("type") in TEXT_ITEM_TYPES
    return str(event.data.get("type")).endswith("_part.added")


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}
