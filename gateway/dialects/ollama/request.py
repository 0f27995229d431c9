"""This module translates requests to Ollama's `/api/chat` and `/api/generate`.

A request with no messages or no prompt asks to load or unload its model, and becomes a chat with no messages.
"""

from typing import Any

from msgspec.structs import replace

from adapters.kinds import CompletionRequest, TextRequest
from adapters.ollama.native import OPTION_PREFIX, ORIGINALS, to_native
from adapters.request import (
    CallOptions,
    ChatRequest,
    Json,
    Message,
    Native,
    OpaqueTool,
    ResponseFormat,
    SystemMessage,
    Tool,
    UserMessage,
)
from adapters.translate.keep_alive import read_keep_alive
from gateway.dialects.fields import MIN_INT64, Fields
from gateway.dialects.ollama.messages import read_content, read_messages
from gateway.dialects.openai_chat.request import MAX_TOP_LOGPROBS, read_model_name, read_stop_sequences

_THINK_LEVELS = ("low", "medium", "high", "max")
# Ollama takes any number for these options. One that is outside its range here is left to an Ollama provider.
_RANGES_BY_OPTION = {"temperature": (0, 2), "top_p": (0, 1), "presence_penalty": (-2, 2), "frequency_penalty": (-2, 2)}
_TYPES_BY_GENERATE_FIELD = {"template": str, "context": list}
_GENERATE_PROTOCOL = "ollama-generate"
"""No chat has the fields that are native to this protocol, not even Ollama's, so they are always named as dropped."""


def read_chat_request(body: Any, options: CallOptions) -> ChatRequest:
    """Translate a request to `/api/chat`, which takes `body` apart."""
    fields = Fields(body)
    model = read_model_name(fields)
    messages = read_messages(fields)
    tools = [_read_tool(tool) for tool in fields.take_objects("tools")]
    options = replace(options, may_lose_call_ids=True)
    return _read_parameters(fields, ChatRequest(model=model, messages=messages, tools=tools, options=options))


def read_generate_request(body: Any, options: CallOptions) -> TextRequest:
    """Translate a request to `/api/generate`, which takes `body` apart. With `raw` or `suffix` it is a completion."""
    fields = Fields(body)
    model = read_model_name(fields)
    suffix = fields.take("suffix", str)
    is_raw = fields.take("raw", bool)
    if suffix or (is_raw and fields.peek("prompt")):
        return _read_completion(fields, model, suffix or None, options)
    system = fields.take("system", str)
    content = read_content(fields, "prompt")
    messages: list[Message] = []
    if content:
        if system:
            messages.append(SystemMessage(content=system))
        messages.append(UserMessage(content=content))
    lost_fields = {}
    for name, expected_type in _TYPES_BY_GENERATE_FIELD.items():
        value = fields.take_either(name, expected_type)
        if value:  # Ollama's own client sends these fields even when they are empty.
            lost_fields[name] = value
    request = _read_parameters(fields, ChatRequest(model=model, messages=messages, options=options))
    if lost_fields:
        return replace(request, native=request.native | {_GENERATE_PROTOCOL: lost_fields})
    return request


def collect_native_fields(fields: Fields, options: Fields, originals: Json) -> Native:
    """Return the fields and the options that have not been read, which only an Ollama provider will be sent."""
    remaining = fields.remaining()
    for name, value in options.remaining().items():
        remaining[OPTION_PREFIX + name] = value
    remaining[ORIGINALS] = originals
    native = to_native(remaining)
    read_keep_alive(native)  # This call raises an error if the field is malformed.
    return native


