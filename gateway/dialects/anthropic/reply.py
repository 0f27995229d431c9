"""This module writes a reply as one of Anthropic's messages, streamed or not.

A reply from Anthropic's own API keeps all its fields, blocks and events. The others are built from the common events.
"""

import re
import secrets
from collections.abc import Sequence
from functools import cached_property

from adapters.anthropic import EVENT_NOTE, PROTOCOL
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Citation, NativeBlock, TokenLogprob, WebSearch
from adapters.jsontext import to_text, without_nulls
from adapters.request import AssistantMessage, Json, Message
from adapters.translate.calls import new_call_id
from gateway.dialects.anthropic.errors import error_body
from gateway.dialects.anthropic.web_search import write_citation, write_search
from gateway.dialects.blocks import Block, BlockKind, BlockWriter
from gateway.dialects.event_buffer import EventBuffer

_STOP_REASONS = {"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_DELTA_NAMES = {
    "text": ("text_delta", "text"),
    "refusal": ("text_delta", "text"),
    "reasoning": ("thinking_delta", "thinking"),
    "call": ("input_json_delta", "partial_json"),
}
"""This table gives, for each kind of block, the type of its deltas and the field that holds their text."""
_KINDS_BY_BLOCK_TYPE: dict[str, BlockKind] = {"text": "text", "thinking": "reasoning"}
_EVENT_NAME_PATTERN = re.compile(r"[\w.-]+")


