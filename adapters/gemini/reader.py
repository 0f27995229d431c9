"""This module turns Gemini's replies into events.

A whole reply is one `GenerateContentResponse`, and a stream is a series of them.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import zip_longest

from msgspec.structs import replace

from adapters import jsontext
from adapters.counts import token_count, usage_fields
from adapters.events import (
    Event,
    Extra,
    Finish,
    FinishReason,
    NativeBlock,
    ReasoningDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.gemini import PROTOCOL
from adapters.gemini.grounding import read_citations, read_search
from adapters.request import Json, Native, Sealed
from adapters.translate.calls import new_call_id
from adapters.translate.logprobs import read_logprobs
from adapters.transport.failures import aborted_reply, reported_failure, truncated_reply

# Gemini has many finish reasons, so they are classified by the words that they contain.
_FILTER_WORDS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "ARMOR", "ESCALATION", "PUP_")
_FAILURE_WORDS = ("MALFORMED", "UNEXPECTED_TOOL_CALL", "MISSING_THOUGHT_SIGNATURE", "TOO_MANY_TOOL_CALLS")
_TEXT_PART_FIELDS = ("text", "thought", "thoughtSignature")


class CandidateReader:
    """This class reads one reply. Each of Gemini's candidates becomes a choice.

    With `keeps_native_fields`, it also yields what only a client of Gemini's own dialect can read.
    """

    def __init__(self, start: Start, *, keeps_native_fields: bool = False) -> None:
        self._keeps_native_fields = keeps_native_fields
        self._native_fields: Json = {}
        self._pending_start: Start | None = start
        self._finish_reasons: dict[int, FinishReason | None] = {}
        self._grounding: dict[int, Json] = {}
        self._answer_pieces: defaultdict[int, list[str]] = defaultdict(list)
        self._choices_with_search: set[int] = set()
        self._call_counts: Counter[int] = Counter()
        self._usage: Json = {}
        self._earlier_usage: Json = {}
        self._continuation_token: str | None = None
        self._is_paused = False

    def read_whole(self, reply: Json | list[Json]) -> Iterator[Event]:
        """Yield the events of a reply that came in one piece.

        The reply is a list of chunks if it comes from a server that ignores `alt=sse`.
        """
        chunks = reply if isinstance(reply, list) else [reply]
        for chunk in chunks:
            yield from self.read_chunk(chunk)
        # A reply that parsed as a whole was not cut off, even if it gives no finish reason.
        self._finish_reasons = {choice: reason or "stop" for choice, reason in self._finish_reasons.items()}

    def read_chunk(self, chunk: Json) -> Iterator[Event]:
        """Yield the events of the next chunk of a stream."""
        if chunk.get("error"):
            raise reported_failure(chunk)
        if self._pending_start:
            reply_id = str(chunk.get("responseId") or "")
            model = str(chunk.get("modelVersion") or "")
            yield replace(self._pending_start, id=reply_id, model=model)
            self._pending_start = None
        self._usage |= usage_fields(chunk.get("usageMetadata"))
        if self._keeps_native_fields:
            self._native_fields |= _without(chunk, "candidates", "responseId", "modelVersion", "usageMetadata")
        feedback = chunk.get("promptFeedback") or {}
        if feedback.get("blockReason"):
            self._finish_reasons[0] = "content_filter"
        for candidate in chunk.get("candidates") or ():
            yield from self._read_candidate(candidate)

    @property
    def continuation_token(self) -> str | None:
        """Return the token that asks for more of the reply, if Gemini has paused it and it has only one candidate.

        A client of Gemini's own dialect is given the token, and asks for more itself.
        """
        if self._is_paused and len(self._finish_reasons) == 1 and not self._keeps_native_fields:
            return self._continuation_token
        return None

    def resume(self) -> None:
        """Get ready to read the next piece of a paused reply. One that is not resumed finishes as `length`."""
        self._earlier_usage = _add_usage(self._earlier_usage, self._usage)
        self._usage = {}
        self._continuation_token = None
        self._is_paused = False
        self._finish_reasons = dict.fromkeys(self._finish_reasons)

    def end(self) -> Iterator[Event]:
        """Yield each choice's `Finish`, and then `Usage`. Raise `GatewayError` if the reply was cut off."""
        if not self._finish_reasons or not all(self._finish_reasons.values()):
            raise truncated_reply()
        self._usage = _add_usage(self._earlier_usage, self._usage)
        if self._keeps_native_fields:
            usage_metadata = {"usageMetadata": self._usage} if self._usage else {}
            yield Extra(PROTOCOL, "reply", self._native_fields | usage_metadata)
        for choice, metadata in self._grounding.items():
            citations = read_citations(metadata, "".join(self._answer_pieces[choice]), choice)
            if citations:
                yield citations
            yield from self._report_search(choice)
        for choice, reason in self._finish_reasons.items():
            yield Finish(reason or "stop", choice)
        if self._usage:
            yield _read_usage(self._usage)

    def _read_candidate(self, candidate: Json) -> Iterator[Event]:
        """Yield the events of a candidate's content, and note its finish reason if it has one."""
        choice = int(candidate.get("index") or 0)
        native_fields = _without(candidate, "content", "index") if self._keeps_native_fields else {}
        if native_fields:
            yield Extra(PROTOCOL, "choice", native_fields, choice)
        if candidate.get("groundingMetadata") and not self._keeps_native_fields:
            self._grounding[choice] = self._grounding.get(choice, {}) | candidate["groundingMetadata"]
        # A search is reported before the text if it can be. A stream tells of it only with its last piece of text.
        if candidate.get("finishReason") and not self._answer_pieces[choice]:
            yield from self._report_search(choice)
        content = candidate.get("content") or {}
        for part in content.get("parts") or ():
            yield from self._read_part(part, choice)
        tokens = _read_logprobs_result(candidate.get("logprobsResult") or {})
        if tokens:
            yield TextDelta("", choice, tokens)
        self._continuation_token = candidate.get("continuationToken") or self._continuation_token
        if candidate.get("finishReason") == "CONTINUATION":
            self._is_paused = True
        self._finish_reasons[choice] = _read_finish_reason(candidate) or self._finish_reasons.get(choice)

    def _report_search(self, choice: int) -> Iterator[Event]:
        """Yield the choice's web search, if it has made one that has not been reported."""
        search = read_search(self._grounding[choice], choice) if choice in self._grounding else None
        if search and choice not in self._choices_with_search:
            self._choices_with_search.add(choice)
            yield search

    def _read_part(self, part: Json, choice: int) -> Iterator[Event]:
        """Yield the events of a part, which holds a whole tool call, some text or a thought, and may be signed."""
        signature = part.get("thoughtSignature")
        call = part.get("functionCall")
        if call:
            index = self._call_counts[choice]
            self._call_counts[choice] += 1
            call_id = str(call.get("id") or new_call_id())
            # `Sealed` is yielded even without a signature, since one may follow on a part with empty text.
            yield Sealed(PROTOCOL, {"call": call_id, "signature": signature}, choice)
            yield ToolCallStart(index, call_id, str(call["name"]), choice, native=self._read_native_call(part))
            yield ToolCallDelta(index, jsontext.to_text(call.get("args") or {}), choice)
            return
        if self._keeps_native_fields and _without(part, *_TEXT_PART_FIELDS) and not part.get("text"):
            yield NativeBlock(PROTOCOL, "end", part, choice)
            return
        text = part.get("text")
        if text and part.get("thought"):
            yield ReasoningDelta(str(text), choice)
        elif text:
            self._answer_pieces[choice].append(str(text))
            yield TextDelta(str(text), choice)
        if signature:
            yield Sealed(PROTOCOL, {"signature": signature}, choice)

    def _read_native_call(self, part: Json) -> Native:
        """Return the fields of a call's part that have no event of their own."""
        if not self._keeps_native_fields:
            return {}
        call = _without(part["functionCall"], "id", "name", "args")
        return {PROTOCOL: _without(part, "thoughtSignature") | {"functionCall": call}}


