"""Events as server-sent `chat.completion.chunk`s."""

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import (
    Event,
    Extra,
    Finish,
    Picture,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Transcript,
    Usage,
    Vectors,
)
from adapters.openai.writer import write_tool_call
from adapters.reply import Reply
from adapters.request import Json, Sealed, ToolCall
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_chat.reply import DIALECT, write_logprobs, write_reply, write_usage


class ChatWriter:
    def __init__(self, include_usage: bool) -> None:
        self._include_usage = include_usage
        self._head: Json = {}
        self._around_text: dict[int, tuple[bytes, bytes]] = {}
        """For each choice, the bytes that a chunk of plain text has before and after it."""
        self._opened: set[int] = set()
        self._custom_calls: set[tuple[int, int]] = set()
        self._usage: Usage | None = None

    def write_unstreamed(self, events: list[Event]) -> Json:
        return write_reply(Reply.of(events))

    def write(self, event: Event) -> bytes:
        if type(event) is TextDelta and not event.logprobs and (around := self._around_text.get(event.choice)):
            return escape_line_separators(jsontext.encode(event.text)).join(around)
        match event:
            case TextDelta():
                logprobs = write_logprobs(event.logprobs, None)
                data = self._chunk(event.choice, {"content": event.text}, logprobs=logprobs)
                before, _, after = self._chunk(event.choice, {"content": "?"}).rpartition(b'"?"')
                self._around_text[event.choice] = before, after
                return data
            case ReasoningDelta():
                return self._chunk(event.choice, {"reasoning_content": event.text})
            case RefusalDelta():
                logprobs = write_logprobs(None, event.logprobs)
                return self._chunk(event.choice, {"refusal": event.text}, logprobs=logprobs)
            case ToolCallStart() | ToolCallDelta():
                return self._chunk(event.choice, {"tool_calls": [{"index": event.index, **self._call(event)}]})
            case Finish():
                return self._chunk(event.choice, {}, finish_reason=event.reason)
            case Extra():
                return self._extra(event) if event.protocol == DIALECT else b""
            case Start():
                self._head = {
                    "id": event.id,
                    "object": "chat.completion.chunk",
                    "created": event.created,
                    "model": event.model,
                    **({"usage": None} if self._include_usage else {}),
                }
            case Usage():
                self._usage = event
            case Sealed() | Vectors() | Transcript() | Picture():
                pass
        return b""

    def end(self) -> bytes:
        usage = self._usage if self._include_usage else None
        last = _data(self._head | {"choices": [], "usage": write_usage(usage)}) if usage else b""
        return last + b"data: [DONE]\n\n"

    def fail(self, error: GatewayError) -> bytes:
        """No `[DONE]` follows."""
        return _data(error_body(error))

    def _call(self, event: ToolCallStart | ToolCallDelta) -> Json:
        if isinstance(event, ToolCallStart):
            if event.kind == "custom":
                self._custom_calls.add((event.choice, event.index))
            return write_tool_call(ToolCall(event.id, event.name, "", event.kind, event.extra), event.id)
        if (event.choice, event.index) in self._custom_calls:
            return {"custom": {"input": event.arguments}}
        return {"function": {"arguments": event.arguments}}

    def _extra(self, event: Extra) -> bytes:
        if event.level == "reply":
            self._head |= event.fields
            self._around_text.clear()
            return b""
        if event.level == "message":
            return self._chunk(event.choice, event.fields)
        return self._chunk(event.choice, {}, **event.fields)

    def _chunk(self, index: int, delta: Json, /, **fields: object) -> bytes:
        if index not in self._opened:
            self._opened.add(index)
            delta = {"role": "assistant", **delta}
        choice = {"index": index, "delta": delta, "logprobs": None, "finish_reason": None, **fields}
        return _data({**self._head, "choices": [choice]})


def _data(document: Json) -> bytes:
    return b"data: %b\n\n" % escape_line_separators(jsontext.encode(document))
