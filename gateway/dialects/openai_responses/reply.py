"""This module writes a reply as a response of OpenAI's Responses, streamed or not."""

from collections.abc import Callable
from itertools import count
from typing import NamedTuple

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.events import Candidate, NativeBlock, TokenLogprob
from adapters.request import Json
from adapters.responses import PROTOCOL
from adapters.translate.custom_tools import to_input
from gateway.dialects.blocks import Block, BlockWriter
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_responses.store import make_item_id, new_response_id
from gateway.dialects.openai_responses.tools import ToolSet


class _PartNames(NamedTuple):
    """This class holds the names that the stream uses for one kind of part inside an output item."""

    part_event: str
    index_field: str
    text_event: str
    text_field: str


# Each block becomes one output item. A tool call's item has no parts, and any other item has exactly one.
_PART_NAMES = {
    "text": _PartNames("content_part", "content_index", "output_text", "text"),
    "refusal": _PartNames("content_part", "content_index", "refusal", "refusal"),
    "reasoning": _PartNames("reasoning_summary_part", "summary_index", "reasoning_summary_text", "text"),
}
_ITEM_ID_PREFIXES = {"text": "msg", "refusal": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc", "tool_search_call": "tsc"}
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


class ResponseWriter(BlockWriter):
    """This class is the `Writer` for Responses.

    `echoed_fields` are the request's fields that the response repeats. `save` is called with the finished response,
    and is None if the client does not want it stored.
    """

    protocol = PROTOCOL

    def __init__(self, echoed_fields: Json, tools: ToolSet, save: Callable[[Json], None] | None, *, streams: bool) -> None:
        super().__init__(streams=streams)
        self._echoed_fields = echoed_fields
        self._save = save
        self._response_id = new_response_id()
        self._tools = tools
        self._sequence_numbers = count()
        self._finished_items: list[Json] = []

    def keep_alive(self) -> bytes:
        """Return an event, since Codex's idle timer does not count comments.

        `response.in_progress` is the one that every client knows. A client may take its response for the whole state
        and forget an open item, so OpenAI's own `keepalive` takes its place once there is output.
        """
        if self._blocks:
            self._emit("keepalive")
        else:
            self._emit("response.in_progress", response=self._write_response("in_progress"))
        return self._drain_output()

    def fail(self, error: GatewayError) -> bytes:
        """End the stream with an `error` event, which makes the SDK raise, and then with the failed response."""
        details = error_body(error)["error"]
        self._emit("error", code=details["code"], message=details["message"], param=error.param, error=details)
        response = self._write_response("failed")
        code = "rate_limit_exceeded" if error.code is ErrorCode.RATE_LIMITED else "server_error"
        if error.type == CONTEXT_LENGTH_EXCEEDED:
            code = CONTEXT_LENGTH_EXCEEDED
        response["error"] = {"code": code, "message": details["message"]}
        self._emit("response.failed", response=response)
        return self._drain_output()

    def _emit(self, event_type: str, /, **fields: object) -> None:
        super()._emit(event_type, sequence_number=next(self._sequence_numbers), **fields)

    def _emit_item_event(self, event_name: str, block: Block, /, **fields: object) -> None:
        """Emit an event about the inside of a block's item, with the fields that say which item and part it means."""
        if block.kind in _PART_NAMES:
            fields[_PART_NAMES[block.kind].index_field] = 0
        self._emit(f"response.{event_name}", item_id=self._item_id(block), output_index=block.index, **fields)

    def _on_start(self) -> None:
        self._emit("response.created", response=self._write_response("in_progress"))
        self._emit("response.in_progress", response=self._write_response("in_progress"))

    def _on_block_open(self, block: Block) -> None:
        empty_block = block.without_content()
        item = self._write_item(empty_block, [], "in_progress")
        self._emit("response.output_item.added", output_index=block.index, item=item)
        if block.kind in _PART_NAMES:
            names = _PART_NAMES[block.kind]
            self._emit_item_event(f"{names.part_event}.added", block, part=_write_part(empty_block))

    def _on_block_delta(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        """Emit a delta, except for a custom tool, whose input can be taken out of its arguments only at their end."""
        if block.kind in _PART_NAMES:
            names = _PART_NAMES[block.kind]
            self._emit_item_event(f"{names.text_event}.delta", block, delta=text, **_logprobs_field(block, logprobs))
        elif self._call_type(block) == "function_call":
            self._emit_item_event("function_call_arguments.delta", block, delta=text)

    def _on_signature(self, data: Json) -> None:
        """Ignore the signature. The pipeline keeps it for this dialect's clients, and restores it in the next turn."""

    def _on_native_block(self, event: NativeBlock) -> None:
        """Ignore the event, which no backend yields for this protocol."""

    def _on_block_close(self, block: Block) -> None:
        is_truncated = self._finish_reason in _INCOMPLETE_REASONS and block is self._blocks[-1]
        item = self._write_item(block, [_write_part(block)], "incomplete" if is_truncated else "completed")
        if block.kind in _PART_NAMES:
            names = _PART_NAMES[block.kind]
            text_fields = {names.text_field: block.text, **_logprobs_field(block, block.logprobs)}
            self._emit_item_event(f"{names.text_event}.done", block, **text_fields)
            self._emit_item_event(f"{names.part_event}.done", block, part=_write_part(block))
        elif item["type"] == "custom_tool_call":
            self._emit_item_event("custom_tool_call_input.delta", block, delta=item["input"])
            self._emit_item_event("custom_tool_call_input.done", block, input=item["input"])
        elif item["type"] == "function_call":
            self._emit_item_event("function_call_arguments.done", block, name=item["name"], arguments=block.text)
        self._finished_items.append(item)
        self._emit("response.output_item.done", output_index=block.index, item=item)

    def _on_finish(self) -> Json:
        incomplete_reason = _INCOMPLETE_REASONS.get(self._finish_reason)
        status = "incomplete" if incomplete_reason else "completed"
        response = self._write_response(status)
        if incomplete_reason:
            response["incomplete_details"] = {"reason": incomplete_reason}
        response["usage"] = self._write_usage()
        if self._save:
            self._save(response)
        self._emit(f"response.{status}", response=response)
        return response

    def _write_response(self, status: str) -> Json:
        """Build the response object as it stands, with the items that are finished."""
        return {
            "id": self._response_id,
            "object": "response",
            "created_at": self._start.created,
            "status": status,
            "model": self._start.model,
            "output": self._finished_items,
            "error": None,
            "incomplete_details": None,
            **self._echoed_fields,
        }

    def _write_usage(self) -> Json:
        usage = self._usage
        return {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens or 0,
                "cache_write_tokens": usage.cache_write_tokens or 0,
            },
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        }

    def _write_item(self, block: Block, parts: list[Json], status: str) -> Json:
        """Build the output item for a block. A tool call's item ignores `parts`."""
        common_fields = {"id": self._item_id(block), "status": status}
        if block.kind == "reasoning":
            return {"type": "reasoning", **common_fields, "summary": parts}
        if block.kind != "call":
            return {"type": "message", **common_fields, "role": "assistant", "content": parts}
        tool = self._tools.find(block.tool_name)
        item: Json = {"type": tool.call_type, **common_fields, "call_id": block.call_id}
        if tool.call_type == "tool_search_call":
            return item | {"execution": "client", "arguments": block.parse_arguments() or {}}
        item["name"] = tool.name
        if tool.namespace:
            item["namespace"] = tool.namespace
        if tool.call_type == "custom_tool_call":
            return item | {"input": to_input(block.text)}
        return item | {"arguments": block.text}

    def _item_id(self, block: Block) -> str:
        prefix = _ITEM_ID_PREFIXES[self._call_type(block) if block.kind == "call" else block.kind]
        return make_item_id(prefix, self._response_id, block.index)

    def _call_type(self, block: Block) -> str:
        return self._tools.find(block.tool_name).call_type


def _write_part(block: Block) -> Json:
    """Build the one part of a message's or a reasoning item."""
    if block.kind == "text":
        return {"type": "output_text", "text": block.text, "annotations": [], **_logprobs_field(block, block.logprobs)}
    if block.kind == "refusal":
        return {"type": "refusal", "refusal": block.text}
    return {"type": "summary_text", "text": block.text}


def _logprobs_field(block: Block, tokens: list[TokenLogprob]) -> Json:
    """Return `{"logprobs": [...]}` for a text block. Other blocks have no such field, and get an empty object."""
    if block.kind != "text":
        return {}
    logprobs = []
    for token in tokens:
        alternatives = [_write_token(candidate) for candidate in token.top_logprobs]
        logprobs.append(_write_token(token) | {"top_logprobs": alternatives})
    return {"logprobs": logprobs}


def _write_token(candidate: Candidate) -> Json:
    return {"token": candidate.token, "logprob": candidate.logprob, "bytes": candidate.bytes or []}
