"""This module turns a reply's events into Gemini's `GenerateContentResponse`, as a whole or as a series of chunks."""

from collections import defaultdict
from dataclasses import dataclass, field
from itertools import groupby

import msgspec

from adapters import jsontext
from adapters.events import (
    Candidate,
    Citations,
    Event,
    Extra,
    Finish,
    NativeBlock,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
    WebSearch,
)
from adapters.gemini import PROTOCOL
from adapters.gemini.native import ENUM_NOTE, THINKING_NOTE
from adapters.request import ChatRequest, Json, Sealed
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL
from gateway.dialects.gemini.grounding import Grounding
from gateway.dialects.gemini.signatures import CarriedState, ClaudeThinking, pack

ENUM_PROPERTY = "value"
"""A model other than Gemini gives a `text/x.enum` answer as this property of a JSON object."""
_FINISH_REASONS = {"length": "MAX_TOKENS", "content_filter": "SAFETY"}
_FINISH_FIELDS = ("finishReason", "finishMessage")


@dataclass(slots=True)
class _Call:
    """This class holds a tool call whose arguments are still arriving. Gemini sends a call only as a whole."""

    start: ToolCallStart
    signature: str | None
    argument_pieces: list[str] = field(default_factory=list)

    def to_part(self) -> Json | None:
        """Return the call's part, or None if its arguments are not a JSON object."""
        arguments = jsontext.decode_object("".join(self.argument_pieces))
        if arguments is None:
            return None
        part = dict(self.start.native.get(PROTOCOL, {}))
        call = {"id": self.start.id, "name": self.start.name, "args": arguments}
        part["functionCall"] = part.get("functionCall", {}) | call
        if self.signature:
            part["thoughtSignature"] = self.signature
        return part


class _Choice:
    """This class holds what has not been sent yet of one candidate."""

    def __init__(self) -> None:
        self.parts: list[Json | _Call] = []
        self.calls: dict[int, _Call] = {}
        self.logprobs: list[TokenLogprob] = []
        self.native_fields: Json = {}
        self.finish_fields: Json = {}
        self.grounding = Grounding()
        self.is_finished = False
        self._signatures_by_call_id: dict[str, str | None] = {}
        self._claude_thinking: list[ClaudeThinking] = []
        self._has_reasoned = False

    def add_reasoning(self, text: str, *, is_shown: bool) -> None:
        self._has_reasoned = True
        if is_shown:
            self.parts.append({"text": text, "thought": True})

    def add_sealed(self, sealed: Sealed) -> None:
        if sealed.protocol == CLAUDE_PROTOCOL:
            self._claude_thinking.append(msgspec.convert(sealed.data, ClaudeThinking))
        if sealed.protocol != PROTOCOL:
            self._has_reasoned = True
        elif "call" in sealed.data:
            self._signatures_by_call_id[sealed.data["call"]] = sealed.data.get("signature")
        else:
            self.parts.append({"text": "", "thoughtSignature": sealed.data["signature"]})

    def add_call(self, start: ToolCallStart) -> None:
        signature = self._signatures_by_call_id.get(start.id)
        if self._has_reasoned and not self._signatures_by_call_id:
            signature = pack(CarriedState(start.id, self._claude_thinking))
        self._claude_thinking = []
        self.calls[start.index] = _Call(start, signature)
        self.parts.append(self.calls[start.index])

    def finish(self, reason: str) -> None:
        self.is_finished = True
        self.finish_fields.setdefault("finishReason", _FINISH_REASONS.get(reason, "STOP"))
        if self._claude_thinking:
            self.parts.append({"text": "", "thoughtSignature": pack(CarriedState(thinking=self._claude_thinking))})

    def take_candidate(self, index: int, *, is_last: bool) -> Json:
        """Return a candidate with all that has not been sent yet."""
        parts = []
        for item in self.parts:
            part = item.to_part() if isinstance(item, _Call) else item
            if part is not None:
                parts.append(part)
            elif self.finish_fields.get("finishReason") == "STOP":
                self.finish_fields["finishReason"] = "MALFORMED_FUNCTION_CALL"
        # The SDKs leave a whole turn out of a chat's history if one of its chunks has no parts.
        content = {"role": "model", "parts": _join_texts(parts) or [{"text": ""}]}
        candidate = self.native_fields | {"content": content, "index": index}
        if self.logprobs:
            candidate.setdefault("logprobsResult", _write_logprobs(self.logprobs))
        if is_last:
            candidate |= self.grounding.to_fields() | self.finish_fields
        self.parts = []
        self.logprobs = []
        self.native_fields = {}
        return candidate


