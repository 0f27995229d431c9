"""A Converse reply, whole or streamed, as events."""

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
    def __init__(self) -> None:
        self._blocks = BlockReader()
        self._reason: str | None = None
        self._usage: Json = {}

    def read_whole(self, reply: Json) -> Iterator[Event]:
        for index, block in enumerate((reply["output"].get("message") or {}).get("content") or ()):
            if call := block.get("toolUse"):
                yield from self._start_call(index, call)
                block = {"toolUse": {"input": jsontext.to_text(call["input"]) if call.get("input") else ""}}
            yield from self._content(index, block)
        self._reason, self._usage = reply.get("stopReason") or "end_turn", reply.get("usage") or {}

    def read_frame(self, frame: Json) -> Iterator[Event]:
        match frame:
            case {"contentBlockStart": {"start": {"toolUse": call}} as event}:
                yield from self._start_call(event.get("contentBlockIndex", 0), call)
            case {"contentBlockDelta": event}:
                yield from self._content(event.get("contentBlockIndex", 0), event.get("delta") or {})
            case {"messageStop": event}:
                self._reason = event.get("stopReason") or "end_turn"
            case {"metadata": {"usage": usage}}:
                self._usage = usage
            case _:
                pass

    def end(self) -> Iterator[Event]:
        if not self._reason:
            raise truncated_reply()
        if self._reason.startswith("malformed"):
            raise aborted_reply(self._reason)
        yield from self._blocks.flush_thinking()
        yield Finish(_FINISH_REASONS.get(self._reason, "stop"))
        if usage := usage_fields(self._usage):
            read, written = usage.get("cacheReadInputTokens"), usage.get("cacheWriteInputTokens")
            prompt = token_count(usage.get("inputTokens")) + token_count(read) + token_count(written)
            yield Usage(prompt, token_count(usage.get("outputTokens")), read, written)

    def _start_call(self, index: int, call: Json) -> Iterator[Event]:
        if call.get("type") != "server_tool_use":
            yield from self._blocks.start_call(index, call.get("toolUseId") or "", call["name"])

    def _content(self, index: int, content: Json) -> Iterator[Event]:
        """A whole block, or a piece of one."""
        cited = (content.get("citationsContent") or {}).get("content") or ()
        if text := content.get("text") or "".join(piece.get("text", "") for piece in cited):
            yield from self._blocks.read_text(text)
        if reasoning := content.get("reasoningContent"):
            signed, redacted = reasoning.get("reasoningText", reasoning), reasoning.get("redactedContent")
            yield from self._blocks.read_thinking(index, signed.get("text"), signed.get("signature"), redacted)
        if call := content.get("toolUse"):
            yield from self._blocks.read_arguments(index, call.get("input"))
