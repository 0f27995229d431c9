"""This module translates between Hobgate's requests and events and the bridges' line protocol."""

import base64
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing

from adapters import events
from adapters.base import Events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError, invalid_input
from adapters.kinds import CompletionRequest, TextRequest
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    ImagePart,
    Json,
    SystemMessage,
    TextPart,
    ToolMessage,
    UserMessage,
)
from adapters.translate.calls import arguments_object
from adapters.translate.fit import refuse_untranslatable
from adapters.translate.media import inline_file
from bridges import protocol

MAX_STOP_STRINGS = 64
MAX_STOP_CHARACTERS = 1000
MAX_REASONING_TOKENS = {
    "none": 0,
    "minimal": 128,
    "low": 512,
    "medium": 2048,
    "high": 8192,
    "xhigh": 32768,
    "max": 32768,
}


def to_chat(request: ChatRequest, profile: Profile) -> protocol.Chat:
    """Return the request as a `chat` line, whose `id` the session sets. Raise for what the line cannot carry."""
    refuse_untranslatable(request, images=profile.images)
    response_format = request.response_format
    alternative_count = None
    if request.logprobs:
        alternative_count = request.top_logprobs or 0
    schema = None
    if response_format:
        schema = response_format.schema or {"type": "object"}
    tools = [
        protocol.Function(tool.name, tool.description or "", tool.parameters or {}) for tool in request.callable_tools
    ]
    return protocol.Chat(
        id=0,
        messages=list(_to_turns(request)),
        n=request.n,
        logprobs=alternative_count,
        tools=tools,
        must_call=bool(request.tool_choice and request.tool_choice.mode == "required"),
        single_call=request.parallel_tool_calls is False,
        tool_format=profile.tool_format,
        max_reasoning_tokens=_to_reasoning_limit(request.reasoning_effort) if profile.efforts else None,
        schema=schema,
        **_to_sampling_fields(request),
    )


def to_complete(request: CompletionRequest) -> protocol.Complete:
    """Return a request with one prompt as a `complete` line, whose `id` the session sets."""
    sampling_fields = _to_sampling_fields(request)
    return protocol.Complete(
        id=0, prompt=request.prompts[0], suffix=request.suffix, logprobs=request.logprobs, **sampling_fields
    )


def _to_sampling_fields(request: TextRequest) -> Json:
    stops = request.stop or []
    if len(stops) > MAX_STOP_STRINGS or any(len(stop) > MAX_STOP_CHARACTERS for stop in stops):
        limit = f"{MAX_STOP_STRINGS} strings of up to {MAX_STOP_CHARACTERS} characters"
        raise invalid_input(f"`stop` is too large: this model takes {limit}.", "stop")
    return {
        "max_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "seed": request.seed,
        "stop": stops,
        "presence_penalty": request.presence_penalty or 0,
        "frequency_penalty": request.frequency_penalty or 0,
    }


def _to_reasoning_limit(effort: str | None) -> int | None:
    if effort is None:
        return None
    if effort not in MAX_REASONING_TOKENS:
        raise invalid_input(f"`reasoning_effort` must be one of {', '.join(MAX_REASONING_TOKENS)}.", "reasoning_effort")
    return MAX_REASONING_TOKENS[effort]


def _to_turns(request: ChatRequest) -> Iterator[protocol.Turn]:
    """Yield a turn for each message. A tool's result is labelled with the name of the tool that was called."""
    tool_names: dict[str | None, str] = {}
    for message in request.messages:
        match message:
            case SystemMessage():
                yield protocol.Turn("system", message.text)
            case UserMessage():
                yield _to_user_turn(message, request)
            case AssistantMessage():
                tool_names |= {call.id: call.name for call in message.tool_calls}
                calls = [protocol.Invocation(call.name, arguments_object(call)) for call in message.tool_calls]
                yield protocol.Turn("assistant", message.text, calls)
            case ToolMessage():
                yield protocol.Turn(
                    "tool", message.text, name=tool_names.get(message.call_id, message.name or "a tool")
                )


def _to_user_turn(message: UserMessage, request: ChatRequest) -> protocol.Turn:
    """Return the user's text, and each image with its place in that text."""
    images = []
    next_text_start = 0
    for part in message.parts:
        if isinstance(part, TextPart):
            next_text_start += len(part.text) + len("\n")
        elif isinstance(part, ImagePart):
            text_end = max(0, next_text_start - len("\n"))
            images.append(protocol.Image(_decode_image(part, request), text_end, part.detail))
    return protocol.Turn("user", message.text, images=images)


def _decode_image(image: ImagePart, request: ChatRequest) -> bytes:
    try:
        return base64.b64decode(inline_file(image, request).base64)
    except ValueError:
        raise invalid_input("An image's `data:` URL is not valid base64.", "messages") from None


async def as_events(answers: AsyncGenerator[protocol.Answer, None]) -> Events:
    """Yield the events that a bridge's lines stand for. Closing this generator closes `answers`."""
    async with aclosing(answers):
        async for answer in answers:
            for event in to_events(answer):
                yield event


def to_events(reply: protocol.Answer) -> Iterator[events.Event]:
    """Yield the events that one line from a bridge stands for."""
    match reply:
        case protocol.Text():
            logprobs = [_to_logprob(token) for token in reply.logprobs] if reply.logprobs else None
            yield events.TextDelta(reply.text, reply.choice, logprobs)
        case protocol.Reasoning():
            yield events.ReasoningDelta(reply.text, reply.choice)
        case protocol.Call():
            yield events.ToolCallStart(reply.index, "", reply.name, reply.choice)
            yield events.ToolCallDelta(reply.index, reply.arguments, reply.choice)
        case protocol.Vectors():
            yield events.Vectors(reply.rows)
        case protocol.Heard():
            segments = [_to_segment(span) for span in reply.spans]
            text = "".join(segment.text for segment in segments).strip()
            yield events.Transcript(text, segments, reply.language, reply.seconds)
        case protocol.Scores():
            yield events.Ranking([events.Relevance(index, score) for index, score in enumerate(reply.scores)])
        case protocol.Audio():
            yield events.Audio(reply.data)
        case protocol.Names():
            pass  # No client asks for names, so they have no event.
        case protocol.Finish():
            yield events.Finish(reply.reason, reply.choice)
        case protocol.Done():
            if reply.prompt_tokens is not None and reply.completion_tokens is not None:
                yield events.Usage(
                    reply.prompt_tokens,
                    reply.completion_tokens,
                    reply.cached_tokens or None,
                    reasoning_tokens=reply.reasoning_tokens,
                )


def to_error(line: protocol.Error) -> GatewayError:
    """Return the `GatewayError` for an error line. An unknown code becomes an internal error."""
    if line.code == CONTEXT_LENGTH_EXCEEDED:
        return GatewayError(ErrorCode.INVALID_INPUT, line.message, type=line.code, param="messages")
    is_known = line.code in set(ErrorCode) - {ErrorCode.SUCCESS}
    return GatewayError(ErrorCode(line.code) if is_known else ErrorCode.INTERNAL_ERROR, line.message)


def _to_segment(span: protocol.Span) -> events.Segment:
    scores = {"avg_logprob": span.logprob, "no_speech_prob": span.silence}
    return events.Segment(span.start, span.end, span.text, scores)


def _to_logprob(token: protocol.Logprob) -> events.TokenLogprob:
    alternatives = [events.Candidate(other.token, other.logprob, other.bytes) for other in token.alternatives]
    return events.TokenLogprob(token.token, token.logprob, token.bytes, alternatives)
