"""Between the shared vocabulary and the line protocol."""

from collections.abc import Iterator

from adapters import events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError, invalid_input
from adapters.request import AssistantMessage, ChatRequest, Message, SystemMessage, ToolMessage, UserMessage
from adapters.translate.calls import arguments_object
from adapters.translate.fit import refuse_untranslatable
from bridges import protocol

_MOST_STOPS = 64
_LONGEST_STOP = 1000


def to_chat(request: ChatRequest, tool_format: str | None = None) -> protocol.Chat:
    """Raises for what the protocol cannot carry. The supervisor sets the `id`."""
    refuse_untranslatable(request, images=False)
    wanted = request.response_format
    stops = request.stop or []
    if len(stops) > _MOST_STOPS or any(len(stop) > _LONGEST_STOP for stop in stops):
        limit = f"{_MOST_STOPS} strings of up to {_LONGEST_STOP} characters"
        raise invalid_input(f"`stop` is too large: this model takes {limit}.", "stop")
    return protocol.Chat(
        id=0,
        messages=list(_turns(request.messages)),
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
        seed=request.seed,
        stop=stops,
        presence_penalty=request.presence_penalty or 0,
        frequency_penalty=request.frequency_penalty or 0,
        n=request.n,
        logprobs=(request.top_logprobs or 0) if request.logprobs else None,
        tools=[protocol.Function(t.name, t.description or "", t.parameters or {}) for t in request.callable_tools],
        must_call=bool(request.tool_choice and request.tool_choice.mode == "required"),
        single_call=request.parallel_tool_calls is False,
        tool_format=tool_format,
        schema=(wanted.schema or {"type": "object"}) if wanted else None,
    )


def _turns(messages: list[Message]) -> Iterator[protocol.Turn]:
    names: dict[str | None, str] = {}
    for message in messages:
        match message:
            case SystemMessage():
                yield protocol.Turn("system", message.text)
            case UserMessage():
                yield protocol.Turn("user", message.text)
            case AssistantMessage():
                names |= {call.id: call.name for call in message.tool_calls}
                calls = [protocol.Invocation(call.name, arguments_object(call)) for call in message.tool_calls]
                yield protocol.Turn("assistant", message.text, calls)
            case ToolMessage():
                yield protocol.Turn("tool", message.text, name=names.get(message.call_id, message.name or "a tool"))


def to_events(reply: protocol.Answer) -> Iterator[events.Event]:
    match reply:
        case protocol.Text():
            logprobs = [_logprob(token) for token in reply.logprobs] if reply.logprobs else None
            yield events.TextDelta(reply.text, reply.choice, logprobs)
        case protocol.Call():
            yield events.ToolCallStart(reply.index, "", reply.name, reply.choice)
            yield events.ToolCallDelta(reply.index, reply.arguments, reply.choice)
        case protocol.Vectors():
            yield events.Vectors(reply.rows)
        case protocol.Heard():
            segments = [
                events.Segment(
                    one.start, one.end, one.text, {"avg_logprob": one.logprob, "no_speech_prob": one.silence}
                )
                for one in reply.spans
            ]
            yield events.Transcript(
                "".join(one.text for one in segments).strip(), segments, reply.language, reply.seconds
            )
        case protocol.Finish():
            yield events.Finish(reply.reason, reply.choice)
        case protocol.Done():
            if reply.prompt_tokens is not None and reply.completion_tokens is not None:
                yield events.Usage(reply.prompt_tokens, reply.completion_tokens, reply.cached_tokens or None)


def to_error(line: protocol.Error) -> GatewayError:
    if line.code == CONTEXT_LENGTH_EXCEEDED:
        return GatewayError(ErrorCode.INVALID_INPUT, line.message, type=line.code, param="messages")
    known = line.code in set(ErrorCode) - {ErrorCode.SUCCESS}
    return GatewayError(ErrorCode(line.code) if known else ErrorCode.INTERNAL_ERROR, line.message)


def _logprob(token: protocol.Logprob) -> events.TokenLogprob:
    others = [events.Candidate(other.token, other.logprob, other.bytes) for other in token.alternatives]
    return events.TokenLogprob(token.token, token.logprob, token.bytes, others)
