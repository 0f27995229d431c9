"""This module writes a reply as a response of OpenAI's Responses, streamed or not."""

from collections.abc import Callable

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.events import Citation, Event, NativeBlock, TokenLogprob, WebSearch
from adapters.request import Json
from adapters.responses import PROTOCOL
from adapters.responses.texts import OUTPUT_TEXT, REFUSAL, SUMMARY
from gateway.dialects.blocks import Block, BlockWriter
from gateway.dialects.event_buffer import EventBuffer
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_responses.output import Output, OutputItem
from gateway.dialects.openai_responses.relay import Relay
from gateway.dialects.openai_responses.store import new_response_id
from gateway.dialects.openai_responses.tools import ToolSet

_TEXT_KINDS = {"text": OUTPUT_TEXT, "refusal": REFUSAL, "reasoning": SUMMARY}
_INCOMPLETE_REASONS = {"length": "max_output_tokens", "content_filter": "content_filter"}


class ResponseWriter(BlockWriter):
    """This class is the `Writer` for Responses.

    `echoed_fields` are the request's fields that the response repeats. `save` is called with the finished response,
    and is None if the client does not want it stored.
    """

    protocol = PROTOCOL

    def __init__(
        self, echoed_fields: Json, tools: ToolSet, save: Callable[[Json], None] | None, *, streams: bool
    ) -> None:
        super().__init__(EventBuffer(streams=streams, is_numbered=True))
        self._echoed_fields = echoed_fields
        self._save = save
        self._response_id = new_response_id()
        self._tools = tools
        self._output = Output(self._response_id, self._events.emit)
        self._relay = Relay(self._output, tools, self._events.emit)
        self._open_item: OutputItem

    def write(self, event: Event) -> bytes:
        """Write an event. A Responses provider has made items of the output already, so it needs no blocks."""
        if self._relay.take(event):
            return self._events.drain()
        return super().write(event)

    def keep_alive(self) -> bytes:
        """Return an event, since Codex's idle timer does not count comments.

        `response.in_progress` is the one that every client knows. A client may take its response for the whole state
        and forget an open item, so OpenAI's own `keepalive` takes its place once there is output.
        """
        if self._output.items:
            self._events.emit("keepalive")
        else:
            self._events.emit("response.in_progress", response=self._write_response("in_progress"))
        return self._events.drain()

    def fail(self, error: GatewayError) -> bytes:
        """End the stream with an `error` event, which makes the SDK raise, and then with the failed response."""
        details = error_body(error)["error"]
        self._events.emit("error", code=details["code"], message=details["message"], param=error.param, error=details)
        response = self._write_response("failed")
        code = "rate_limit_exceeded" if error.code is ErrorCode.RATE_LIMITED else "server_error"
        if error.type == CONTEXT_LENGTH_EXCEEDED:
            code = CONTEXT_LENGTH_EXCEEDED
        response["error"] = {"code": code, "message": details["message"]}
        self._events.emit("response.failed", response=response)
        return self._events.drain()

    def _on_start(self) -> None:
        self._native_fields = dict(self._start.native.get(PROTOCOL, {}))
        self._events.emit("response.created", response=self._write_response("in_progress"))
        self._events.emit("response.in_progress", response=self._write_response("in_progress"))

    def _on_block_open(self, block: Block) -> None:
        """Open an item for the block. A tool call's item has no parts, and any other item has exactly one."""
        if block.kind == "call":
            self._open_item = self._output.open_call(block.call_id, self._tools.find(block.tool_name), {})
        elif block.kind == "opaque":
            self._open_item = self._output.open_item(block.native)
        else:
            self._open_item = self._output.open_text(_TEXT_KINDS[block.kind])

    def _on_block_delta(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        self._open_item.append(text, logprobs)

    def _on_signature(self, data: Json) -> None:
        """Ignore the signature. The pipeline keeps it for this dialect's clients, and restores it in the next turn."""

    def _on_native_block(self, event: NativeBlock) -> None:
        """Ignore the event, since the relay has taken it."""

    def _on_web_search(self, search: WebSearch) -> None:
        sources = [{"type": "url", "url": page.url} for page in search.pages]
        action = {"type": "search", "query": "; ".join(search.queries), "queries": search.queries, "sources": sources}
        self._add_block("opaque", native={"type": "web_search_call", "status": "in_progress", "action": action})

    def _on_citations(self, block: Block, citations: list[Citation]) -> None:
        """Annotate the open message, whose offsets count from its own start."""
        offset = sum(len(earlier.text) for earlier in self._blocks[: block.index] if earlier.kind == "text")
        for citation in citations:
            span = {"start_index": max(citation.start - offset, 0), "end_index": max(citation.end - offset, 0)}
            page = citation.page
            self._open_item.annotate({"type": "url_citation", "url": page.url, "title": page.title} | span)

    def _on_block_close(self, block: Block) -> None:
        is_truncated = self._finish_reason in _INCOMPLETE_REASONS and block is self._blocks[-1]
        self._open_item.close_as("incomplete" if is_truncated else "completed")

    def _on_finish(self) -> Json:
        incomplete_reason = _INCOMPLETE_REASONS.get(self._finish_reason)
        status = "incomplete" if incomplete_reason else "completed"
        self._output.close_all(status)
        response = self._write_response(status)
        if incomplete_reason:
            response["incomplete_details"] = self._native_fields.get("incomplete_details") or {
                "reason": incomplete_reason
            }
        response["usage"] = self._write_usage()
        if self._save:
            self._save(response)
        self._events.emit(f"response.{status}", response=response)
        return response

    def _write_response(self, status: str) -> Json:
        """Build the response object as it stands, with the items that are finished."""
        response = {
            "id": self._response_id,
            "object": "response",
            "created_at": self._start.created,
            "model": self._start.model,
            **self._echoed_fields,
            **self._native_fields,
            "status": status,
            "output": self._output.list_finished(),
            "error": None,
            "incomplete_details": None,
        }
        if status == "in_progress":
            response.pop("usage", None)  # The first event of a reply that came whole would otherwise have it.
        return response

    def _write_usage(self) -> Json:
        """Return the usage, with a Responses provider's own details unless the counts are those of several calls."""
        usage = self._usage
        written: Json = {
            "input_tokens": usage.prompt_tokens,
            "input_tokens_details": {
                "cached_tokens": usage.cached_tokens or 0,
                "cache_write_tokens": usage.cache_write_tokens or 0,
            },
            "output_tokens": usage.completion_tokens,
            "output_tokens_details": {"reasoning_tokens": usage.reasoning_tokens or 0},
            "total_tokens": usage.prompt_tokens + usage.completion_tokens,
        }
        own = self._native_fields.get("usage")
        if isinstance(own, dict) and own.get("input_tokens") == usage.prompt_tokens:
            for name, value in own.items():
                if name not in written:
                    written[name] = value
                elif isinstance(value, dict) and isinstance(written[name], dict):
                    written[name] = value | written[name]
        return written
