"""A reply as OpenAI's response, whole or streamed."""

from collections.abc import Callable
from itertools import count

from adapters.errors import ErrorCode, GatewayError
from adapters.events import Candidate, TokenLogprob
from adapters.request import Json
from gateway.dialects.blocks import Block, BlockWriter
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_responses.items import CUSTOM_ARGUMENT
from gateway.dialects.openai_responses.store import item_id, new_response_id

_INCOMPLETE = {"length": "max_output_tokens", "content_filter": "content_filter"}
_ITEMS = {"text": "msg", "refusal": "msg", "reasoning": "rs", "call": "fc"}
_PARTS = {
    "text": ("content_part", "content_index", "output_text", "text"),
    "refusal": ("content_part", "content_index", "refusal", "refusal"),
    "reasoning": ("reasoning_summary_part", "summary_index", "reasoning_summary_text", "text"),
}
"""The names of a part's events, of its index, of its text's events, and of its text."""


class ResponseWriter(BlockWriter):
    def __init__(self, echoed: Json, keep: Callable[[Json], None] | None, *, streams: bool) -> None:
        super().__init__(streams=streams)
        self._echoed = echoed
        self._keep = keep
        self._id = new_response_id()
        self._custom = {tool["name"] for tool in echoed["tools"] if tool["type"] == "custom"}
        self._numbers = count()
        self._items: list[Json] = []

    def fail(self, error: GatewayError) -> bytes:
        self._emit("error", code=error.code.value, message=error.message, param=error.param, **error_body(error))
        code = "rate_limit_exceeded" if error.code is ErrorCode.RATE_LIMITED else "server_error"
        failed = self._response("failed") | {"error": {"code": code, "message": error.message}}
        self._emit("response.failed", response=failed)
        return self._taken()

    def _emit(self, kind: str, /, **fields: object) -> None:
        super()._emit(kind, sequence_number=next(self._numbers), **fields)

    def _tell(self, kind: str, block: Block, /, **fields: object) -> None:
        """An event about the inside of an item."""
        if block.kind in _PARTS:
            fields[_PARTS[block.kind][1]] = 0
        self._emit(f"response.{kind}", item_id=self._id_of(block), output_index=block.index, **fields)

    def _started(self) -> None:
        for kind in ("created", "in_progress"):
            self._emit(f"response.{kind}", response=self._response("in_progress"))

    def _opened(self, block: Block) -> None:
        empty = Block(block.kind, block.index, call_id=block.call_id, name=block.name)
        self._emit("response.output_item.added", output_index=block.index, item=self._item(empty, [], "in_progress"))
        if block.kind in _PARTS:
            self._tell(f"{_PARTS[block.kind][0]}.added", block, part=_part(empty))

    def _grew(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        if block.kind in _PARTS:
            self._tell(f"{_PARTS[block.kind][2]}.delta", block, delta=text, **_logprobs(block, logprobs))
        elif block.name not in self._custom:
            self._tell("function_call_arguments.delta", block, delta=text)

    def _signed(self, data: Json) -> None:
        """The gateway keeps signatures for this dialect."""

    def _closed(self, block: Block) -> None:
        is_cut = self._reason in _INCOMPLETE and block is self._blocks[-1]
        item = self._item(block, [_part(block)], "incomplete" if is_cut else "completed")
        if block.kind in _PARTS:
            of_part, _, of_text, name = _PARTS[block.kind]
            self._tell(f"{of_text}.done", block, **{name: block.text}, **_logprobs(block, block.logprobs))
            self._tell(f"{of_part}.done", block, part=_part(block))
        elif block.name in self._custom:
            self._tell("custom_tool_call_input.delta", block, delta=item["input"])
            self._tell("custom_tool_call_input.done", block, input=item["input"])
        else:
            self._tell("function_call_arguments.done", block, name=block.name, arguments=block.text)
        self._items.append(item)
        self._emit("response.output_item.done", output_index=block.index, item=item)

    def _finished(self) -> Json:
        usage, reason = self._usage, _INCOMPLETE.get(self._reason)
        response = self._response("incomplete" if reason else "completed")
        response["incomplete_details"] = reason and {"reason": reason}
        response["usage"] = {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens or 0,
                "cache_write_tokens": usage.cache_write_tokens or 0,
            },
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        }
        if self._keep:
            self._keep(response)
        self._emit(f"response.{response['status']}", response=response)
        return response

    def _response(self, status: str) -> Json:
        return {
            "id": self._id,
            "object": "response",
            "created_at": self._start.created,
            "status": status,
            "model": self._start.model,
            "output": self._items,
            "error": None,
            "incomplete_details": None,
            **self._echoed,
        }

    def _id_of(self, block: Block) -> str:
        return item_id("ctc" if block.name in self._custom else _ITEMS[block.kind], self._id, block.index)

    def _item(self, block: Block, parts: list[Json], status: str) -> Json:
        head = {"id": self._id_of(block), "status": status}
        if block.kind == "reasoning":
            return {"type": "reasoning", **head, "summary": parts}
        if block.kind != "call":
            return {"type": "message", **head, "role": "assistant", "content": parts}
        head |= {"call_id": block.call_id, "name": block.name}
        if block.name not in self._custom:
            return {"type": "function_call", **head, "arguments": block.text}
        text = (block.arguments() or {}).get(CUSTOM_ARGUMENT)
        return {"type": "custom_tool_call", **head, "input": text if isinstance(text, str) else block.text}


def _part(block: Block) -> Json:
    if block.kind == "text":
        return {"type": "output_text", "text": block.text, "annotations": [], **_logprobs(block, block.logprobs)}
    return (
        {"type": "refusal", "refusal": block.text}
        if block.kind == "refusal"
        else {"type": "summary_text", "text": block.text}
    )


def _logprobs(block: Block, tokens: list[TokenLogprob]) -> Json:
    def written(one: Candidate) -> Json:
        return {"token": one.token, "logprob": one.logprob, "bytes": one.bytes or []}

    listed = [written(token) | {"top_logprobs": list(map(written, token.top_logprobs))} for token in tokens]
    return {"logprobs": listed} if block.kind == "text" else {}
