"""This module reads a reply's content for a Messages client, which gets every block as Anthropic wrote it.

Text, thinking and tool calls become the usual events, so that every layer can read them. All else is in `NativeBlock`
events, whose `data` is one of Anthropic's stream events without its `index`.
"""

from collections.abc import Iterator

from adapters import jsontext
from adapters.anthropic import EVENT_NOTE, PROTOCOL
from adapters.events import Event, NativeBlock, ReasoningDelta, TextDelta, ToolCallDelta, ToolCallStart
from adapters.request import Json


class NativeContentReader:
    """This class turns the stream events about one reply's content into our events."""

    def __init__(self) -> None:
        self._open_index: int | None = None
        self._call_index_by_block: dict[int, int] = {}

    def read_start(self, event: Json) -> Iterator[Event]:
        """Yield the events that open a block. Whatever the block already holds follows as deltas, as in a stream."""
        index = event["index"]
        self._open_index = index
        block, deltas = _split_block(event["content_block"])
        if block["type"] == "tool_use":
            yield self._start_call(index, block, event)
        else:
            yield NativeBlock(PROTOCOL, "start", _without(event, "index") | {"content_block": block})
        for delta in deltas:
            yield from self.read_delta({"type": "content_block_delta", "index": index, "delta": delta})

    def read_delta(self, event: Json) -> Iterator[Event]:
        index = event["index"]
        delta = event["delta"]
        piece: Event
        match delta.get("type"):
            case "text_delta":
                text_field = "text"
                piece = TextDelta(str(delta[text_field] or ""))
            case "thinking_delta":
                text_field = "thinking"
                piece = ReasoningDelta(str(delta.get(text_field) or ""))
            case "input_json_delta" if index in self._call_index_by_block:
                text_field = "partial_json"
                piece = ToolCallDelta(self._call_index_by_block[index], str(delta.get(text_field) or ""))
            case _:
                yield from self._keep_delta(event)
                return
        has_unknown_fields = len(delta) > len(("type", text_field)) or len(event) > len(("type", "index", "delta"))
        if has_unknown_fields:
            yield from self._keep_delta(event | {"delta": delta | {text_field: ""}})
        if delta.get(text_field):
            yield piece

    def read_stop(self, event: Json) -> Iterator[Event]:
        if event.get("index") == self._open_index:
            self._open_index = None
            yield NativeBlock(PROTOCOL, "end", _without(event, "index"))

    def _start_call(self, index: int, block: Json, event: Json) -> ToolCallStart:
        call_index = len(self._call_index_by_block)
        self._call_index_by_block[index] = call_index
        fields = _without(block, "type", "id", "name", "input")
        event_fields = _without(event, "type", "index", "content_block")
        if event_fields:
            fields[EVENT_NOTE] = event_fields
        native = {PROTOCOL: fields} if fields else {}
        return ToolCallStart(call_index, str(block.get("id") or ""), str(block["name"]), native=native)

    def _keep_delta(self, event: Json) -> Iterator[Event]:
        if event["index"] == self._open_index:
            yield NativeBlock(PROTOCOL, "delta", _without(event, "index"))


def _split_block(block: Json) -> tuple[Json, list[Json]]:
    """Return a block as a stream would open it, and the deltas that would then fill it."""
    opening = dict(block)
    deltas: list[Json] = []
    if block["type"] == "text":
        if block.get("citations"):
            opening["citations"] = []
            deltas += [{"type": "citations_delta", "citation": citation} for citation in block["citations"]]
        opening["text"] = ""
        deltas.append({"type": "text_delta", "text": block.get("text")})
    elif block["type"] == "thinking":
        opening["thinking"] = ""
        deltas.append({"type": "thinking_delta", "thinking": block.get("thinking")})
        if block.get("signature"):
            opening["signature"] = ""
            deltas.append({"type": "signature_delta", "signature": block["signature"]})
    elif block["type"].endswith("tool_use") and block.get("input"):
        opening["input"] = {}
        deltas.append({"type": "input_json_delta", "partial_json": jsontext.to_text(block["input"])})
    return opening, deltas


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}
