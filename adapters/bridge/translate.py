"""Between the shared vocabulary and the line protocol."""

from typing import Literal

from adapters import events
from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError, invalid_input
from adapters.fit import cannot, refuse_untranslatable
from adapters.request import AssistantMessage, ChatRequest, SystemMessage, ToolMessage, UserMessage
from bridges import protocol

_MOST_STOPS = 64
_LONGEST_STOP = 1000
_ROLES: dict[type, Literal["system", "user", "assistant"]] = {
    SystemMessage: "system",
    UserMessage: "user",
    AssistantMessage: "assistant",
}


def to_chat(request: ChatRequest) -> protocol.Chat:
    """Raises for what the protocol cannot carry. The supervisor sets the `id`."""
    _refuse_all_but_text(request)
    stops = request.stop or []
    if len(stops) > _MOST_STOPS or any(len(stop) > _LONGEST_STOP for stop in stops):
        limit = f"{_MOST_STOPS} strings of up to {_LONGEST_STOP} characters"
        raise invalid_input(f"`stop` is too large: this model takes {limit}.", "stop")
    return protocol.Chat(
        id=0,
        messages=[protocol.Turn(_ROLES[type(message)], message.text) for message in request.messages],
        max_tokens=request.max_tokens,
        temperature=request.temperature,
        top_p=request.top_p,
        seed=request.seed,
        stop=stops,
        presence_penalty=request.presence_penalty or 0,
        frequency_penalty=request.frequency_penalty or 0,
        n=request.n,
        logprobs=(request.top_logprobs or 0) if request.logprobs else None,
    )


def _refuse_all_but_text(request: ChatRequest) -> None:
    if request.tools or (request.tool_choice and request.tool_choice.mode == "required"):
        raise cannot(request, "`tools`", "tools")
    if request.response_format:
        raise cannot(request, "a JSON `response_format`", "response_format")
    refuse_untranslatable(request, images=False)
    for index, message in enumerate(request.messages):
        if isinstance(message, ToolMessage):
            raise cannot(request, "a tool's result", f"messages[{index}]")
        if isinstance(message, AssistantMessage) and message.tool_calls:
            raise cannot(request, "a tool call", f"messages[{index}].tool_calls")


def to_event(reply: protocol.Text | protocol.Finish | protocol.Done) -> events.Event | None:
    match reply:
        case protocol.Text():
            logprobs = [_logprob(token) for token in reply.logprobs] if reply.logprobs else None
            return events.TextDelta(reply.text, reply.choice, logprobs)
        case protocol.Finish():
            return events.Finish(reply.reason, reply.choice)
        case protocol.Done():
            if reply.prompt_tokens is None or reply.completion_tokens is None:
                return None
            return events.Usage(reply.prompt_tokens, reply.completion_tokens)


def to_error(line: protocol.Error) -> GatewayError:
    if line.code == CONTEXT_LENGTH_EXCEEDED:
        return GatewayError(ErrorCode.INVALID_INPUT, line.message, type=line.code, param="messages")
    known = line.code in set(ErrorCode) - {ErrorCode.SUCCESS}
    return GatewayError(ErrorCode(line.code) if known else ErrorCode.INTERNAL_ERROR, line.message)


def _logprob(token: protocol.Logprob) -> events.TokenLogprob:
    others = [events.Candidate(other.token, other.logprob, other.bytes) for other in token.alternatives]
    return events.TokenLogprob(token.token, token.logprob, token.bytes, others)
