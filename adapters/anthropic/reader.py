"""This module turns a reply of the Messages API, whole or streamed, into events."""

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

# `Finish` cannot express these reasons, so they also go in an `Extra` event for clients of the same protocol.
_NATIVE_STOP_REASONS = ("stop_sequence", "pause_turn", "model_context_window_exceeded")


class MessageReader:
    """This class reads one message. It holds `Finish` and `Usage` back until `end`."""

    def __init__(self, start: Start) -> None:
        self.stop_reason: str | None = None
        self.is_finished = False
        self._stop_sequence: str | None = None
        self._start = start
        self._blocks = BlockReader()
        self._usage: Json = {}

    def read_whole(self, message: Json) -> Iterator[Event]:
        """Yield the events of a reply that was not streamed."""
        if message.get("error"):
            raise reported_failure(message)
        yield from self._start_message(message, message["content"] or [])
        self.stop_reason = message.get("stop_reason") or "end_turn"
        self._stop_sequence = message.get("stop_sequence")

    def read_event(self, event: Json) -> Iterator[Event]:
        """Yield our events for the next server-sent event of a stream."""
        match event.get("type"):
            case "message_start":
                message = event["message"]
                yield from self._start_message(message, message.get("content") or [])
                self.stop_reason = message.get("stop_reason")
            case "content_block_start":
                yield from self._read_block(event["index"], event["content_block"])
            case "content_block_delta":
                yield from self._read_delta(event["index"], event["delta"])
            case "message_delta":
                delta = event["delta"]
                self.stop_reason = delta.get("stop_reason") or self.stop_reason
                self._stop_sequence = delta.get("stop_sequence") or self._stop_sequence
                self._usage |= usage_fields(event.get("usage"))  # The counts are cumulative.
            case "message_stop":
                self.stop_reason = self.stop_reason or "end_turn"
                self.is_finished = True
            case _:
                if event.get("error"):
                    raise reported_failure(event)

    def end(self) -> Iterator[Event]:
        """Yield the events that close the reply. Raise `GatewayError` if the model could not follow its schema."""
        if self.stop_reason == "schema_enforcement_failed":
            raise aborted_reply(self.stop_reason)
        yield from self._blocks.flush_thinking()
        if self.stop_reason in _NATIVE_STOP_REASONS:
            yield Extra(PROTOCOL, "reply", {"stop_reason": self.stop_reason, "stop_sequence": self._stop_sequence})
        yield Finish(_FINISH_REASONS.get(self.stop_reason or "", "stop"))
        if self._usage:
            yield _read_usage(self._usage)

    def _start_message(self, message: Json, content: list[Json]) -> Iterator[Event]:
        """Yield `Start`, and then the events of the content blocks that the message already has."""
        self._usage = usage_fields(message.get("usage"))
        yield replace(self._start, id=str(message.get("id") or ""), model=str(message.get("model") or ""))
        for index, block in enumerate(content):
            yield from self._read_block(index, block)

    def _read_block(self, index: int, block: Json) -> Iterator[Event]:
        """Yield the events of a whole content block, or of the opening of a streamed one."""
        match block["type"]:
            case "text" if block.get("text"):
                yield from self._blocks.read_text(block["text"])
            case "thinking":
                yield from self._blocks.read_thinking(index, block.get("thinking"), block.get("signature"))
            case "redacted_thinking":
                yield from self._blocks.read_thinking(index, redacted=block["data"])
            case "tool_use":
                yield from self._blocks.start_call(index, block.get("id") or "", block["name"])
                arguments = jsontext.to_text(block["input"]) if block.get("input") else ""
                yield from self._blocks.read_arguments(index, arguments)
            case _:
                pass

    def _read_delta(self, index: int, delta: Json) -> Iterator[Event]:
        """Yield the events of the next piece of the content block with this index."""
        match delta.get("type"):
            case "text_delta" if delta["text"]:
                yield from self._blocks.read_text(delta["text"])
            case "thinking_delta" | "signature_delta":
                yield from self._blocks.read_thinking(index, delta.get("thinking"), delta.get("signature"))
            case "input_json_delta":
                yield from self._blocks.read_arguments(index, delta.get("partial_json"))
            case _:
                pass


def _read_usage(usage: Json) -> Usage:
    """Return the token counts. Anthropic's `input_tokens` leaves out the cache's tokens, which `Usage` includes."""
    cached_tokens = usage.get("cache_read_input_tokens")
    cache_write_tokens = usage.get("cache_creation_input_tokens")
    uncached_tokens = token_count(usage.get("input_tokens"))
    prompt_tokens = uncached_tokens + token_count(cached_tokens) + token_count(cache_write_tokens)
    output_tokens = token_count(usage.get("output_tokens"))
    thinking_tokens = usage_fields(usage.get("output_tokens_details")).get("thinking_tokens")
    return Usage(prompt_tokens, output_tokens, cached_tokens, cache_write_tokens, thinking_tokens)
