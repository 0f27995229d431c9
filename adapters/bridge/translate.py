"""Between the shared vocabulary and the line protocol."""

from collections.abc import Iterator

from adapters import events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError, invalid_input
from adapters.request import AssistantMessage, ChatRequest, Message, SystemMessage, ToolMessage, UserMessage
from adapters.translate.calls import arguments_object
from adapters.translate.fit import refuse_untranslatable
from bridges import protocol

MAX_STOP_STRINGS = 64
MAX_STOP_CHARACTERS = 1000


def to_chat(request: ChatRequest, tool_format: str | None = None) -> protocol.Chat:
    """Raises for what the protocol cannot carry. The supervisor sets the `id`."""
    refuse_untranslatable(request, images=False)
    response_format = request.response_format
    stops = request.stop or []
    if len(stops) > MAX_STOP_STRINGS or any(len(stop) > MAX_STOP_CHARACTERS for stop in stops):
        limit = f"{MAX_STOP_STRINGS} strings of up to {MAX_STOP_CHARACTERS} characters"
        raise invalid_input(f"`stop` is too large: this model takes {limit}.", "stop")
    return protocol.Chat(
        id=0,
        messages=list(_to_turns(request.messages)),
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
        schema=(response_format.schema or {"type": "object"}) if response_format else None,
    )


def _to_turns(messages: list[Message]) -> Iterator[protocol.Turn]:
    tool_names: dict[str | None, str] = {}
    for message in messages:
        match message:
            case SystemMessage():
                yield protocol.Turn("system", message.text)
            case UserMessage():
                yield protocol.Turn("user", message.text)
            case AssistantMessage():
                tool_names |= {call.id: call.name for call in message.tool_calls}
                calls = [protocol.Invocation(call.name, arguments_object(call)) for call in message.tool_calls]
                yield protocol.Turn("assistant", message.text, calls)
            case ToolMessage():
                yield protocol.Turn(
                    "tool", message.text, name=tool_names.get(message.call_id, message.name or "a tool")
                )


def to_events(reply: protocol.Answer) -> Iterator[events.Event]:
    match reply:
        case protocol.Text():
            logprobs = [_to_logprob(token) for token in reply.logprobs] if reply.logprobs else None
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
    is_known = line.code in set(ErrorCode) - {ErrorCode.SUCCESS}
    return GatewayError(ErrorCode(line.code) if is_known else ErrorCode.INTERNAL_ERROR, line.message)


def _to_logprob(token: protocol.Logprob) -> events.TokenLogprob:
    alternatives = [events.Candidate(other.token, other.logprob, other.bytes) for other in token.alternatives]
    return events.TokenLogprob(token.token, token.logprob, token.bytes, alternatives)
