"""This module turns a Converse reply, whole or streamed, into events."""

from collections.abc import Iterator

from adapters import jsontext
from adapters.counts import token_count, usage_fields
from adapters.events import Event, Finish, FinishReason, Usage
from adapters.request import Json
from adapters.translate.claude.blocks import BlockReader
from adapters.transport.failures import aborted_reply, truncated_reply

_FINISH_REASONS: dict[str, FinishReason] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "guardrail_intervened": "content_filter",
    "content_filtered": "content_filter",
    "refusal": "content_filter",
}


class ConverseReader:
    """This class reads one reply. It holds `Finish` and `Usage` back until `end`."""

    def __init__(self) -> None:
        self._blocks = BlockReader()
        self._stop_reason: str | None = None
        self._usage: Json = {}

    def read_whole(self, reply: Json) -> Iterator[Event]:
        """Yield the events of a reply that was not streamed."""
        message = reply["output"].get("message") or {}
        for index, block in enumerate(message.get("content") or ()):
            call = block.get("toolUse")
            if call:
                yield from self._start_call(index, call)
                arguments = jsontext.to_text(call["input"]) if call.get("input") else ""
                yield from self._blocks.read_arguments(index, arguments)
            else:
                yield from self._read_content(index, block)
        self._stop_reason = reply.get("stopReason") or "end_turn"
        self._usage = reply.get("usage") or {}

    def read_frame(self, frame: Json) -> Iterator[Event]:
        """Yield the events of the next frame of a stream."""
        match frame:
            case {"contentBlockStart": {"start": {"toolUse": call}} as event}:
                yield from self._start_call(event.get("contentBlockIndex", 0), call)
            case {"contentBlockDelta": event}:
                yield from self._read_content(event.get("contentBlockIndex", 0), event.get("delta") or {})
            case {"messageStop": event}:
                self._stop_reason = event.get("stopReason") or "end_turn"
            case {"metadata": {"usage": usage}}:
                self._usage = usage
            case _:
                pass

    def end(self) -> Iterator[Event]:
        """Yield the events that close the reply. Raise `GatewayError` if it was cut off or malformed."""
        if not self._stop_reason:
            raise truncated_reply()
        if self._stop_reason.startswith("malformed"):
            raise aborted_reply(self._stop_reason)
        yield from self._blocks.flush_thinking()
        yield Finish(_FINISH_REASONS.get(self._stop_reason, "stop"))
        usage = usage_fields(self._usage)
        if usage:
            yield _read_usage(usage)

    def _start_call(self, index: int, call: Json) -> Iterator[Event]:
        """Yield the opening of a tool call, unless it is one that Bedrock runs itself."""
        if call.get("type") != "server_tool_use":
            yield from self._blocks.start_call(index, call.get("toolUseId") or "", call["name"])

    def _read_content(self, index: int, content: Json) -> Iterator[Event]:
        """Yield the events of a whole content block, or of a piece of one."""
        citations = content.get("citationsContent") or {}
        cited_pieces = citations.get("content") or ()
        text = content.get("text")
        if not text:
            text = "".join(piece.get("text", "") for piece in cited_pieces)
        if text:
            yield from self._blocks.read_text(text)
        reasoning = content.get("reasoningContent")
        if reasoning:
            # A whole block nests its text and signature under `reasoningText`, and a streamed piece does not.
            thinking = reasoning.get("reasoningText", reasoning)
            redacted = reasoning.get("redactedContent")
            yield from self._blocks.read_thinking(index, thinking.get("text"), thinking.get("signature"), redacted)
        call = content.get("toolUse")
        if call:
            yield from self._blocks.read_arguments(index, call.get("input"))


def _read_usage(usage: Json) -> Usage:
    """Return the token counts. Bedrock's `inputTokens` leaves out the cache's tokens, which `Usage` includes."""
    cached_tokens = usage.get("cacheReadInputTokens")
    cache_write_tokens = usage.get("cacheWriteInputTokens")
    prompt_tokens = token_count(usage.get("inputTokens")) + token_count(cached_tokens) + token_count(cache_write_tokens)
    return Usage(prompt_tokens, token_count(usage.get("outputTokens")), cached_tokens, cache_write_tokens)
