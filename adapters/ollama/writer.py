"""A `ChatRequest` as the body of `/api/chat`."""

from adapters import tokens
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    ImagePart,
    Json,
    Message,
    SystemMessage,
    Tool,
    ToolMessage,
    UserMessage,
)
from adapters.translate.calls import arguments_object
from adapters.translate.fit import dropped_fields, refuse_untranslatable, unsupported
from adapters.translate.images import inline_image
from adapters.translate.schemas import SchemaBudget, inline_references

# Ollama's own settings, which a client can send beside the OpenAI ones.
_PASSTHROUGH_FIELDS = ("keep_alive", "think")
_PASSTHROUGH_OPTIONS = ("num_ctx", "top_k", "min_p", "repeat_penalty")
_SAMPLING = ("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty")
_BYTES_PER_TOKEN = 2  # Prose takes about 4. Too small a context is an error, too large only costs memory.
DEFAULT_ANSWER_TOKENS = 4096


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """The body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request)
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    wanted = request.response_format
    fields = {
        "model": request.model,
        "messages": _messages(request),
        "tools": _tools(request.callable_tools) or None,
        "format": wanted and (wanted.schema or "json"),
        "think": _think(request.reasoning_effort, profile),
        "logprobs": request.logprobs or None,
        "top_logprobs": request.top_logprobs,
        "stream": request.options.stream,
        # By default Ollama cuts a prompt that is too long, and forgets its start during a long answer.
        "truncate": False,
        "shift": False,
    }
    body = without_nulls(fields) | {name: request.extra[name] for name in _PASSTHROUGH_FIELDS if name in request.extra}
    body["options"] = {"num_ctx": _context_size(body, request, profile)} | _options(request)
    dropped = []
    if request.tool_choice and request.tool_choice.mode == "required":
        dropped.append("tool_choice")
    if "tools" in body and request.parallel_tool_calls is False:
        dropped.append("parallel_tool_calls")
    return body, dropped + dropped_fields(request, reads=("options", *_PASSTHROUGH_FIELDS, *_PASSTHROUGH_OPTIONS))


def _options(request: ChatRequest) -> Json:
    given = request.extra.get("options", {})
    if not isinstance(given, dict):
        raise invalid_input("`options` must be an object.", "options")
    options = {name: getattr(request, name) for name in _SAMPLING} | {"num_predict": request.max_tokens}
    return without_nulls(options | {name: request.extra.get(name) for name in _PASSTHROUGH_OPTIONS} | given)


def _context_size(body: Json, request: ChatRequest, profile: Profile) -> int:
    """Room for the prompt and the answer. It grows by doubling, since each new size reloads the model."""
    text = [[message | {"images": None} for message in body["messages"]], body.get("tools")]
    images = sum(len(message.get("images", ())) for message in body["messages"])
    needed = tokens.likely(tokens.measure_json(text, images), _BYTES_PER_TOKEN)
    needed += request.max_tokens or DEFAULT_ANSWER_TOKENS
    size = profile.min_context if needed <= profile.min_context else 1 << (needed - 1).bit_length()
    return min(size, profile.max_context)


def _think(effort: str | None, profile: Profile) -> bool | str | None:
    if effort is None:
        return None
    return effort if profile.efforts else effort != "none"


def _messages(request: ChatRequest) -> list[Json]:
    tool_names: dict[str | None, str] = {}
    written = []
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            tool_names |= {call.id: call.name for call in message.tool_calls}
        images = [inline_image(p, request).base64 for p in message.parts if isinstance(p, ImagePart)]
        fields = _role_fields(message, tool_names) | {"content": message.text, "images": images or None}
        written.append(without_nulls(fields))
    return written


def _role_fields(message: Message, tool_names: dict[str | None, str]) -> Json:
    match message:
        case SystemMessage():
            return {"role": "system"}
        case UserMessage():
            return {"role": "user"}
        case AssistantMessage():
            calls = [
                {"id": call.id, "function": {"name": call.name, "arguments": arguments_object(call)}}
                for call in message.tool_calls
            ]
            return {"role": "assistant", "thinking": message.reasoning, "tool_calls": calls or None}
        case ToolMessage():
            name = tool_names.get(message.call_id, message.name)
            return {"role": "tool", "tool_name": name, "tool_call_id": message.call_id}


def _tools(tools: list[Tool]) -> list[Json]:
    budget = SchemaBudget()
    return [_tool(tool, budget) for tool in tools]


def _tool(tool: Tool, budget: SchemaBudget) -> Json:
    # Ollama drops `$ref` from a tool's parameters.
    parameters = inline_references(tool.parameters or {"type": "object", "properties": {}}, budget)
    function = {"name": tool.name, "description": tool.description or "", "parameters": parameters}
    return {"type": "function", "function": function}
