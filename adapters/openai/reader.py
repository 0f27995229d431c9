"""This module turns Chat Completions replies and chunks into events, for any server that is roughly compatible."""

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
from adapters.openai import PROTOCOL
from adapters.openai.sealed import extract_sealed
from adapters.openai.tool_calls import ToolCallReader
from adapters.request import Json, Sealed
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure, truncated_reply

# These sets hold the known fields at each level of a reply. Any other field is passed on in an `Extra` event.
# `obfuscation` is padding that hides a chunk's length on the network.
_REPLY_FIELDS = {"id", "object", "created", "model", "choices", "usage", "obfuscation", "error"}
_CHOICE_FIELDS = {"index", "message", "delta", "finish_reason", "logprobs"}
_MESSAGE_FIELDS = {"role", "content", "refusal", "reasoning", "reasoning_content", "tool_calls"}

_TEXT_ONLY_FIELDS = {"role", "content"}
_FINISH_REASONS: dict[str, FinishReason] = {
    "length": "length",
    "max_tokens": "length",
    "model_length": "length",
    "content_filter": "content_filter",
    "function_call": "function_call",
}
_FAILURE_REASONS = ("error", "abort", "insufficient_system_resource")


@dataclass(slots=True)
class _ChoiceState:
    """This class holds what has been read so far of one choice."""

    tool_calls: ToolCallReader | None = None
    finish_reason: FinishReason | None = None
    has_output: bool = False


@dataclass(slots=True)
class ReplyReader:
    """This class reads one reply, whole or in chunks.

    It holds `Finish` and `Usage` back until `end`, because servers send more after both, or repeat them.
    """

    limits: dict[str, str]
    """This mapping holds the rate-limit headers, for the `Start` event."""
    _has_started: bool = False
    _last_extra: Json = field(default_factory=dict)
    _usage: Usage | None = None
    _choices: dict[int, _ChoiceState] = field(default_factory=dict)

    @property
    def is_finished(self) -> bool:
        """Return whether there is a choice, and every choice has a finish reason."""
        return bool(self._choices) and all(state.finish_reason for state in self._choices.values())

    def read_whole(self, reply: Json) -> list[Event]:
        """Return the events of a reply that was not streamed. Raise `ValueError` if it has no choices."""
        events = self._read(reply, is_whole=True)
        if not self._choices:
            raise ValueError("it has no choices")
        return events

    def read_chunk(self, chunk: Json) -> list[Event]:
        """Return the events of the next chunk of a stream."""
        return self._read(chunk, is_whole=False)

    def end(self) -> Iterator[Event]:
        """Yield each choice's `Finish`, and then `Usage`. Raise `GatewayError` if the reply held nothing at all."""
        if not any(state.finish_reason or state.has_output for state in self._choices.values()):
            raise truncated_reply()
        for index, state in self._choices.items():
            if state.tool_calls:
                state.tool_calls.check_names()
            yield Finish(state.finish_reason or "stop", index)
        if self._usage:
            yield self._usage

    def _read(self, document: Json, *, is_whole: bool) -> list[Event]:
        """Return the events of a whole reply or of a chunk.

        This method runs for every chunk, so it handles a chunk of plain text without calling any other.
        """
        if document.get("error") or document.get("object") == "error":
            raise reported_failure(document)
        events: list[Event] = []
        choices = document.get("choices") or ()
        # Azure opens with a chunk that has no choices and an empty id, so `Start` waits for the first choice.
        if choices and not self._has_started:
            self._has_started = True
            events.append(self._read_start(document))
        if not _REPLY_FIELDS.issuperset(document):
            extra = _unknown_fields(document, _REPLY_FIELDS)
            # Servers repeat the same unknown fields in every chunk, so only a change is passed on.
            if extra and extra != self._last_extra:
                self._last_extra = extra
                events.append(Extra(PROTOCOL, "reply", extra))
        usage = document.get("usage")
        if usage and isinstance(usage, dict):
            self._usage = _read_usage(usage)

        for position, choice in enumerate(choices):
            stated_index = choice.get("index")
            index = position if stated_index is None else int(stated_index)
            state = self._choices.get(index)
            if state is None:
                state = _ChoiceState()
                self._choices[index] = state
            delta = choice.get("delta") or {}
            message = choice["message"] if is_whole else delta
            reason = choice.get("finish_reason")
            if reason:
                state.finish_reason = _read_finish_reason(reason, choice)
            text = message.get("content")
            if text and type(text) is str and _TEXT_ONLY_FIELDS.issuperset(message) and not choice.get("logprobs"):
                # Nearly every chunk holds only text, and takes this short path.
                state.has_output = True
                events.append(TextDelta(text, index))
            else:
                events += _read_message(message, choice.get("logprobs") or {}, state, index, is_whole)
            if not _CHOICE_FIELDS.issuperset(choice):
                extra = _unknown_fields(choice, _CHOICE_FIELDS)
                if extra:
                    events.append(Extra(PROTOCOL, "choice", extra, index))
        return events

    def _read_start(self, document: Json) -> Start:
        return Start(
            id=str(document.get("id") or ""),
            model=str(document.get("model") or ""),
            created=int(document.get("created") or 0),
            limits=self.limits,
        )


