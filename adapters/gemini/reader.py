"""`GenerateContentResponse`s as events. A stream is a run of them, and a whole reply is one."""

from collections import Counter
from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import replace

from adapters import jsontext
from adapters.counts import token_count, usage_fields
from adapters.events import (
    Event,
    Finish,
    FinishReason,
    ReasoningDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.gemini import PROTOCOL
from adapters.request import Json, Sealed
from adapters.translate.calls import new_call_id
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure, truncated_reply

_FILTERED = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "ARMOR", "ESCALATION", "PUP_")
_FAILED = ("MALFORMED", "UNEXPECTED_TOOL_CALL", "MISSING_THOUGHT_SIGNATURE", "TOO_MANY_TOOL_CALLS")


class CandidateReader:
    def __init__(self, start: Start) -> None:
        self._start: Start | None = start
        self._reasons: dict[int, FinishReason | None] = {}
        self._calls: Counter[int] = Counter()
        self._usage: Json = {}

    def read_whole(self, reply: Json | list[Json]) -> Iterator[Event]:
        """A server that ignores `alt=sse` sends its chunks as one array."""
        for chunk in reply if isinstance(reply, list) else [reply]:
            yield from self.read_chunk(chunk)
        self._reasons = {choice: reason or "stop" for choice, reason in self._reasons.items()}

    def read_chunk(self, chunk: Json) -> Iterator[Event]:
        if chunk.get("error"):
            raise reported_failure(chunk)
        if self._start:
            yield replace(
                self._start, id=str(chunk.get("responseId") or ""), model=str(chunk.get("modelVersion") or "")
            )
            self._start = None
        self._usage |= usage_fields(chunk.get("usageMetadata"))
        if (chunk.get("promptFeedback") or {}).get("blockReason"):
            self._reasons[0] = "content_filter"
        for candidate in chunk.get("candidates") or ():
            choice = int(candidate.get("index") or 0)
            for part in (candidate.get("content") or {}).get("parts") or ():
                yield from self._part(part, choice)
            if tokens := _logprobs(candidate.get("logprobsResult") or {}):
                yield TextDelta("", choice, tokens)
            self._reasons[choice] = _finish_reason(candidate) or self._reasons.get(choice)

    def end(self) -> Iterator[Event]:
        if not self._reasons or not all(self._reasons.values()):
            raise truncated_reply()
        for choice, reason in self._reasons.items():
            yield Finish(reason or "stop", choice)
        if usage := self._usage:
            thoughts = usage.get("thoughtsTokenCount")
            yield Usage(
                token_count(usage.get("promptTokenCount")) + token_count(usage.get("toolUsePromptTokenCount")),
                token_count(usage.get("candidatesTokenCount")) + token_count(thoughts),
                cached_tokens=usage.get("cachedContentTokenCount"),
                reasoning_tokens=thoughts,
            )

    def _part(self, part: Json, choice: int) -> Iterator[Event]:
        signature = part.get("thoughtSignature")
        if call := part.get("functionCall"):
            index, call_id = self._calls[choice], str(call.get("id") or new_call_id())
            self._calls[choice] += 1
            # Sent even without a signature, since one may follow on empty text.
            yield Sealed(PROTOCOL, {"call": call_id, "signature": signature}, choice)
            yield ToolCallStart(index, call_id, str(call["name"]), choice)
            yield ToolCallDelta(index, jsontext.to_text(call.get("args") or {}), choice)
            return
        if text := part.get("text"):
            yield (ReasoningDelta if part.get("thought") else TextDelta)(str(text), choice)
        if signature:
            yield Sealed(PROTOCOL, {"signature": signature}, choice)


def _finish_reason(candidate: Json) -> FinishReason | None:
    reason = candidate.get("finishReason")
    if not reason or reason == "FINISH_REASON_UNSPECIFIED":
        return None
    if any(word in reason for word in _FAILED):
        raise aborted_reply(reason)
    if any(word in reason for word in _FILTERED):
        return "content_filter"
    return "length" if reason == "MAX_TOKENS" else "stop"


def _logprobs(result: Json) -> list[TokenLogprob] | None:
    def renamed(token: Json) -> Json:
        return {"token": token.get("token", ""), "logprob": token.get("logProbability", 0)}

    steps = zip_longest(result.get("chosenCandidates", ()), result.get("topCandidates", ()), fillvalue=Json())
    return read_logprobs(
        [renamed(chosen) | {"top_logprobs": list(map(renamed, top.get("candidates", ())))} for chosen, top in steps]
    )