def _read_completion(fields: Fields, model: str, suffix: str | None, call_options: CallOptions) -> CompletionRequest:
    """Read the rest of a completion. Only an Ollama provider can use its `system`, `format` and the like."""
    for name in fields.names():
        if fields.peek(name) in ("", [], {}):
            fields.take_either(name, str | list | dict)
    originals: Json = {}
    options = fields.take_object("options")
    logprobs = fields.take("logprobs", bool)
    top_logprobs = fields.take_integer("top_logprobs", 0, MAX_TOP_LOGPROBS) or 0
    return CompletionRequest(
        model=model,
        prompts=[fields.take("prompt", str) or ""],
        suffix=suffix,
        logprobs=top_logprobs if logprobs else None,
        options=replace(call_options, stream=fields.take("stream", bool) is not False),
        **_read_sampling_options(options, originals),
        # This argument must come last, since it holds whatever the others have not taken.
        native=collect_native_fields(fields, options, originals),
    )


def _read_parameters(fields: Fields, request: ChatRequest) -> ChatRequest:
    """Add the fields that both routes have to the request."""
    originals: Json = {}
    options = fields.take_object("options")
    # An empty request is answered with one object, as Ollama answers it.
    streams = fields.take("stream", bool) is not False and bool(request.messages)
    logprobs = bool(fields.take("logprobs", bool))
    top_logprobs = fields.take_integer("top_logprobs", 0, MAX_TOP_LOGPROBS)
    return replace(
        request,
        response_format=_read_format(fields),
        reasoning_effort=_read_think(fields, originals),
        logprobs=logprobs,
        top_logprobs=top_logprobs if logprobs and top_logprobs else None,
        options=replace(request.options, stream=streams),
        **_read_sampling_options(options, originals),
        # This argument must come last, since it holds whatever the others have not taken.
        native=collect_native_fields(fields, options, originals),
    )


def _read_sampling_options(options: Fields, originals: Json) -> Json:
    """Return the options that have a field in Hobgate's requests, by that field's name."""
    parameters: Json = {"stop": read_stop_sequences(options, "stop")}
    for name, (minimum, maximum) in _RANGES_BY_OPTION.items():
        value = options.peek(name)
        if type(value) not in (int, float) or minimum <= value <= maximum:
            parameters[name] = options.take_number(name, minimum, maximum)

    # A limit below 1 means none, and the seed -1 means a random one. Other protocols say so by leaving the field out.
    max_tokens = options.take_integer("num_predict", MIN_INT64)
    if max_tokens is not None and max_tokens < 1:
        originals[f"{OPTION_PREFIX}num_predict"] = max_tokens
    else:
        parameters["max_tokens"] = max_tokens
    seed = options.take_integer("seed", MIN_INT64)
    if seed == -1:
        originals[f"{OPTION_PREFIX}seed"] = seed
    else:
        parameters["seed"] = seed
    return parameters


def _read_think(fields: Fields, originals: Json) -> str | None:
    """Return the reasoning effort for `think`. As in Ollama, true stands for the level `medium`."""
    think: bool | str | None = fields.take_either("think", bool | str)
    if think is None:
        return None
    originals["think"] = think
    if isinstance(think, bool):
        return "medium" if think else "none"
    if think not in _THINK_LEVELS:
        raise fields.error("think", f"must be true, false or one of {', '.join(_THINK_LEVELS)}")
    return think


def _read_format(fields: Fields) -> ResponseFormat | None:
    value = fields.take_either("format", str | dict)
    if value is None or value == "":
        return None
    if value in ("json", {}):
        return ResponseFormat()
    if isinstance(value, str):
        raise fields.error("format", "must be 'json' or a JSON Schema")
    return ResponseFormat(value)


def _read_tool(fields: Fields) -> Tool | OpaqueTool:
    """Read a tool's definition. Ollama has only functions, and ignores a tool's `type`."""
    fields.take("type", str)
    function = fields.require_object("function")
    name = function.require("name", str)
    if not name:
        raise function.error("name", "must not be empty")
    description = function.take("description", str)
    parameters = function.take("parameters", dict)
    return Tool(name, description, parameters, native=to_native(fields.remaining(function=function)))