def _read_message(message: Json, logprobs: Json, state: _ChoiceState, index: int, is_whole: bool) -> Iterator[Event]:
    """Yield the events of a message, or of a delta of one, for the choice with this index."""
    if not state.has_output:
        state.has_output = any(value for name, value in message.items() if name != "role")
    yield from _read_text(message, logprobs, index)
    sealed = extract_sealed(message)
    if sealed is not None:
        yield Sealed(PROTOCOL, sealed, index)
    calls = message.get("tool_calls")
    if calls:
        if state.tool_calls is None:
            state.tool_calls = ToolCallReader(index)
        for call in calls:
            yield from state.tool_calls.read(call, is_whole=is_whole)
    extra = _unknown_fields(message, _MESSAGE_FIELDS)
    if extra:
        yield Extra(PROTOCOL, "message", extra, index)


def _unknown_fields(fields: Json, known_names: set[str]) -> Json:
    """Return the fields that have a value and are not among the known ones."""
    return {name: value for name, value in fields.items() if name not in known_names and value is not None}


def _read_finish_reason(reason: str, choice: Json) -> FinishReason:
    """Translate a server's finish reason. Raise `GatewayError` if the choice ended in a failure."""
    if choice.get("error"):
        raise reported_failure(choice)
    if reason in _FAILURE_REASONS:
        raise aborted_reply(reason)
    return _FINISH_REASONS.get(reason.lower(), "stop")


def _read_text(message: Json, logprobs: Json, index: int) -> Iterator[Event]:
    """Yield a message's reasoning, answer and refusal, where it has them."""
    content = message.get("content")
    reasoning = message.get("reasoning_content") or message.get("reasoning")
    if isinstance(content, list) and not reasoning:
        # Mistral's reasoning models answer with a list of parts, some of which hold the thinking.
        reasoning = "".join(_join_text(part.get("thinking")) for part in content)
    if reasoning:
        yield ReasoningDelta(_join_text(reasoning), index)
    tokens = read_logprobs(logprobs.get("content"))
    text = _join_text(content)
    if text or tokens:
        yield TextDelta(text, index, tokens)
    refusal = message.get("refusal")
    if refusal:
        yield RefusalDelta(_join_text(refusal), index, read_logprobs(logprobs.get("refusal")))


def _join_text(content: Any) -> str:
    """Return the text of content that is a string, a list of parts or None."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    return "".join(part.get("text") or "" for part in content)


def _read_usage(usage: Json) -> Usage:
    """Return a reply's token counts. The fields that `Usage` has no place for go in its `extra`."""
    extra = usage_fields(usage)
    prompt_tokens = token_count(extra.pop("prompt_tokens", 0))
    completion_tokens = token_count(extra.pop("completion_tokens", 0))
    prompt_details = usage_fields(extra.pop("prompt_tokens_details", None))
    completion_details = usage_fields(extra.pop("completion_tokens_details", None))
    cached_tokens = prompt_details.pop("cached_tokens", extra.get("prompt_cache_hit_tokens"))
    cache_write_tokens = prompt_details.pop("cache_write_tokens", None)
    reasoning_tokens = optional_count(completion_details.pop("reasoning_tokens", None))
    total_tokens = optional_count(extra.pop("total_tokens", None))
    if total_tokens is not None:
        extra["total_tokens"] = total_tokens
    if reasoning_tokens and total_tokens == prompt_tokens + completion_tokens + reasoning_tokens:
        completion_tokens += reasoning_tokens  # xAI counts reasoning apart from the completion.
    if prompt_details:
        extra["prompt_tokens_details"] = prompt_details
    if completion_details:
        extra["completion_tokens_details"] = completion_details
    return Usage(prompt_tokens, completion_tokens, cached_tokens, cache_write_tokens, reasoning_tokens, extra)
