"""Chat Completions replies and chunks as events, from any server that roughly speaks the protocol."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from adapters.counts import optional_count, token_count, usage_fields
from adapters.events import (
    Event,
    Extra,
    Finish,
    FinishReason,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    Usage,
)
from adapters.openai.sealed import PROTOCOL, extract_sealed
from adapters.openai.tool_calls import ToolCallReader
from adapters.request import Json, Sealed
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure, truncated_reply

# `obfuscation` is padding that hides a chunk's length on the network.
_REPLY_FIELDS = {"id", "object", "created", "model", "choices", "usage", "obfuscation", "error"}
_CHOICE_FIELDS = {"index", "message", "delta", "finish_reason", "logprobs"}
_PLAIN_FIELDS = {"role", "content"}
_MESSAGE_FIELDS = {"role", "content", "refusal", "reasoning", "reasoning_content", "tool_calls"}
_FINISH_REASONS: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "function_call": "function_call",
}
_FAILED_FINISHES = ("error", "abort", "insufficient_system_resource")


@dataclass(slots=True)
class _ChoiceState:
    calls: ToolCallReader | None = None
    reason: FinishReason | None = None
    has_output: bool = False


@dataclass(slots=True)
class ReplyReader:
    """Reads one reply. `Finish` and `Usage` wait for `end`, as servers send more after both, or repeat them."""

    limits: dict[str, str]
    _started: bool = False
    _extra: Json = field(default_factory=dict)
    _usage: Usage | None = None
    _choices: dict[int, _ChoiceState] = field(default_factory=dict)

    @property
    def finished(self) -> bool:
        return bool(self._choices) and all(state.reason for state in self._choices.values())

    def read_whole(self, reply: Json) -> list[Event]:
        events = self._read(reply, whole=True)
        if not self._choices:
            raise ValueError("it has no choices")
        return events

    def read_chunk(self, chunk: Json) -> list[Event]:
        return self._read(chunk, whole=False)

    def end(self) -> Iterator[Event]:
        if not any(state.reason or state.has_output for state in self._choices.values()):
            raise truncated_reply()
        for index, state in self._choices.items():
            if state.calls:
                state.calls.end()
            yield Finish(state.reason or "stop", index)
        if self._usage:
            yield self._usage

    def _read(self, document: Json, *, whole: bool) -> list[Event]:
        if document.get("error") or document.get("object") == "error":
            raise reported_failure(document)
        events: list[Event] = []
        choices = document.get("choices") or ()
        if choices and not self._started:  # Azure opens with a chunk that has no choices and an empty id.
            self._started = True
            given_id, model, created = document.get("id") or "", document.get("model") or "", document.get("created")
            events.append(Start(id=str(given_id), model=str(model), created=int(created or 0), limits=self.limits))
        if (
            not _REPLY_FIELDS.issuperset(document)
            and (extra := _unknown(document, _REPLY_FIELDS))
            and extra != self._extra
        ):
            self._extra = extra
            events.append(Extra(PROTOCOL, "reply", extra))
        if (usage := document.get("usage")) and isinstance(usage, dict):
            self._usage = _usage(usage)
        for position, choice in enumerate(choices):
            index = position if (given := choice.get("index")) is None else int(given)
            state = self._choices.get(index) or self._choices.setdefault(index, _ChoiceState())
            message = choice["message"] if whole else choice.get("delta") or {}
            if reason := choice.get("finish_reason"):
                state.reason = _finish_reason(reason, choice)
            text = message.get("content")
            if text and type(text) is str and _PLAIN_FIELDS.issuperset(message) and not choice.get("logprobs"):
                state.has_output = True  # This is nearly every chunk.
                events.append(TextDelta(text, index))
            else:
                events += _read_message(message, choice.get("logprobs") or {}, state, index, whole)
            if not _CHOICE_FIELDS.issuperset(choice) and (extra := _unknown(choice, _CHOICE_FIELDS)):
                events.append(Extra(PROTOCOL, "choice", extra, index))
        return events


def _read_message(message: Json, logprobs: Json, state: _ChoiceState, index: int, whole: bool) -> Iterator[Event]:
    state.has_output = state.has_output or any(value for name, value in message.items() if name != "role")
    yield from _text_events(message, logprobs, index)
    if (sealed := extract_sealed(message)) is not None:
        yield Sealed(PROTOCOL, sealed, index)
    if calls := message.get("tool_calls"):
        state.calls = state.calls or ToolCallReader(index)
        for call in calls:
            yield from state.calls.read(call, whole=whole)
    if extra := _unknown(message, _MESSAGE_FIELDS):
        yield Extra(PROTOCOL, "message", extra, index)


def _unknown(fields: Json, known: set[str]) -> Json:
    return {name: value for name, value in fields.items() if name not in known and value is not None}


def _finish_reason(reason: str, choice: Json) -> FinishReason:
    if choice.get("error"):
        raise reported_failure(choice)
    if reason in _FAILED_FINISHES:
        raise aborted_reply(reason)
    return _FINISH_REASONS.get(reason.lower(), "stop")


def _text_events(message: Json, logprobs: Json, index: int) -> Iterator[Event]:
    content = message.get("content")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    if isinstance(content, list):  # Mistral's reasoning models answer in parts.
        reasoning = reasoning or "".join(_text(part.get("thinking")) for part in content)
    if reasoning:
        yield ReasoningDelta(_text(reasoning), index)
    tokens = read_logprobs(logprobs.get("content"))
    if (text := _text(content)) or tokens:
        yield TextDelta(text, index, tokens)
    if refusal := message.get("refusal"):
        yield RefusalDelta(_text(refusal), index, read_logprobs(logprobs.get("refusal")))


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return "" if content is None else "".join(part.get("text") or "" for part in content)


def _usage(usage: Json) -> Usage:
    extra = usage_fields(usage)
    prompt = token_count(extra.pop("prompt_tokens", 0))
    completion = token_count(extra.pop("completion_tokens", 0))
    read = usage_fields(extra.pop("prompt_tokens_details", None))
    written = usage_fields(extra.pop("completion_tokens_details", None))
    cached = read.pop("cached_tokens", extra.get("prompt_cache_hit_tokens"))
    cache_write = read.pop("cache_write_tokens", None)
    reasoning = optional_count(written.pop("reasoning_tokens", None))
    total = optional_count(extra.pop("total_tokens", None))
    if total is not None:
        extra["total_tokens"] = total
    if reasoning and total == prompt + completion + reasoning:
        completion += reasoning  # xAI counts reasoning apart from the completion.
    if read:
        extra["prompt_tokens_details"] = read
    if written:
        extra["completion_tokens_details"] = written
    return Usage(prompt, completion, cached, cache_write, reasoning, extra)