def _without(fields: Json, *names: str) -> Json:
    return {name: value for name, value in fields.items() if name not in names}


def _read_finish_reason(candidate: Json) -> FinishReason | None:
    """Return why a candidate ended, or None if it has not. Raise `GatewayError` if it ended in a failure."""
    reason = candidate.get("finishReason")
    if not reason or reason == "FINISH_REASON_UNSPECIFIED":
        return None
    if any(word in reason for word in _FAILURE_WORDS):
        raise aborted_reply(reason)
    if any(word in reason for word in _FILTER_WORDS):
        return "content_filter"
    return "length" if reason in ("MAX_TOKENS", "CONTINUATION") else "stop"


def _add_usage(earlier: Json, later: Json) -> Json:
    """Return the usage of two requests together. Gemini bills each piece of a paused reply as a request."""
    total = earlier | later
    for name in earlier.keys() & later.keys():
        if name.endswith("TokenCount"):
            total[name] = token_count(earlier[name]) + token_count(later[name])
    return total


def _read_usage(usage: Json) -> Usage:
    """Return the token counts. Gemini counts tools' prompts and thoughts apart, and `Usage` includes them."""
    thought_tokens = usage.get("thoughtsTokenCount")
    prompt_tokens = token_count(usage.get("promptTokenCount")) + token_count(usage.get("toolUsePromptTokenCount"))
    completion_tokens = token_count(usage.get("candidatesTokenCount")) + token_count(thought_tokens)
    cached_tokens = usage.get("cachedContentTokenCount")
    return Usage(prompt_tokens, completion_tokens, cached_tokens=cached_tokens, reasoning_tokens=thought_tokens)


def _read_logprobs_result(result: Json) -> list[TokenLogprob] | None:
    """Return each chosen token with its likeliest alternatives, which Gemini sends in a parallel list."""
    steps = zip_longest(result.get("chosenCandidates", ()), result.get("topCandidates", ()), fillvalue=Json())
    entries = []
    for chosen, alternatives in steps:
        entry = _to_openai_logprob(chosen)
        entry["top_logprobs"] = [_to_openai_logprob(token) for token in alternatives.get("candidates", ())]
        entries.append(entry)
    return read_logprobs(entries)


def _to_openai_logprob(token: Json) -> Json:
    return {"token": token.get("token", ""), "logprob": token.get("logProbability", 0)}
