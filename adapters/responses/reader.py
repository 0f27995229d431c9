"""This module turns a reply of the Responses API, whole or streamed, into events."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters.counts import optional_count, token_count, usage_fields
from adapters.events import (
    Event,
    Finish,
    FinishReason,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.request import Json, Sealed
from adapters.responses import PROTOCOL
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure


class ResponseReader:
    """This class reads one response, which is a list of output items such as messages, reasoning and tool calls.

    A stream sends each item up to three times: in deltas, when the item is done, and in the final response. Servers
    differ in which of these they leave out, so an item is read from the first that has its content.
    """

    def __init__(self, start: Start) -> None:
        self.is_finished = False
        self._pending_start: Start | None = start
        # An item is known by its position in the output, which the protocol calls `output_index`.
        self._call_indexes: dict[int, int] = {}
        self._streamed_positions: set[int] = set()
        self._has_finished_item = False
        self._last_reasoning_part: tuple[int, int] | None = None

    def read_whole(self, response: Json) -> Iterator[Event]:
        """Yield the events of a reply that was not streamed, or of the final response of a stream."""
        if response.get("error"):
            raise reported_failure(response)
        status = response.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise aborted_reply(status)
        # The output may be missing only at the end of a stream that has already begun.
        output = response["output"] if self._pending_start else response.get("output")
        yield from self._start_once(response)
        if not self._has_finished_item:
            for position, item in enumerate(output or ()):
                yield from self._read_finished_item(position, item)
        reason: FinishReason = "stop"
        if status == "incomplete":
            details = response.get("incomplete_details") or {}
            reason = "content_filter" if details.get("reason") == "content_filter" else "length"
        self.is_finished = True
        yield Finish(reason)
        usage = usage_fields(response.get("usage"))
        if usage:
            yield _read_usage(usage)

    def read_event(self, event: Json) -> Iterator[Event]:
        """Yield our events for the next server-sent event of a stream."""
        event_type = str(event.get("type")).removeprefix("response.")
        position = event.get("output_index") or 0
        match event_type:
            case "created":
                yield from self._start_once(event.get("response") or {})
            case "completed" | "incomplete" | "failed":
                defaults: Json = {"output": [], "status": event_type}
                yield from self.read_whole(defaults | event["response"])
            case "output_item.added" if event["item"].get("type") == "function_call":
                yield from self._start_call_once(position, event["item"])
            case "output_item.done":
                yield from self._read_finished_item(position, event["item"])
            case _ if event_type == "error" or event.get("error"):
                raise reported_failure(event)
            case _ if event_type.endswith(".delta") and event.get("delta"):
                yield from self._start_once({})
                for delta in self._read_delta(event_type.removesuffix(".delta"), position, event):
                    self._streamed_positions.add(position)
                    yield delta
            case _:
                pass

    def _start_once(self, response: Json) -> Iterator[Event]:
        """Yield `Start`, unless it has been yielded already."""
        if self._pending_start:
            yield replace(
                self._pending_start,
                id=str(response.get("id") or ""),
                model=str(response.get("model") or ""),
                created=int(response.get("created_at") or 0),
            )
            self._pending_start = None

    def _read_delta(self, delta_type: str, position: int, event: Json) -> Iterator[Event]:
        """Yield the event for a piece of an item, or nothing if the piece is of an unknown type or call."""
        text = str(event["delta"])
        match delta_type:
            case "output_text":
                yield TextDelta(text, logprobs=read_logprobs(event.get("logprobs")))
            case "refusal":
                yield RefusalDelta(text)
            case "reasoning_summary_text" | "reasoning_text":
                yield self._read_reasoning(text, position, event.get("summary_index") or 0)
            case "function_call_arguments" if position in self._call_indexes:
                yield ToolCallDelta(self._call_indexes[position], text)

    def _read_finished_item(self, position: int, item: Json) -> Iterator[Event]:
        """Yield whatever a finished item holds that its deltas did not, including any encrypted reasoning."""
        self._has_finished_item = True
        if item.get("type") == "function_call":
            yield from self._start_call_once(position, item)
        if position not in self._streamed_positions:
            yield from self._read_content(position, item)
        if item.get("type") == "reasoning" and item.get("encrypted_content"):
            sealed = {name: item[name] for name in ("type", "id", "encrypted_content") if item.get(name)}
            sealed["summary"] = item.get("summary") or []
            yield Sealed(PROTOCOL, sealed)

    def _read_content(self, position: int, item: Json) -> Iterator[Event]:
        """Yield the whole text, reasoning or arguments of an item."""
        match item.get("type"):
            case "message":
                for part in item.get("content") or ():
                    if part.get("text"):
                        yield TextDelta(str(part["text"]), logprobs=read_logprobs(part.get("logprobs")))
                    if part.get("refusal"):
                        yield RefusalDelta(str(part["refusal"]))
            case "reasoning":
                parts = item.get("summary") or item.get("content") or ()
                for part_index, part in enumerate(parts):
                    if part.get("text"):
                        yield self._read_reasoning(str(part["text"]), position, part_index)
            case "function_call" if item.get("arguments"):
                yield ToolCallDelta(self._call_indexes[position], str(item["arguments"]))
            case _:
                pass

    def _start_call_once(self, position: int, item: Json) -> Iterator[Event]:
        """Yield `ToolCallStart` for the call at this position, unless it has been yielded already."""
        if position in self._call_indexes:
            return
        index = len(self._call_indexes)
        self._call_indexes[position] = index
        yield from self._start_once({})
        yield ToolCallStart(index, str(item.get("call_id") or ""), str(item["name"]))

    def _read_reasoning(self, text: str, position: int, part_index: int) -> Event:
        """Return the event for a piece of reasoning. Each new part of a summary begins a new paragraph."""
        part = (position, part_index)
        if self._last_reasoning_part is not None and part != self._last_reasoning_part:
            text = f"\n\n{text}"
        self._last_reasoning_part = part
        return ReasoningDelta(text)


def _read_usage(usage: Json) -> Usage:
    input_details = usage_fields(usage.get("input_tokens_details"))
    output_details = usage_fields(usage.get("output_tokens_details"))
    input_tokens = token_count(usage.get("input_tokens"))
    output_tokens = token_count(usage.get("output_tokens"))
    total_tokens = token_count(usage.get("total_tokens"))
    reasoning_tokens = optional_count(output_details.get("reasoning_tokens"))
    if reasoning_tokens and total_tokens == input_tokens + output_tokens + reasoning_tokens:
        output_tokens += reasoning_tokens  # Some of xAI's models count reasoning apart from the output.
    return Usage(
        input_tokens,
        output_tokens,
        cached_tokens=input_details.get("cached_tokens"),
        cache_write_tokens=input_details.get("cache_write_tokens"),
        reasoning_tokens=reasoning_tokens,
    )
