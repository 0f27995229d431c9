"""A message, whole or streamed, as events."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters import jsontext
from adapters.anthropic import PROTOCOL
from adapters.counts import token_count, usage_fields
from adapters.events import Event, Extra, Finish, FinishReason, Start, Usage
from adapters.request import Json
from adapters.translate.claude.blocks import BlockReader
from adapters.transport.failures import aborted_reply, reported_failure

_FINISH_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}


class MessageReader:
    def __init__(self, start: Start) -> None:
        self.reason: str | None = None
        self.stopped = False
        self._stop_sequence: str | None = None
        self._start = start
        self._blocks = BlockReader()
        self._usage: Json = {}

    def read_whole(self, message: Json) -> Iterator[Event]:
        if message.get("error"):
            raise reported_failure(message)
        yield from self._open(message, message["content"] or [])
        self.reason = message.get("stop_reason") or "end_turn"
        self._stop_sequence = message.get("stop_sequence")

    def read_event(self, event: Json) -> Iterator[Event]:
        match event.get("type"):
            case "message_start":
                yield from self._open(event["message"], event["message"].get("content") or [])
                self.reason = event["message"].get("stop_reason")
            case "content_block_start":
                yield from self._block(event["index"], event["content_block"])
            case "content_block_delta":
                yield from self._delta(event["index"], event["delta"])
            case "message_delta":
                self.reason = event["delta"].get("stop_reason") or self.reason
                self._stop_sequence = event["delta"].get("stop_sequence") or self._stop_sequence
                self._usage |= usage_fields(event.get("usage"))  # The counts are cumulative.
            case "message_stop":
                self.reason, self.stopped = self.reason or "end_turn", True
            case _:
                if event.get("error"):
                    raise reported_failure(event)

    def end(self) -> Iterator[Event]:
        if self.reason == "schema_enforcement_failed":
            raise aborted_reply(self.reason)
        yield from self._blocks.flush_thinking()
        if self.reason in ("stop_sequence", "pause_turn", "model_context_window_exceeded"):
            yield Extra(PROTOCOL, "reply", {"stop_reason": self.reason, "stop_sequence": self._stop_sequence})
        yield Finish(_FINISH_REASONS.get(self.reason or "", "stop"))
        if usage := self._usage:
            read, written = usage.get("cache_read_input_tokens"), usage.get("cache_creation_input_tokens")
            prompt = token_count(usage.get("input_tokens")) + token_count(read) + token_count(written)
            thinking = usage_fields(usage.get("output_tokens_details")).get("thinking_tokens")
            yield Usage(prompt, token_count(usage.get("output_tokens")), read, written, thinking)

    def _open(self, message: Json, content: list[Json]) -> Iterator[Event]:
        self._usage = usage_fields(message.get("usage"))
        yield replace(self._start, id=str(message.get("id") or ""), model=str(message.get("model") or ""))
        for index, block in enumerate(content):
            yield from self._block(index, block)

    def _block(self, index: int, block: Json) -> Iterator[Event]:
        match block["type"]:
            case "text" if block.get("text"):
                yield from self._blocks.read_text(block["text"])
            case "thinking":
                yield from self._blocks.read_thinking(index, block.get("thinking"), block.get("signature"))
            case "redacted_thinking":
                yield from self._blocks.read_thinking(index, redacted=block["data"])
            case "tool_use":
                yield from self._blocks.start_call(index, block.get("id") or "", block["name"])
                yield from self._blocks.read_arguments(
                    index, jsontext.to_text(block["input"]) if block.get("input") else ""
                )
            case _:
                pass

    def _delta(self, index: int, delta: Json) -> Iterator[Event]:
        match delta.get("type"):
            case "text_delta" if delta["text"]:
                yield from self._blocks.read_text(delta["text"])
            case "thinking_delta" | "signature_delta":
                yield from self._blocks.read_thinking(index, delta.get("thinking"), delta.get("signature"))
            case "input_json_delta":
                yield from self._blocks.read_arguments(index, delta.get("partial_json"))
            case _:
                pass
