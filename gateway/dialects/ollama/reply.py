"""This module writes a reply of `/api/chat` or `/api/generate`, as lines of JSON or as one object."""

import time
from abc import ABC, abstractmethod

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.events import (
    Event,
    Extra,
    Finish,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.ollama.native import PROTOCOL, with_native_fields
from adapters.reply import Choice, Reply
from adapters.request import Json
from gateway.dialects.ollama.lines import encode_line, error_body, write_time

_DONE_REASONS = {"length": "length", "content_filter": "content_filter"}


class _Writer(ABC):
    """This class is what the writers of both routes share. A reply names the model as the client did."""

    def __init__(self, model: str) -> None:
        self._model = model
        self._began_ns = time.perf_counter_ns()
        self._first_token_ns: int | None = None
        self._calls = Choice(0)
        """Ollama sends each tool call whole, so their events are kept until the reply ends."""
        self._usage = Usage(0, 0)
        self._provider_fields: Json = {}
        """This holds an Ollama provider's own fields, such as its durations, which replace Hobgate's."""

    @abstractmethod
    def _write_output(self, text: str, other_fields: Json) -> Json:
        """Return the fields of a line that hold the model's text and its other output, such as `thinking`."""

    def write_unstreamed(self, events: list[Event]) -> Json:
        for event in events:
            self._note(event)
        reply = Reply.of(events)
        choice = reply.choices[0]
        output = {"thinking": choice.text(ReasoningDelta) or None, "tool_calls": self._write_tool_calls() or None}
        output = jsontext.without_nulls(output) | reply.extra(PROTOCOL, "message")
        line = self._build_line(choice.text() + choice.text(RefusalDelta), output, choice.logprobs())
        return line | self._write_ending()

    def write(self, event: Event) -> bytes:
        # A `Start` may come long before the first token, along with a keep-alive.
        if self._first_token_ns is None and not isinstance(event, Start):
            self._first_token_ns = time.perf_counter_ns()
        match event:
            case TextDelta() | RefusalDelta():
                return encode_line(self._build_line(event.text, {}, event.logprobs))
            case ReasoningDelta():
                return encode_line(self._build_line("", {"thinking": event.text}))
            case Extra(level="message") if event.protocol == PROTOCOL:
                return encode_line(self._build_line("", event.fields))
            case _:
                self._note(event)
        return b""

    def keep_alive(self) -> bytes:
        """Return a line with no text. Ollama's SDK raises an error for a blank line, or one with no `message`."""
        return encode_line(self._build_line("", {}))

    def end(self) -> bytes:
        calls = self._write_tool_calls()
        calls_line = encode_line(self._build_line("", {"tool_calls": calls})) if calls else b""
        return calls_line + encode_line(self._build_line("", {}) | self._write_ending())

    def fail(self, error: GatewayError) -> bytes:
        return encode_line(error_body(error))

    def _note(self, event: Event) -> None:
        """Keep what an event adds to the reply's last lines."""
        match event:
            case ToolCallStart() | ToolCallDelta():
                self._calls.events.append(event)
            case Finish():
                self._calls.finish_reason = event.reason
            case Usage():
                self._usage = event
            case Extra(level="reply") if event.protocol == PROTOCOL:
                self._provider_fields |= event.fields
            case _:
                pass

    def _build_line(self, text: str, other_output: Json, logprobs: list[TokenLogprob] | None = None) -> Json:
        line = {"model": self._model, "created_at": write_time(time.time()), **self._write_output(text, other_output)}
        line["done"] = False
        if logprobs:
            line["logprobs"] = logprobs
        return line

    def _write_tool_calls(self) -> list[Json]:
        """Return the calls. A call's arguments must be an object, and an empty one would be run as if it were meant.

        A call that the token limit cut off is therefore left out, and any other broken call is an error.
        """
        calls: list[Json] = []
        for call in self._calls.tool_calls():
            arguments = jsontext.decode_object(call.arguments)
            if arguments is not None:
                function = {"index": len(calls), "name": call.name, "arguments": arguments}
                calls.append(with_native_fields({"id": call.id, "function": function}, call.native))
            elif self._calls.finish_reason not in _DONE_REASONS:
                message = f"The model called '{call.name}' with arguments that are not a JSON object. Try again."
                raise GatewayError(ErrorCode.PARSE_ERROR, message)
        return calls

    def _write_ending(self) -> Json:
        """Return the fields of the last line. Clients divide by the durations, so those of the work are never zero."""
        ended_ns = time.perf_counter_ns()
        # A reply that is not streamed does not show when its first token came, so all its time counts as writing.
        first_token_ns = self._first_token_ns or self._began_ns
        return {
            "done": True,
            "done_reason": _DONE_REASONS.get(self._calls.finish_reason, "stop"),
            "total_duration": max(ended_ns - self._began_ns, 1),
            "load_duration": 0,
            "prompt_eval_count": self._usage.prompt_tokens,
            "prompt_eval_duration": max(first_token_ns - self._began_ns, 1),
            "eval_count": self._usage.completion_tokens,
            "eval_duration": max(ended_ns - first_token_ns, 1),
            **self._provider_fields,
        }


class ChatWriter(_Writer):
    """This class is the `Writer` for `/api/chat`."""

    def _write_output(self, text: str, other_fields: Json) -> Json:
        return {"message": {"role": "assistant", "content": text, **other_fields}}


class GenerateWriter(_Writer):
    """This class is the `Writer` for `/api/generate`."""

    def _write_output(self, text: str, other_fields: Json) -> Json:
        return {"response": text, **other_fields}
