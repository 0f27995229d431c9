"""This module writes a reply as one of Anthropic's messages, streamed or not."""

import secrets

from adapters.anthropic import PROTOCOL
from adapters.errors import ErrorCode, GatewayError
from adapters.events import NativeBlock, TokenLogprob
from adapters.request import Json
from gateway.dialects.anthropic.errors import error_body
from gateway.dialects.blocks import Block, BlockWriter

_STOP_REASONS = {"length": "max_tokens", "tool_calls": "tool_use", "content_filter": "refusal"}
_DELTA_NAMES = {
    "text": ("text_delta", "text"),
    "refusal": ("text_delta", "text"),
    "reasoning": ("thinking_delta", "thinking"),
    "call": ("input_json_delta", "partial_json"),
}
"""This table gives, for each kind of block, the type of its deltas and the field that holds their text."""


class MessageWriter(BlockWriter):
    """This class is the `Writer` for Anthropic's Messages."""

    protocol = PROTOCOL

    def keep_alive(self) -> bytes:
        self._emit("ping")
        return self._drain_output()

    def fail(self, error: GatewayError) -> bytes:
        self._emit("error", error=error_body(error)["error"])
        return self._drain_output()

    def _on_start(self) -> None:
        message_id = self._start.id
        if not message_id.startswith("msg_"):
            message_id = f"msg_{secrets.token_hex(12)}"
        self._common_fields = {"id": message_id, "type": "message", "role": "assistant", "model": self._start.model}
        empty_fields: Json = {"content": [], "stop_reason": None, "stop_sequence": None, "usage": self._write_usage()}
        self._emit("message_start", message=self._common_fields | empty_fields)

    def _on_block_open(self, block: Block) -> None:
        # A redacted block has no deltas, so its first event carries all of it.
        initial_block = block if block.kind == "redacted" else block.without_content()
        self._emit("content_block_start", index=block.index, content_block=_write_block(initial_block))

    def _on_block_delta(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        delta_type, text_field = _DELTA_NAMES[block.kind]
        self._emit("content_block_delta", index=block.index, delta={"type": delta_type, text_field: text})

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
        """Ignore the event, which no backend yields for this protocol."""

    def _on_block_close(self, block: Block) -> None:
        # A client runs a call as soon as its block stops, and reads arguments that it cannot parse as `{}`.
        if _is_broken_call(block) and block.text.strip() and not self._is_cut_off():
            message = f"The model called '{block.tool_name}' with arguments that are not a JSON object. Try again."
            raise GatewayError(ErrorCode.PARSE_ERROR, message)
        if block.kind == "reasoning" and block.signature:
            delta = {"type": "signature_delta", "signature": block.signature}
            self._emit("content_block_delta", index=block.index, delta=delta)
        self._emit("content_block_stop", index=block.index)

    def _on_finish(self) -> Json:
        stop_fields = self._write_stop_fields()
        self._emit("message_delta", delta=stop_fields, usage=self._write_usage())
        self._emit("message_stop")
        blocks = self._blocks
        if self._is_cut_off():
            blocks = [block for block in blocks if not _is_broken_call(block)]
        content = [_write_block(block) for block in blocks]
        return self._common_fields | {"content": content, **stop_fields, "usage": self._write_usage()}

    def _is_cut_off(self) -> bool:
        return self._finish_reason in ("length", "content_filter")

    def _write_stop_fields(self) -> Json:
        """Build the fields that say why the reply ended. If Anthropic's API answered, its own fields are used."""
        native_fields = self._native_fields
        if native_fields:
            return native_fields
        stop_reason = _STOP_REASONS.get(self._finish_reason, "end_turn")
        if any(block.kind == "refusal" for block in self._blocks):
            stop_reason = "refusal"
        return {"stop_reason": stop_reason, "stop_sequence": None}

    def _write_usage(self) -> Json:
        """Build the `usage` object, whose `input_tokens` leaves out the tokens read from or written to the cache."""
        cache_read_tokens = self._usage.cached_tokens or 0
        cache_write_tokens = self._usage.cache_write_tokens or 0
        return {
            "input_tokens": max(self._usage.prompt_tokens - cache_read_tokens - cache_write_tokens, 0),
            "cache_creation_input_tokens": cache_write_tokens,
            "cache_read_input_tokens": cache_read_tokens,
            "output_tokens": self._usage.completion_tokens,
        }


def _is_broken_call(block: Block) -> bool:
    return block.kind == "call" and block.parse_arguments() is None


def _write_block(block: Block) -> Json:
    """Build Anthropic's content block for a block of any kind."""
    match block.kind:
        case "text" | "refusal":
            return {"type": "text", "text": block.text}
        case "reasoning":
            return {"type": "thinking", "thinking": block.text, "signature": block.signature}
        case "redacted":
            return {"type": "redacted_thinking", "data": block.signature}
        case "opaque":
            return block.native
        case "call":
            arguments = block.parse_arguments() or {}
            return {"type": "tool_use", "id": block.call_id, "name": block.tool_name, "input": arguments}
