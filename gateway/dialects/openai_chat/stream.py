"""This module writes a reply's events as a stream of server-sent `chat.completion.chunk` objects."""

from adapters import jsontext
from adapters.errors import GatewayError
from adapters.events import (
    Audio,
    Citation,
    Citations,
    Event,
    Extra,
    Finish,
    NativeBlock,
    Picture,
    Ranking,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Transcript,
    Usage,
    Vectors,
    WebSearch,
)
from adapters.openai import PROTOCOL
from adapters.openai.writer import write_tool_call
from adapters.reply import Reply
from adapters.request import Json, Sealed, ToolCall
from gateway.dialects.framing import escape_line_separators
from gateway.dialects.openai_chat.errors import error_body
from gateway.dialects.openai_chat.reply import write_annotations, write_logprobs, write_reply, write_usage


class ChunkWriter:
    """This base class keeps OpenAI's streams of chunks alive, and ends them. `include_usage` adds a chunk of usage."""

    def __init__(self, include_usage: bool) -> None:
        self._include_usage = include_usage
        self._common_fields: Json = {}
        """Every chunk repeats these fields, such as `id` and `model`."""
        self._usage: Usage | None = None

    def keep_alive(self) -> bytes:
        """Return a comment, which every reader of server-sent events skips."""
        return b": keep-alive\n\n"

    def end(self) -> bytes:
        usage_chunk = b""
        if self._include_usage and self._usage:
            usage_chunk = encode_event(self._common_fields | {"choices": [], "usage": write_usage(self._usage)})
        return usage_chunk + b"data: [DONE]\n\n"

    def fail(self, error: GatewayError) -> bytes:
        """End the stream with an error object, and without the `[DONE]` that would mark it as complete."""
        return encode_event(error_body(error))


class ChatWriter(ChunkWriter):
    """This class is the `Writer` for Chat Completions."""

    def __init__(self, include_usage: bool) -> None:
        super().__init__(include_usage)
        self._text_templates: dict[int, tuple[bytes, bytes]] = {}
        """This dictionary holds, for each choice, the bytes that come before and after the text in a text chunk."""
        self._started_choices: set[int] = set()
        self._custom_calls: set[tuple[int, int]] = set()
        """This set holds the choice and the index of each call to a custom tool, whose deltas have another shape."""
        self._citations: dict[int, list[Citation]] = {}
        """A choice's citations wait for its end, since the SDK cannot add up several chunks of annotations."""

    def write_unstreamed(self, events: list[Event]) -> Json:
        return write_reply(Reply.of(events))

    def write(self, event: Event) -> bytes:
        # Nearly every event is plain text. For those only the text is encoded, and the template gives the rest.
        if type(event) is TextDelta and not event.logprobs:
            template = self._text_templates.get(event.choice)
            if template:
                encoded_text = escape_line_separators(jsontext.encode(event.text))
                return encoded_text.join(template)
        match event:
            case TextDelta():
                return self._write_text_and_save_template(event)
            case ReasoningDelta():
                return self._write_chunk(event.choice, {"reasoning_content": event.text})
            case RefusalDelta():
                logprobs = write_logprobs(None, event.logprobs)
                return self._write_chunk(event.choice, {"refusal": event.text}, logprobs=logprobs)
            case ToolCallStart() | ToolCallDelta():
                tool_call = {"index": event.index, **self._write_tool_call_delta(event)}
                return self._write_chunk(event.choice, {"tool_calls": [tool_call]})
            case Finish():
                citations = self._citations.pop(event.choice, None)
                delta = {"annotations": write_annotations(citations)} if citations else {}
                return self._write_chunk(event.choice, delta, finish_reason=event.reason)
            case Citations():
                self._citations.setdefault(event.choice, []).extend(event.citations)
            case Extra():
                return self._write_extra_fields(event)
            case Start():
                self._set_common_fields(event)
            case Usage():
                self._usage = event
            case Sealed() | NativeBlock() | WebSearch() | Vectors() | Transcript() | Picture() | Ranking() | Audio():
                pass
        return b""

    def _set_common_fields(self, start: Start) -> None:
        self._common_fields = {
            "id": start.id,
            "object": "chat.completion.chunk",
            "created": start.created,
            "model": start.model,
        }
        if self._include_usage:
            self._common_fields["usage"] = None

    def _write_text_and_save_template(self, event: TextDelta) -> bytes:
        """Encode a text chunk in full. Then make its choice's template, by splitting a chunk at a placeholder."""
        logprobs = write_logprobs(event.logprobs, None)
        chunk = self._write_chunk(event.choice, {"content": event.text}, logprobs=logprobs)
        placeholder_chunk = self._write_chunk(event.choice, {"content": "?"})
        before, _, after = placeholder_chunk.rpartition(b'"?"')
        self._text_templates[event.choice] = (before, after)
        return chunk

    def _write_tool_call_delta(self, event: ToolCallStart | ToolCallDelta) -> Json:
        """Build the fields that begin a tool call, or that add to its arguments."""
        if isinstance(event, ToolCallStart):
            if event.kind == "custom":
                self._custom_calls.add((event.choice, event.index))
            return write_tool_call(ToolCall(event.id, event.name, "", event.kind, event.extra))
        if (event.choice, event.index) in self._custom_calls:
            return {"custom": {"input": event.arguments}}
        return {"function": {"arguments": event.arguments}}

    def _write_extra_fields(self, event: Extra) -> bytes:
        """Pass on a provider's unknown fields, at the level of the chunk where the provider put them."""
        if event.protocol != PROTOCOL:
            return b""
        if event.level == "reply":
            self._common_fields |= event.fields
            self._text_templates.clear()  # The templates hold the old common fields.
            return b""
        if event.level == "message":
            return self._write_chunk(event.choice, event.fields)
        return self._write_chunk(event.choice, {}, **event.fields)

    def _write_chunk(self, choice_index: int, delta: Json, /, **choice_fields: object) -> bytes:
        """Encode one chunk. The first chunk of each choice also names the role."""
        if choice_index not in self._started_choices:
            self._started_choices.add(choice_index)
            delta = {"role": "assistant", **delta}
        choice = {"index": choice_index, "delta": delta, "logprobs": None, "finish_reason": None, **choice_fields}
        return encode_event({**self._common_fields, "choices": [choice]})


def encode_event(document: Json) -> bytes:
    """Encode a JSON document as one server-sent event."""
    return b"data: %b\n\n" % escape_line_separators(jsontext.encode(document))