class ResponseWriter:
    """This class collects the events of one reply, and gives out what they hold as responses."""

    def __init__(self, request: ChatRequest) -> None:
        notes = request.native[PROTOCOL]
        self._includes_thoughts = bool(notes[THINKING_NOTE].get("includeThoughts"))
        self._is_enum = ENUM_NOTE in notes
        self._common_fields: Json = {}
        self._native_fields: Json = {}
        self._usage = Usage(0, 0)
        self._choices: defaultdict[int, _Choice] = defaultdict(_Choice)

    def add(self, event: Event) -> None:
        match event:
            case TextDelta() | RefusalDelta():
                choice = self._choices[event.choice]
                choice.logprobs += event.logprobs or []
                if event.text:
                    choice.parts.append({"text": event.text})
                    choice.grounding.answer_pieces.append(event.text)
            case WebSearch():
                self._choices[event.choice].grounding.searches.append(event)
            case Citations():
                self._choices[event.choice].grounding.citations += event.citations
            case ReasoningDelta():
                self._choices[event.choice].add_reasoning(event.text, is_shown=self._includes_thoughts)
            case Sealed():
                self._choices[event.choice].add_sealed(event)
            case ToolCallStart():
                self._choices[event.choice].add_call(event)
            case ToolCallDelta():
                self._choices[event.choice].calls[event.index].argument_pieces.append(event.arguments)
            case NativeBlock() if event.protocol == PROTOCOL:
                self._choices[event.choice].parts.append(event.data)
            case Extra() if event.protocol == PROTOCOL:
                self._add_native_fields(event)
            case Start():
                self._common_fields = {"modelVersion": event.model, "responseId": event.id}
            case Finish():
                self._choices[event.choice].finish(event.reason)
            case Usage():
                self._usage = event
            case _:
                pass

    def take_chunk(self) -> Json | None:
        """Return a response with the parts that are ready, if any are. Calls and what follows them wait for the end."""
        if self._is_enum:
            return None
        candidates = []
        for index, choice in self._choices.items():
            if choice.parts and not choice.calls and not choice.is_finished:
                candidates.append(choice.take_candidate(index, is_last=False))
        return {"candidates": candidates} | self._common_fields if candidates else None

    def take_last(self) -> Json:
        """Return the response that ends the reply, with all that has not been taken."""
        usage = _write_usage(self._usage)
        if "usageMetadata" in self._native_fields:
            usage = {"totalTokenCount": usage["totalTokenCount"]} | self._native_fields["usageMetadata"]
        response = self._common_fields | self._native_fields | {"usageMetadata": usage}
        feedback = response.get("promptFeedback") or {}
        if feedback.get("blockReason"):
            return response
        candidates = [self._choices[index].take_candidate(index, is_last=True) for index in sorted(self._choices)]
        if self._is_enum:
            for candidate in candidates:
                _unwrap_enum(candidate["content"]["parts"])
        return {"candidates": candidates} | response

    def _add_native_fields(self, extra: Extra) -> None:
        if extra.level == "reply":
            self._native_fields |= extra.fields
            return
        choice = self._choices[extra.choice]
        for name, value in extra.fields.items():
            fields = choice.finish_fields if name in _FINISH_FIELDS else choice.native_fields
            fields[name] = value


def _join_texts(parts: list[Json]) -> list[Json]:
    """Join neighbouring pieces of text, or of thought, and put a signature with no text on the part before it."""
    joined: list[Json] = []
    for names, neighbours in groupby(parts, tuple):
        if names in (("text",), ("text", "thought")):
            pieces = list(neighbours)
            joined.append(pieces[0] | {"text": "".join(piece["text"] for piece in pieces)})
            continue
        for part in neighbours:
            is_bare_signature = names == ("text", "thoughtSignature") and not part["text"]
            if is_bare_signature and joined and "thoughtSignature" not in joined[-1]:
                joined[-1] = joined[-1] | {"thoughtSignature": part["thoughtSignature"]}
            else:
                joined.append(part)
    return joined


def _unwrap_enum(parts: list[Json]) -> None:
    """Replace the JSON object that holds a member of an enum by the member itself."""
    for part in parts:
        wrapper = jsontext.decode_object(part.get("text", ""))
        if wrapper and ENUM_PROPERTY in wrapper:
            part["text"] = str(wrapper[ENUM_PROPERTY])


def _write_usage(usage: Usage) -> Json:
    """Build `usageMetadata`, whose `candidatesTokenCount` leaves out the thoughts."""
    counts = {
        "promptTokenCount": usage.prompt_tokens,
        "cachedContentTokenCount": usage.cached_tokens or None,
        "candidatesTokenCount": max(usage.completion_tokens - (usage.reasoning_tokens or 0), 0),
        "thoughtsTokenCount": usage.reasoning_tokens or None,
        "totalTokenCount": usage.prompt_tokens + usage.completion_tokens,
    }
    return jsontext.without_nulls(counts)


def _write_logprobs(tokens: list[TokenLogprob]) -> Json:
    return {
        "chosenCandidates": [_write_token(token) for token in tokens],
        "topCandidates": [{"candidates": [_write_token(other) for other in token.top_logprobs]} for token in tokens],
    }


def _write_token(token: Candidate) -> Json:
    return {"token": token.token, "logProbability": token.logprob}
