"""This module turns a reply of the Messages API, whole or streamed, into events."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters.anthropic import PROTOCOL
from adapters.anthropic.native_content import NativeContentReader
from adapters.anthropic.translated_content import TranslatedContentReader
from adapters.counts import token_count, usage_fields
from adapters.events import Event, Extra, Finish, FinishReason, NativeBlock, Start, Usage
from adapters.request import Json
from adapters.transport.failures import aborted_reply, reported_failure

_FINISH_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "pause_turn": "length",
    "refusal": "content_filter",
    "schema_enforcement_failed": "content_filter",
}

# A whole message has these fields where a stream has them in its last events.
_CLOSING_FIELDS = ("stop_reason", "stop_sequence", "stop_details")


class MessageReader:
    """This class reads one message. It holds `Finish` and `Usage` back until `end`.

    With `is_native`, the client speaks Messages too. `Start.native` then holds Anthropic's `message_start` event, and a
    last `Extra` holds the `delta` of its `message_delta` event. The other fields of the last two events are in that
    `Extra` too, under the events' names.
    """

    def __init__(self, start: Start, *, is_native: bool) -> None:
        self._start = start
        self.is_finished = False
        self._is_native = is_native
        self._content = NativeContentReader() if is_native else TranslatedContentReader()
        self._has_started = False
        self._usage: Json = {}
        self._closing: Json = {}

    @property
    def stop_reason(self) -> str | None:
        return self._closing.get("stop_reason")

    def read_whole(self, message: Json) -> Iterator[Event]:
        """Yield the events of a reply that was not streamed."""
        if message.get("error"):
            raise reported_failure(message)
        yield from self._start_message({"message": message}, message["content"] or [])
        self._closing |= {name: message[name] for name in _CLOSING_FIELDS if name in message}
        self._closing["stop_reason"] = self.stop_reason or "end_turn"

    def read_event(self, event: Json) -> Iterator[Event]:
        """Yield our events for the next server-sent event of a stream."""
        match event.get("type"):
            case "content_block_delta":
                yield from self._content.read_delta(event)
            case "content_block_start":
                yield from self._content.read_start(event)
            case "content_block_stop":
                yield from self._content.read_stop(event)
            case "message_start":
                yield from self._start_message(event, event["message"].get("content") or [])
            case "message_delta":
                self._read_message_delta(event)
            case "message_stop":
                self._closing["stop_reason"] = self.stop_reason or "end_turn"
                self._closing["message_stop"] = {name: value for name, value in event.items() if name != "type"}
                self.is_finished = True
            case "ping":
                pass
            case _ if event.get("error"):
                raise reported_failure(event)
            case _:
                if self._is_native and self._has_started:
                    yield NativeBlock(PROTOCOL, "delta", event)

    def end(self) -> Iterator[Event]:
        """Yield the events that close the reply.

        Raise `GatewayError` if the model could not follow its schema, and the client has no stop reason to say so.
        """
        if self.stop_reason == "schema_enforcement_failed" and not self._is_native:
            raise aborted_reply(self.stop_reason)
        if isinstance(self._content, TranslatedContentReader):
            yield from self._content.end()
        else:
            yield Extra(PROTOCOL, "reply", self._closing)
        yield Finish(_FINISH_REASONS.get(self.stop_reason or "", "stop"))
        if self._usage:
            yield _read_usage(self._usage)

    def _start_message(self, event: Json, content: list[Json]) -> Iterator[Event]:
        """Yield `Start`, and then the events of the content blocks that the message already has."""
        message = event["message"]
        self._has_started = True
        self._usage = usage_fields(message.get("usage"))
        self._closing["stop_reason"] = message.get("stop_reason")
        if self._usage:
            self._closing["message_delta"] = {"usage": message["usage"]}
        start = replace(self._start, id=str(message.get("id") or ""), model=str(message.get("model") or ""))
        if self._is_native:
            start = replace(start, native={PROTOCOL: _as_opening_event(event)})
        yield start
        for index, block in enumerate(content):
            yield from self._content.read_start({"type": "content_block_start", "index": index, "content_block": block})
            yield from self._content.read_stop({"type": "content_block_stop", "index": index})

    def _read_message_delta(self, event: Json) -> None:
        for name, value in event["delta"].items():
            if name not in self._closing or value is not None:
                self._closing[name] = value
        outer_fields = {name: value for name, value in event.items() if name not in ("type", "delta", "usage")}
        self._usage |= usage_fields(event.get("usage"))  # The counts are cumulative.
        if isinstance(event.get("usage"), dict):
            outer_fields["usage"] = event["usage"]
        self._closing["message_delta"] = self._closing.get("message_delta", {}) | outer_fields


def _as_opening_event(event: Json) -> Json:
    """Return the fields of the `message_start` event for a message, which may be a whole one."""
    message = {name: value for name, value in event["message"].items() if value or name not in ("id", "model")}
    message |= {name: None for name in _CLOSING_FIELDS if name in message} | {"content": []}
    usage = message.pop("usage", None)
    if isinstance(usage, dict):
        message["usage"] = usage | {name: token_count(usage.get(name)) for name in ("input_tokens", "output_tokens")}
    return {name: value for name, value in event.items() if name != "type"} | {"message": message}


def _read_usage(usage: Json) -> Usage:
    """Return the token counts. Anthropic's `input_tokens` leaves out the cache's tokens, which `Usage` includes."""
    cached_tokens = usage.get("cache_read_input_tokens")
    cache_write_tokens = usage.get("cache_creation_input_tokens")
    uncached_tokens = token_count(usage.get("input_tokens"))
    prompt_tokens = uncached_tokens + token_count(cached_tokens) + token_count(cache_write_tokens)
    output_tokens = token_count(usage.get("output_tokens"))
    thinking_tokens = usage_fields(usage.get("output_tokens_details")).get("thinking_tokens")
    return Usage(prompt_tokens, output_tokens, cached_tokens, cache_write_tokens, thinking_tokens)
