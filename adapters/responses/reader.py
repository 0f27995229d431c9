"""This module turns a reply of the Responses API, whole or streamed, into events."""

from collections.abc import Iterator

from msgspec.structs import replace

from adapters import jsontext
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
from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Native, Sealed, ToolKind
from adapters.responses import PROTOCOL
from adapters.responses.layout import OUTPUT_TYPES, TOOL_SEARCH, RequestLayout, get_layout
from adapters.responses.native import NativeReader
from adapters.responses.texts import KINDS_BY_EVENT, OUTPUT_TEXT, REASONING, REFUSAL, SUMMARY, TEXT_ITEM_TYPES, TextKind
from adapters.responses.tools import map_function_names
from adapters.responses.web_search import SearchReader
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure


class ResponseReader:
    """This class reads one response, which is a list of output items such as messages, reasoning and tool calls.

    A stream sends each item up to three times: in deltas, when the item is done, and in the final response. Servers
    differ in which of these they leave out, so an item is read from the first that has its content.
    """

    def __init__(self, start: Start, request: ChatRequest, profile: Profile) -> None:
        self.is_finished = False
        self._pending_start: Start | None = start
        self._native = NativeReader() if get_layout(request.native, RequestLayout) else None
        self._searches = SearchReader()
        self._function_names = map_function_names(request, profile)
        # An item is known by its position in the output, which the protocol calls `output_index`.
        self._call_indexes: dict[int, int] = {}
        self._streamed_positions: set[int] = set()
        self._finished_ids: dict[int, object] = {}
        self._last_reasoning_part: tuple[int, int] | None = None

    def read_whole(self, response: Json) -> Iterator[Event]:
        """Yield the events of a reply that was not streamed."""
        return self._read_final(response)

    def read_event(self, event: Json) -> Iterator[Event]:
        """Yield our events for the next server-sent event of a stream."""
        events = self._read_event(event)
        return self._native.hold_openings(events) if self._native else events

    def _read_event(self, event: Json) -> Iterator[Event]:
        event_type = str(event.get("type")).removeprefix("response.")
        position = int(event.get("output_index") or 0)
        match event_type:
            case "created" | "in_progress" | "queued":
                yield from self._start_once(event.get("response") or {})
            case "completed" | "incomplete" | "failed":
                defaults: Json = {"output": [], "status": event_type}
                yield from self._read_final(defaults | event["response"])
            case "output_item.added":
                yield from self._open_item(position, event["item"])
            case "output_item.done":
                yield from self._read_finished_item(position, event["item"])
            case _ if event_type == "error" or _is_bare_error(event):
                raise reported_failure(event)
            case _ if event_type.endswith(".delta") and event_type.removesuffix(".delta") in KINDS_BY_EVENT:
                kind = KINDS_BY_EVENT[event_type.removesuffix(".delta")]
                if event.get("delta") and (kind.part_type or position in self._call_indexes):
                    self._streamed_positions.add(position)
                    yield from self._read_text(position, kind, str(event["delta"]), event)
            case _ if self._native and event_type != "keepalive":
                yield from self._start_once({})
                yield from self._native.read_other(position, event)
            case _:
                pass

    def _read_final(self, response: Json) -> Iterator[Event]:
        """Yield the events of a whole response, except for what the stream before it has said."""
        if response.get("error"):
            raise reported_failure(response)
        status = response.get("status") or "completed"
        if status not in ("completed", "incomplete"):
            raise aborted_reply(status)
        # The output may be missing only at the end of a stream that has already begun.
        output = response["output"] if self._pending_start else response.get("output")
        yield from self._start_once(response)
        has_finished_item = bool(self._finished_ids)
        for position, item in enumerate(output or ()):
            if not has_finished_item:
                yield from self._read_finished_item(position, item)
            elif self._native and item.get("id") and self._finished_ids.get(position) == item["id"]:
                yield from self._native.close_item(position, item, is_call=position in self._call_indexes)
        if self._native:
            yield self._native.read_response(response)
        reason: FinishReason = "stop"
        if status == "incomplete":
            details = response.get("incomplete_details") or {}
            reason = "content_filter" if details.get("reason") == "content_filter" else "length"
        self.is_finished = True
        yield Finish(reason)
        usage = usage_fields(response.get("usage"))
        if usage:
            yield _read_usage(usage)

    def _start_once(self, response: Json) -> Iterator[Event]:
        """Yield `Start`, unless it has been yielded already."""
        if self._pending_start:
            yield replace(
                self._pending_start,
                id=str(response.get("id") or ""),
                model=str(response.get("model") or ""),
                created=int(response.get("created_at") or 0),
                native={PROTOCOL: self._native.read_response(response).fields} if self._native else {},
            )
            self._pending_start = None

    def _open_item(self, position: int, item: Json) -> Iterator[Event]:
        if _is_call(item):
            yield from self._start_call_once(position, item)
        elif self._native:
            yield from self._start_once({})
            yield self._native.open_item(position, item)

    def _read_text(self, position: int, kind: TextKind, text: str, event: Json) -> Iterator[Event]:
        """Yield a piece of an item's text. `event` says which part it belongs to, and may hold its `logprobs`."""
        if self._pending_start:
            yield from self._start_once({})
        if self._native:
            yield from self._native.mark_text(position, kind, event)
        if kind is OUTPUT_TEXT:
            yield TextDelta(text, logprobs=read_logprobs(event.get("logprobs")))
        elif kind is REFUSAL:
            yield RefusalDelta(text)
        elif kind.item_type == "reasoning":
            yield self._read_reasoning(text, position, event.get(kind.index_field) or 0)
        else:
            yield ToolCallDelta(self._call_indexes[position], text)

    def _read_finished_item(self, position: int, item: Json) -> Iterator[Event]:
        """Yield whatever a finished item holds that its deltas did not, including any encrypted reasoning."""
        self._finished_ids[position] = item.get("id")
        yield from self._start_once({})
        is_call = _is_call(item)
        if is_call:
            yield from self._start_call_once(position, item)
        if position not in self._streamed_positions:
            yield from self._read_call_text(position, item) if is_call else self._read_parts(position, item)
        if item.get("type") == "reasoning" and item.get("encrypted_content"):
            sealed = {name: item[name] for name in ("type", "id", "encrypted_content") if item.get(name)}
            sealed["summary"] = item.get("summary") or []
            yield Sealed(PROTOCOL, sealed)
        if self._native:
            yield from self._native.close_item(position, item, is_call=is_call)
        else:
            yield from self._searches.read_item(item)

    def _read_parts(self, position: int, item: Json) -> Iterator[Event]:
        """Yield the whole text of a message or of reasoning. Only a Responses client gets both forms of reasoning."""
        if item.get("type") not in TEXT_ITEM_TYPES:
            return
        kinds = [OUTPUT_TEXT, REFUSAL]
        if item["type"] == "reasoning":
            kinds = [SUMMARY] if item.get("summary") and not self._native else [SUMMARY, REASONING]
        if self._native:
            yield from self._native.open_finished_item(position, item)
        for list_field in ("summary", "content"):
            for index, part in enumerate(item.get(list_field) or ()):
                for kind in kinds:
                    if kind.list_field == list_field and part.get(kind.text_field):
                        place = {kind.index_field: index, "logprobs": part.get("logprobs")}
                        yield from self._read_text(position, kind, str(part[kind.text_field]), place)

    def _read_call_text(self, position: int, item: Json) -> Iterator[Event]:
        """Yield the whole arguments of a call. Those of a search for tools are an object."""
        value = item.get("arguments") or item.get("input")
        if value:
            yield ToolCallDelta(
                self._call_indexes[position], value if isinstance(value, str) else jsontext.to_text(value)
            )

    def _start_call_once(self, position: int, item: Json) -> Iterator[Event]:
        """Yield `ToolCallStart` for the call at this position, unless it has been yielded already."""
        if position in self._call_indexes:
            return
        index = len(self._call_indexes)
        self._call_indexes[position] = index
        yield from self._start_once({})
        own_name = TOOL_SEARCH if item["type"] == "tool_search_call" else str(item["name"])
        namespace = item.get("namespace")
        name = self._function_names.get((namespace, own_name), own_name)
        native: Native = {}
        if self._native:
            keeps_name = bool(namespace) or name != own_name or item["type"] != "function_call"
            native = self._native.open_call(position, item, keeps_name=keeps_name)
        kind: ToolKind = "custom" if item["type"] == "custom_tool_call" else "function"
        yield ToolCallStart(index, str(item.get("call_id") or ""), name, kind=kind, native=native)

    def _read_reasoning(self, text: str, position: int, part_index: int) -> Event:
        """Return the event for a piece of reasoning. For a client with no parts, each part begins a new paragraph."""
        part = (position, part_index)
        if self._last_reasoning_part not in (None, part) and not self._native:
            text = f"\n\n{text}"
        self._last_reasoning_part = part
        return ReasoningDelta(text)


def _is_call(item: Json) -> bool:
    """Return whether the item calls one of the functions that stand for the client's tools."""
    if item.get("type") == "tool_search_call":
        return item.get("execution") == "client"
    return item.get("type") in OUTPUT_TYPES


def _is_bare_error(event: Json) -> bool:
    """Return whether the event reports a failure of the reply. One about an item is a hosted tool's failure."""
    return bool(event.get("error")) and "output_index" not in event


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
