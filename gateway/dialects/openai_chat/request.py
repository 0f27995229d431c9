"""A Chat Completions request in our vocabulary."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool, ToolChoice
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.messages import read_messages

MAX_MODEL_NAME = 2048  # Bedrock's limit for an ARN, the longest kind of name.
_PARAMETERS: dict[str, Callable[[Fields, str], Any]] = {
    "parallel_tool_calls": lambda fields, name: fields.take(name, bool),
    "response_format": lambda fields, name: _response_format(fields),
    "temperature": lambda fields, name: fields.number(name, 0, 2),
    "top_p": lambda fields, name: fields.number(name, 0, 1),
    "seed": lambda fields, name: fields.integer(name, -(2**63)),
    "stop": lambda fields, name: read_stop_sequences(fields, name),
    "presence_penalty": lambda fields, name: fields.number(name, -2, 2),
    "frequency_penalty": lambda fields, name: fields.number(name, -2, 2),
    "reasoning_effort": lambda fields, name: fields.take(name, str),
    "n": lambda fields, name: fields.integer(name, 1, 128) or 1,
    "logprobs": lambda fields, name: bool(fields.take(name, bool)),
    "top_logprobs": lambda fields, name: fields.integer(name, 0, 20),
}


def read_request(body: Any, options: CallOptions) -> tuple[ChatRequest, bool]:
    """The request, and whether the client wants usage at the end of a stream. Consumes `body`.

    `options` holds what the headers said.
    """
    fields = Fields(body)
    model = read_model_name(fields)
    messages = read_messages(fields)
    if not messages:
        raise fields.error("messages", "must hold at least one message")
    newer_limit, older_limit = fields.integer("max_completion_tokens", 1), fields.integer("max_tokens", 1)
    spelling = "max_completion_tokens" if newer_limit else "max_tokens"
    options = replace(options, stream=bool(fields.take("stream", bool)), max_tokens_field=spelling)
    stream_options = Fields(fields.take("stream_options", dict) or {}, "stream_options")
    tools = [_tool(tool) for tool in fields.objects("tools")] if fields.peek("tools") is not None else []
    given: Json = {"tool_choice": _tool_choice(fields, tools)} if fields.peek("tool_choice") is not None else {}
    given |= {name: _PARAMETERS[name](fields, name) for name in fields.names() if name in _PARAMETERS}
    limit = newer_limit or older_limit
    request = ChatRequest(
        model=model, messages=messages, tools=tools, max_tokens=limit, options=options, extra=fields.rest(), **given
    )
    return request, bool(stream_options.take("include_usage", bool))


def read_model_name(fields: Fields) -> str:
    model = fields.require("model", str)
    if not 0 < len(model) <= MAX_MODEL_NAME:
        raise fields.error("model", f"must have 1 to {MAX_MODEL_NAME} characters")
    return model


def _tool(fields: Fields) -> Tool | OpaqueTool:
    kind = fields.take("type", str) or "function"
    if kind != "function":
        definition = fields.peek(kind)
        name = definition.get("name") if isinstance(definition, dict) else None
        return OpaqueTool(kind, name if isinstance(name, str) else None, fields.rest())
    function = fields.object("function")
    name, description = function.require("name", str), function.take("description", str)
    parameters, strict = function.take("parameters", dict), function.take("strict", bool)
    if not name:
        raise function.error("name", "must not be empty")
    return Tool(name, description, parameters, strict, fields.rest(function=function))


def _tool_choice(fields: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    if isinstance(fields.peek("tool_choice"), dict):
        mode, names = _named_tools(fields.object("tool_choice"))
    else:
        mode, names = fields.take_either("tool_choice", str | dict), []
    return build_tool_choice(fields, mode, names, tools)


def build_tool_choice(fields: Fields, mode: Any, names: list[str], tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    if mode is None:
        return None
    if mode not in ("auto", "none", "required"):
        raise fields.error("tool_choice", "must be 'auto', 'none', 'required' or name a tool")
    offered = {tool.name for tool in tools}
    for name in names:
        if name not in offered:
            raise fields.error("tool_choice", f"names '{name}', which is not in `tools`")
    if mode == "required" and not tools:
        raise fields.error("tool_choice", "requires a call, but there are no `tools`")
    return ToolChoice(mode, names) if tools else None


def _named_tools(choice: Fields) -> tuple[Any, list[str]]:
    def name_in(reference: Fields) -> str:
        return reference.object(reference.take("type", str) or "function").require("name", str)

    if choice.peek("type") != "allowed_tools":
        return "required", [name_in(choice)]
    allowed = choice.object("allowed_tools")
    mode, names = allowed.require("mode", str), [name_in(tool) for tool in allowed.objects("tools")]
    if not names:
        raise allowed.error("tools", "must name at least one tool")
    return mode, names


def _response_format(fields: Fields) -> ResponseFormat | None:
    given = fields.peek("response_format")
    if given is None:
        return None
    kind = Fields(given, "response_format").peek("type")
    if isinstance(kind, str) and kind not in ("text", "json_object", "json_schema"):
        return None  # A server's own kind, such as vLLM's `structural_tag`. It stays among the unknown fields.
    wanted = fields.object("response_format")
    if wanted.require("type", str) == "text":
        return None
    if kind == "json_object":
        # llama.cpp and Fireworks take a schema here.
        return ResponseFormat(wanted.take("schema", dict), extra=wanted.rest())
    schema = wanted.object("json_schema")
    return ResponseFormat(
        schema.take("schema", dict),
        schema.take("name", str),
        schema.take("description", str),
        schema.take("strict", bool),
        wanted.rest(json_schema=schema),
    )


def read_stop_sequences(fields: Fields, name: str) -> list[str] | None:
    given = fields.take_either(name, str | list)
    texts = [given] if isinstance(given, str) else given or []
    if not all(isinstance(text, str) for text in texts):
        raise fields.error(name, "must be a string or an array of strings")
    return [text for text in texts if text] or None
