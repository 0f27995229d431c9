"""A reply as Anthropic's message, whole or streamed."""

import secrets

from adapters.anthropic import PROTOCOL
from adapters.errors import GatewayError
from adapters.events import TokenLogprob
from adapters.request import Json
from gateway.dialects.anthropic.errors import error_body
from gateway.dialects.blocks import Block, BlockWriter

_STOP_REASONS = {"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_DELTAS = {
    "text": ("text_delta", "text"),
    "refusal": ("text_delta", "text"),
    "reasoning": ("thinking_delta", "thinking"),
    "call": ("input_json_delta", "partial_json"),
}


class MessageWriter(BlockWriter):
    def fail(self, error: GatewayError) -> bytes:
        self._emit("error", error=error_body(error)["error"])
        return self._taken()

    def _started(self) -> None:
        given = self._start.id
        self._head = {
            "id": given if given.startswith("msg_") else f"msg_{secrets.token_hex(12)}",
            "type": "message",
            "role": "assistant",
            "model": self._start.model,
        }
        unknown: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": self._counts()}
        self._emit("message_start", message=self._head | unknown)

    def _opened(self, block: Block) -> None:
        empty = block if block.kind == "redacted" else Block(block.kind, 0, call_id=block.call_id, name=block.name)
        self._emit("content_block_start", index=block.index, content_block=_written(empty))

    def _grew(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        kind, name = _DELTAS[block.kind]
        self._emit("content_block_delta", index=block.index, delta={"type": kind, name: text})

    def _signed(self, data: Json) -> None:
        if data["redacted"]:
            self._add("redacted", signature=data["redacted"])
            return
        block = self._last("reasoning")
        self._grow(block, data["text"].removeprefix(block.text), [])
        block.signature = data["signature"]

    def _closed(self, block: Block) -> None:
        if block.kind == "reasoning" and block.signature:
            delta = {"type": "signature_delta", "signature": block.signature}
            self._emit("content_block_delta", index=block.index, delta=delta)
        self._emit("content_block_stop", index=block.index)

    def _finished(self) -> Json:
        is_refused = any(block.kind == "refusal" for block in self._blocks)
        reason = "refusal" if is_refused else _STOP_REASONS.get(self._reason, "end_turn")
        ending = self._extras.get(PROTOCOL) or {"stop_reason": reason, "stop_sequence": None}
        self._emit("message_delta", delta=ending, usage=self._counts())
        self._emit("message_stop")
        return self._head | {"content": list(map(_written, self._blocks)), **ending, "usage": self._counts()}

    def _counts(self) -> Json:
        read, written = self._usage.cached_tokens or 0, self._usage.cache_write_tokens or 0
        return {
            "input_tokens": max(self._usage.prompt_tokens - read - written, 0),
            "cache_creation_input_tokens": written,
            "cache_read_input_tokens": read,
            "output_tokens": self._usage.completion_tokens,
        }


def _written(block: Block) -> Json:
    match block.kind:
        case "text" | "refusal":
            return {"type": "text", "text": block.text}
        case "reasoning":
            return {"type": "thinking", "thinking": block.text, "signature": block.signature}
        case "redacted":
            return {"type": "redacted_thinking", "data": block.signature}
        case "call":
            return {"type": "tool_use", "id": block.call_id, "name": block.name, "input": block.arguments() or {}}