class MessageWriter(BlockWriter):
    """This class is the `Writer` for Anthropic's Messages."""

    protocol = PROTOCOL

    def __init__(self, *, streams: bool, history: Sequence[Message] = ()) -> None:
        super().__init__(EventBuffer(streams=streams))
        self._history = history
        self._opening: Json = {}
        self._stopped_index = -1
        self._search_count = 0

    def keep_alive(self) -> bytes:
        self._events.emit("ping")
        return self._events.drain()

    def fail(self, error: GatewayError) -> bytes:
        self._events.emit("error", error=error_body(error)["error"])
        return self._events.drain()

    def _on_start(self) -> None:
        native_event = self._start.native.get(PROTOCOL, {})
        message_id = self._start.id
        if not message_id.startswith("msg_"):
            message_id = f"msg_{secrets.token_hex(12)}"
        self._opening = {
            "id": message_id,
            "type": "message",
            "role": "assistant",
            "model": self._start.model,
            "content": [],
            "stop_reason": None,
            "stop_sequence": None,
            "usage": self._count_tokens(),
        }
        self._opening |= native_event.get("message", {})
        self._events.emit("message_start", **native_event | {"message": self._opening})

    @cached_property
    def _earlier_call_ids(self) -> set[str]:
        replies = [message for message in self._history if isinstance(message, AssistantMessage)]
        return {call.id for reply in replies for call in reply.tool_calls}

    def _on_block_open(self, block: Block) -> None:
        # Some providers number their calls anew in each reply. Claude Code would drop every such turn but the first.
        if block.kind == "call" and block.call_id in self._earlier_call_ids:
            block.call_id = new_call_id()
        event_fields = block.native.pop(EVENT_NOTE, {})
        # A redacted block has no deltas, so its first event carries all of it.
        initial_block = block if block.kind == "redacted" else block.without_content()
        content_block = _write_block(initial_block)
        self._events.emit(
            "content_block_start", **event_fields | {"index": block.index, "content_block": content_block}
        )

    def _on_block_delta(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        if block.index > self._stopped_index:
            delta_type, text_field = _DELTA_NAMES.get(block.kind, _DELTA_NAMES["call"])
            self._events.emit("content_block_delta", index=block.index, delta={"type": delta_type, text_field: text})

    def _on_signature(self, data: Json) -> None:
        """Sign the current reasoning block, after adding any of the signed text that has not been sent yet."""
        if data["redacted"]:
            self._add_block("redacted", signature=data["redacted"])
            return
        block = self._continue_or_add_block("reasoning")
        unsent_text = data["text"].removeprefix(block.text)
        self._append(block, unsent_text, [])
        block.signature = data["signature"]

    def _on_native_block(self, event: NativeBlock) -> None:
        fields = dict(event.data)
        event_type = str(fields.pop("type", None))
        if event.stage == "start":
            content_block = fields.pop("content_block")
            kind = _KINDS_BY_BLOCK_TYPE.get(content_block["type"], "opaque")
            self._add_block(kind, native=content_block | {EVENT_NOTE: fields})
        elif event.stage == "delta" and event_type != "content_block_delta":
            if _EVENT_NAME_PATTERN.fullmatch(event_type):
                self._events.emit(event_type, **fields)
        # The block may be a call that a layer holds back to check it, and then the last block is an earlier one.
        elif self._blocks and not self._blocks[-1].is_complete:
            self._continue_native_block(self._blocks[-1], event_type, fields)

    def _continue_native_block(self, block: Block, event_type: str, fields: Json) -> None:
        """Pass on a delta of the block, or its end. The end is not put off, since a client may then run a call."""
        is_open = block.index == self._open_index
        if event_type == "content_block_stop":
            block.is_complete = True
            if _is_broken_call(block) and not fields.get("incomplete"):
                return  # Only the reply's end tells whether the call was cut off, or is a failure.
            if is_open:
                self._stopped_index = block.index
        elif not self._events.streams or not is_open:
            _apply_delta(block, fields["delta"])
        if is_open:
            self._events.emit(event_type, **fields | {"index": block.index})

    def _on_web_search(self, search: WebSearch) -> None:
        self._search_count += 1
        call, results = write_search(search)
        call_block = self._add_block("opaque", native=call | {"input": {}})
        self._append(call_block, to_text(call["input"]), [])
        self._add_block("opaque", native=results)

    def _on_citations(self, block: Block, citations: list[Citation]) -> None:
        """Cite each page once. Anthropic's citations are about a whole block, so the passages are not kept."""
        for citation in {citation.page.url: citation for citation in citations}.values():
            delta = {"type": "citations_delta", "citation": write_citation(citation)}
            self._continue_native_block(block, "content_block_delta", {"delta": delta})

    def _on_block_close(self, block: Block) -> None:
        if block.index == self._stopped_index:
            return
        # A client runs a call as soon as its block stops, and reads arguments that it cannot parse as `{}`.
        if _is_broken_call(block) and block.text.strip() and not self._is_cut_off():
            message = f"The model called '{block.tool_name}' with arguments that are not a JSON object. Try again."
            raise GatewayError(ErrorCode.PARSE_ERROR, message)
        if block.kind == "reasoning" and block.signature:
            delta = {"type": "signature_delta", "signature": block.signature}
            self._events.emit("content_block_delta", index=block.index, delta=delta)
        self._events.emit("content_block_stop", index=block.index)

    def _on_finish(self) -> Json:
        delta = self._write_stop_fields()
        # These are the fields of Anthropic's own `message_delta` event that stand beside its `delta`.
        outer_fields = dict(delta.pop("message_delta", {}))
        stop_event_fields = delta.pop("message_stop", {})
        usage = self._write_usage(outer_fields.pop("usage", None))
        self._events.emit("message_delta", **outer_fields | {"delta": delta, "usage": usage})
        self._events.emit("message_stop", **stop_event_fields)
        if self._events.streams:
            return {}
        blocks = self._blocks
        if self._is_cut_off():
            blocks = [block for block in blocks if not _is_broken_call(block)]
        content = [_write_block(block) for block in blocks]
        whole_usage = usage | self._opening["usage"] | without_nulls(usage)
        return self._opening | without_nulls(outer_fields) | delta | {"content": content, "usage": whole_usage}

    def _is_cut_off(self) -> bool:
        return self._finish_reason in ("length", "content_filter")

    def _write_stop_fields(self) -> Json:
        """Build the fields that say why the reply ended. If Anthropic's API answered, its own fields are used."""
        stop_reason = _STOP_REASONS.get(self._finish_reason, "end_turn")
        if any(block.kind == "refusal" for block in self._blocks):
            stop_reason = "refusal"
        fields = {"stop_reason": stop_reason, "stop_sequence": None} | self._native_fields
        if stop_reason == "tool_use" and fields["stop_reason"] == "end_turn":
            fields["stop_reason"] = stop_reason  # A layer has found calls in the model's text.
        return fields

    def _write_usage(self, native_usage: Json | None) -> Json:
        """Build the last `usage` object. Anthropic's own stands, but for any count that a second attempt has raised."""
        counts = self._count_tokens()
        if self._search_count:
            counts["server_tool_use"] = {"web_search_requests": self._search_count, "web_fetch_requests": 0}
        if native_usage is None:
            return counts
        stated = self._opening["usage"] | without_nulls(native_usage)
        return native_usage | {name: count for name, count in counts.items() if count != (stated.get(name) or 0)}

    def _count_tokens(self) -> Json:
        """Return the counts so far. `input_tokens` leaves out the tokens read from or written to the cache."""
        cache_read_tokens = self._usage.cached_tokens or 0
        cache_write_tokens = self._usage.cache_write_tokens or 0
        return {
            "input_tokens": max(self._usage.prompt_tokens - cache_read_tokens - cache_write_tokens, 0),
            "cache_creation_input_tokens": cache_write_tokens,
            "cache_read_input_tokens": cache_read_tokens,
            "output_tokens": self._usage.completion_tokens,
        }


def _is_broken_call(block: Block) -> bool:
    """Return whether a call's arguments are not an object. Anthropic ends a call that has none with no text at all."""
    if block.kind != "call" or (block.is_complete and not block.text):
        return False
    return block.parse_arguments() is None


def _write_block(block: Block) -> Json:
    """Build Anthropic's content block for a block of any kind."""
    match block.kind:
        case "text" | "refusal":
            return block.native | {"type": "text", "text": block.text}
        case "reasoning":
            return {"type": "thinking", "signature": block.signature} | block.native | {"thinking": block.text}
        case "redacted":
            return {"type": "redacted_thinking", "data": block.signature}
        case "opaque":
            arguments = block.parse_arguments() if block.deltas else None
            return block.native if arguments is None else block.native | {"input": arguments}
        case "call":
            arguments = block.parse_arguments() or {}
            return {"type": "tool_use", "id": block.call_id, "name": block.tool_name, "input": arguments} | block.native


def _apply_delta(block: Block, delta: Json) -> None:
    """Put into a block what one of Anthropic's deltas adds to it, for a client that is sent the block whole."""
    match delta.get("type"):
        case "citations_delta":
            block.native["citations"] = [*(block.native.get("citations") or ()), delta.get("citation")]
        case "input_json_delta":
            block.deltas.append(str(delta.get("partial_json") or ""))
        case "text_delta" | "thinking_delta":
            pass  # The text comes in the common events, and the delta's other fields describe only the stream.
        case _:
            for name, value in delta.items():
                earlier = block.native.get(name)
                if name == "type":
                    continue
                is_continued = isinstance(earlier, str) and isinstance(value, str)
                block.native[name] = earlier + value if is_continued else value
