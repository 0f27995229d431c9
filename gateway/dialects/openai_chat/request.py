"""This module translates a Chat Completions request into a `ChatRequest`.

The other dialects share its readers of the model's name, the tool choice and the stop sequences.
"""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool, ToolChoice
from gateway.dialects.fields import MIN_INT64, Fields
from gateway.dialects.openai_chat.messages import read_messages

MAX_MODEL_NAME_CHARS = 2048  # This is Bedrock's limit for an ARN, which is the longest kind of model name.
MAX_CHOICES = 128
MAX_TOP_LOGPROBS = 20

# These parameters have the same name in `ChatRequest`. With a table, a request pays only for those that it sends.
_PARAMETER_READERS: dict[str, Callable[[Fields, str], Any]] = {
    "parallel_tool_calls": lambda fields, name: fields.take(name, bool),
    "response_format": lambda fields, name: _read_response_format(fields),
    "temperature": lambda fields, name: fields.take_number(name, 0, 2),
    "top_p": lambda fields, name: fields.take_number(name, 0, 1),
    "seed": lambda fields, name: fields.take_integer(name, MIN_INT64),
    "stop": lambda fields, name: read_stop_sequences(fields, name),
    "presence_penalty": lambda fields, name: fields.take_number(name, -2, 2),
    "frequency_penalty": lambda fields, name: fields.take_number(name, -2, 2),
    "reasoning_effort": lambda fields, name: fields.take(name, str),
    "n": lambda fields, name: fields.take_integer(name, 1, MAX_CHOICES) or 1,
    "logprobs": lambda fields, name: bool(fields.take(name, bool)),
    "top_logprobs": lambda fields, name: fields.take_integer(name, 0, MAX_TOP_LOGPROBS),
}


def read_request(body: Any, options: CallOptions) -> tuple[ChatRequest, bool]:
    """Translate a request. Return it, and whether the client wants the usage at the end of a stream.

    Reading takes `body` apart. `options` holds what the request's headers said.
    """
    fields = Fields(body)
    model = read_model_name(fields)
    messages = read_messages(fields)
    if not messages:
        raise fields.error("messages", "must hold at least one message")

    # The token limit has a newer and an older name. The options remember which one the client used.
    max_completion_tokens = fields.take_integer("max_completion_tokens", 1)
    max_tokens = fields.take_integer("max_tokens", 1)
    max_tokens_field = "max_completion_tokens" if max_completion_tokens else "max_tokens"
    options = replace(options, stream=bool(fields.take("stream", bool)), max_tokens_field=max_tokens_field)
    stream_options = fields.take_object("stream_options")

    tools: list[Tool | OpaqueTool] = []
    if fields.peek("tools") is not None:
        tools = [_read_tool(tool) for tool in fields.take_objects("tools")]
    parameters: Json = {}
    if fields.peek("tool_choice") is not None:
        parameters["tool_choice"] = _read_tool_choice(fields, tools)
    for name in fields.names():
        if name in _PARAMETER_READERS:
            parameters[name] = _PARAMETER_READERS[name](fields, name)

    request = ChatRequest(
        model=model,
        messages=messages,
        tools=tools,
        max_tokens=max_completion_tokens or max_tokens,
        options=options,
        extra=fields.remaining(),
        **parameters,
    )
    return request, bool(stream_options.take("include_usage", bool))


def read_model_name(fields: Fields) -> str:
    """Read the required field `model`, and check its length."""
    model = fields.require("model", str)
    if not 0 < len(model) <= MAX_MODEL_NAME_CHARS:
        raise fields.error("model", f"must have 1 to {MAX_MODEL_NAME_CHARS} characters")
    return model


