"""A response, whole or streamed, as events."""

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
    """A stream tells each output item up to three times: in pieces, when it is done, and in the final response.

    Servers differ in which they leave out, so an item is read from the first that has its content.
    """

    def __init__(self, start: Start) -> None:
        self.ended = False
        self._start: Start | None = start
        self._calls: dict[int, int] = {}
        self._told: set[int] = set()
        self._done: set[int] = set()
        self._thought: tuple[int, int] | None = None

    def read_whole(self, response: Json) -> Iterator[Event]:
        if response.get("error"):
            raise reported_failure(response)
        status = response.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise aborted_reply(status)
        output = response["output"] if self._start else response.get("output")
        yield from self._open(response)
        if not self._done:
            for place, item in enumerate(output or ()):
                yield from self._item(place, item)
        reason: FinishReason = "stop"
        if status == "incomplete":
            is_filtered = (response.get("incomplete_details") or {}).get("reason") == "content_filter"
            reason = "content_filter" if is_filtered else "length"
        self.ended = True
        yield Finish(reason)
        if usage := usage_fields(response.get("usage")):
            yield _usage(usage)

    def read_event(self, event: Json) -> Iterator[Event]:
        kind, place = str(event.get("type")).removeprefix("response."), event.get("output_index") or 0
        match kind:
            case "created":
                yield from self._open(event.get("response") or {})
            case "completed" | "incomplete" | "failed":
                yield from self.read_whole({"output": [], "status": kind} | event["response"])
            case "output_item.added" if event["item"].get("type") == "function_call":
                yield from self._call(place, event["item"])
            case "output_item.done":
                yield from self._item(place, event["item"])
            case _ if kind == "error" or event.get("error"):
                raise reported_failure(event)
            case _ if kind.endswith(".delta") and event.get("delta"):
                yield from self._open({})
                for piece in self._piece(kind.removesuffix(".delta"), place, event):
                    self._told.add(place)
                    yield piece
            case _:
                pass

    def _open(self, response: Json) -> Iterator[Event]:
        if self._start:
            named = {"id": str(response.get("id") or ""), "model": str(response.get("model") or "")}
            yield replace(self._start, **named, created=int(response.get("created_at") or 0))
            self._start = None

    def _piece(self, kind: str, place: int, event: Json) -> Iterator[Event]:
        text = str(event["delta"])
        match kind:
            case "output_text":
                yield TextDelta(text, logprobs=read_logprobs(event.get("logprobs")))
            case "refusal":
                yield RefusalDelta(text)
            case "reasoning_summary_text" | "reasoning_text":
                yield self._think(text, place, event.get("summary_index") or 0)
            case "function_call_arguments" if place in self._calls:
                yield ToolCallDelta(self._calls[place], text)

    def _item(self, place: int, item: Json) -> Iterator[Event]:
        self._done.add(place)
        if item.get("type") == "function_call":
            yield from self._call(place, item)
        if place not in self._told:
            yield from self._content(place, item)
        if item.get("type") == "reasoning" and item.get("encrypted_content"):
            kept = {name: item[name] for name in ("type", "id", "encrypted_content") if item.get(name)}
            yield Sealed(PROTOCOL, kept | {"summary": item.get("summary") or []})

    def _content(self, place: int, item: Json) -> Iterator[Event]:
        match item.get("type"):
            case "message":
                for part in item.get("content") or ():
                    if part.get("text"):
                        yield TextDelta(str(part["text"]), logprobs=read_logprobs(part.get("logprobs")))
                    if part.get("refusal"):
                        yield RefusalDelta(str(part["refusal"]))
            case "reasoning":
                for number, part in enumerate(item.get("summary") or item.get("content") or ()):
                    if part.get("text"):
                        yield self._think(str(part["text"]), place, number)
            case "function_call" if item.get("arguments"):
                yield ToolCallDelta(self._calls[place], str(item["arguments"]))
            case _:
                pass

    def _call(self, place: int, item: Json) -> Iterator[Event]:
        if place not in self._calls:
            self._calls[place] = len(self._calls)
            yield from self._open({})
            yield ToolCallStart(self._calls[place], str(item.get("call_id") or ""), str(item["name"]))

    def _think(self, text: str, place: int, number: int) -> Event:
        """Each part of a summary is a paragraph."""
        opens_another, self._thought = self._thought not in (None, (place, number)), (place, number)
        return ReasoningDelta(f"\n\n{text}" if opens_another else text)


def _usage(usage: Json) -> Usage:
    read = usage_fields(usage.get("input_tokens_details"))
    written = usage_fields(usage.get("output_tokens_details"))
    prompt = token_count(usage.get("input_tokens"))
    completion = token_count(usage.get("output_tokens"))
    reasoning = optional_count(written.get("reasoning_tokens"))
    if reasoning and token_count(usage.get("total_tokens")) == prompt + completion + reasoning:
        completion += reasoning  # Some of xAI's models count reasoning apart from the output.
    return Usage(prompt, completion, read.get("cached_tokens"), read.get("cache_write_tokens"), reasoning)