def read_stop_sequences(fields: Fields, name: str) -> list[str] | None:
    """Read a field that holds one stop sequence or a list of them. Empty sequences are left out."""
    value = fields.take_either(name, str | list)
    if value is None:
        return None
    sequences = [value] if isinstance(value, str) else value
    if not all(isinstance(sequence, str) for sequence in sequences):
        raise fields.error(name, "must be a string or an array of strings")
    return [sequence for sequence in sequences if sequence] or None


def build_tool_choice(fields: Fields, mode: Any, names: list[str], tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    """Check a tool choice against the request's tools. Return None if there is no choice, or no tool to choose."""
    if mode is None:
        return None
    if mode not in ("auto", "none", "required"):
        raise fields.error("tool_choice", "must be 'auto', 'none', 'required' or name a tool")
    tool_names = {tool.name for tool in tools}
    for name in names:
        if name not in tool_names:
            raise fields.error("tool_choice", f"names '{name}', which is not in `tools`")
    if mode == "required" and not tools:
        raise fields.error("tool_choice", "requires a call, but there are no `tools`")
    return ToolChoice(mode, names) if tools else None


def _read_tool(fields: Fields) -> Tool | OpaqueTool:
    """Read a tool's definition. A tool that is not a function is kept as it came."""
    tool_type = fields.take("type", str) or "function"
    if tool_type != "function":
        return OpaqueTool(tool_type, _find_opaque_tool_name(fields.peek(tool_type)), fields.remaining())
    function = fields.require_object("function")
    name = function.require("name", str)
    description = function.take("description", str)
    parameters = function.take("parameters", dict)
    strict = function.take("strict", bool)
    if not name:
        raise function.error("name", "must not be empty")
    return Tool(name, description, parameters, strict, fields.remaining(function=function))


def _find_opaque_tool_name(definition: Any) -> str | None:
    """Return the name in the definition of a tool whose type Hobgate does not know, if it has one."""
    if not isinstance(definition, dict):
        return None
    name = definition.get("name")
    return name if isinstance(name, str) else None


def _read_tool_choice(fields: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    """Read `tool_choice`, which is a mode, one tool that must be called, or a mode with a list of allowed tools."""
    if not isinstance(fields.peek("tool_choice"), dict):
        return build_tool_choice(fields, fields.take_either("tool_choice", str | dict), [], tools)
    choice = fields.require_object("tool_choice")
    if choice.peek("type") != "allowed_tools":
        return build_tool_choice(fields, "required", [_read_tool_reference(choice)], tools)
    allowed_tools = choice.require_object("allowed_tools")
    mode = allowed_tools.require("mode", str)
    names = [_read_tool_reference(reference) for reference in allowed_tools.take_objects("tools")]
    if not names:
        raise allowed_tools.error("tools", "must name at least one tool")
    return build_tool_choice(fields, mode, names, tools)


def _read_tool_reference(reference: Fields) -> str:
    """Return the tool's name from an object such as `{"type": "function", "function": {"name": "f"}}`."""
    tool_type = reference.take("type", str) or "function"
    return reference.require_object(tool_type).require("name", str)


def _read_response_format(fields: Fields) -> ResponseFormat | None:
    """Read `response_format`. Return None if the reply is to be plain text."""
    value = fields.peek("response_format")
    if value is None:
        return None
    format_type = Fields(value, "response_format").peek("type")
    if isinstance(format_type, str) and format_type not in ("text", "json_object", "json_schema"):
        # This type is a server's own, such as vLLM's `structural_tag`. It stays among the unknown fields.
        return None
    response_format = fields.require_object("response_format")
    if response_format.require("type", str) == "text":
        return None
    if format_type == "json_object":
        # llama.cpp and Fireworks accept a schema in this format too.
        return ResponseFormat(response_format.take("schema", dict), extra=response_format.remaining())
    json_schema = response_format.require_object("json_schema")
    return ResponseFormat(
        json_schema.take("schema", dict),
        json_schema.take("name", str),
        json_schema.take("description", str),
        json_schema.take("strict", bool),
        response_format.remaining(json_schema=json_schema),
    )
