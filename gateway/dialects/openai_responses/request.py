"""This module translates a request of OpenAI's Responses into a `ChatRequest`."""

from msgspec.structs import replace

from adapters import jsontext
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
    ToolChoice,
)
from adapters.responses import PROTOCOL
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import MAX_TOP_LOGPROBS, build_tool_choice, read_model_name
from gateway.dialects.openai_responses.items import CUSTOM_TOOL_ARGUMENT, MAX_QUOTED_TYPE_CHARS, read_items

_ECHOED_FIELD_DEFAULTS: Json = {
    "instructions": None,
    "max_output_tokens": None,
    "previous_response_id": None,
    "reasoning": None,
    "temperature": None,
    "top_p": None,
    "metadata": {},
    "parallel_tool_calls": True,
    "store": True,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "truncation": "disabled",
}
_ADVICE_FOR_UNSUPPORTED_FIELDS = {
    "background": "Stream the reply instead",
    "conversation": "Use `previous_response_id`",
    "prompt": "Send its text as `instructions`",
}
_FIELDS_SHARED_WITH_CHAT = ("user", "safety_identifier", "prompt_cache_key", "service_tier")
"""Chat Completions has these fields under the same names, so they are passed on to providers of either protocol."""
_HOSTED_TOOL_PREFIXES = ("web_search", "file_search", "code_interpreter")
"""The provider runs these tools itself, and what they find comes back as text."""
_CUSTOM_TOOL_SCHEMA = {
    "type": "object",
    "properties": {CUSTOM_TOOL_ARGUMENT: {"type": "string"}},
    "required": [CUSTOM_TOOL_ARGUMENT],
}


def copy_echoed_fields(fields: Fields) -> Json:
    """Copy the fields of a request that its response repeats. Call this before `read_request`, which takes them."""
    values = {}
    for name, default in _ECHOED_FIELD_DEFAULTS.items():
        value = fields.peek(name)
        values[name] = default if value is None else value
    echoed: Json = jsontext.decode(jsontext.encode(values))  # The round trip makes a deep copy.

    if isinstance(echoed["tools"], list):
        for tool in echoed["tools"]:
            if isinstance(tool, dict) and tool.get("type") == "function":
                # In a response, a function tool always has these two fields.
                tool.setdefault("parameters", None)
                tool.setdefault("strict", None)
    return echoed


def read_request(fields: Fields, earlier_items: list[Json], new_items: list[Json], options: CallOptions) -> ChatRequest:
    """Translate a request. `earlier_items` is the stored conversation, and `new_items` is the request's `input`."""
    model = read_model_name(fields)
    for name, advice in _ADVICE_FOR_UNSUPPORTED_FIELDS.items():
        if fields.take_either(name, bool | str | dict):
            raise fields.error(name, f"is not supported. {advice}")
    messages = _read_messages(fields, earlier_items, new_items)
    tools = [_read_tool(tool) for tool in fields.take_objects("tools")]
    text = fields.take_object("text")
    reasoning = fields.take_object("reasoning")
    _discard_gateway_fields(fields)
    shared_fields = {name: fields.take(name, str) for name in _FIELDS_SHARED_WITH_CHAT}
    top_logprobs = fields.take_integer("top_logprobs", 0, MAX_TOP_LOGPROBS)
    include = fields.take("include", list) or []
    wants_logprobs = "message.output_text.logprobs" in include
    return ChatRequest(
        model=model,
        messages=messages,
        tools=tools,
        tool_choice=_read_tool_choice(fields, tools),
        parallel_tool_calls=fields.take("parallel_tool_calls", bool),
        response_format=_read_response_format(text),
        max_tokens=fields.take_integer("max_output_tokens", 1),
        temperature=fields.take_number("temperature", 0, 2),
        top_p=fields.take_number("top_p", 0, 1),
        reasoning_effort=reasoning.take("effort", str),
        logprobs=wants_logprobs,
        top_logprobs=top_logprobs if wants_logprobs else None,
        options=replace(options, stream=bool(fields.take("stream", bool))),
        extra=jsontext.without_nulls(shared_fields | {"verbosity": text.take("verbosity", str)}),
        # This argument must come last, since it holds whatever the others have not taken.
        native=_collect_native_fields(fields, reasoning),
    )


def _read_messages(fields: Fields, earlier_items: list[Json], new_items: list[Json]) -> list[Message]:
    """Return the `instructions` as a system message, followed by the messages of the conversation."""
    messages: list[Message] = []
    instructions = fields.take("instructions", str)
    if instructions:
        messages.append(SystemMessage(content=instructions))
    messages += read_items(earlier_items, new_items)
    if not messages:
        raise fields.error("input", "must be a text, or hold at least one message")
    return messages


def _discard_gateway_fields(fields: Fields) -> None:
    """Check and remove the fields that no provider needs, because Hobgate handles them or they state a default."""
    fields.take("store", bool)
    fields.take("metadata", dict)
    fields.take("stream_options", dict)
    if fields.peek("truncation") == "disabled":
        fields.take("truncation", str)


def _collect_native_fields(fields: Fields, reasoning: Fields) -> Native:
    """Return the unread fields, which only a provider that speaks Responses will be sent."""
    remaining = fields.remaining(reasoning=reasoning)
    return {PROTOCOL: remaining} if remaining else {}


def _read_tool(fields: Fields) -> Tool | OpaqueTool:
    """Read a tool's definition. A hosted tool is kept as it came, and a custom tool becomes a function."""
    original_tool = {PROTOCOL: fields.remaining()}
    tool_type = fields.require("type", str)
    if tool_type.startswith(_HOSTED_TOOL_PREFIXES):
        return OpaqueTool(tool_type, tool_type, native=original_tool)
    if tool_type not in ("function", "custom"):
        quoted_type = tool_type[:MAX_QUOTED_TYPE_CHARS]
        raise fields.error("type", f"is the hosted tool '{quoted_type}', which Hobgate cannot give to any model")
    name = fields.require("name", str)
    if not name:
        raise fields.error("name", "must not be empty")
    description = fields.take("description", str)
    if tool_type == "function":
        return Tool(name, description, fields.take("parameters", dict), fields.take("strict", bool))

    input_format = Fields(fields.take("format", dict) or {}, "format")
    grammar = input_format.take("definition", str)
    if grammar:
        description = f"{description or ''}\nThe {CUSTOM_TOOL_ARGUMENT} must fit this grammar:\n{grammar}".lstrip()
    return Tool(name, description, _CUSTOM_TOOL_SCHEMA)


def _read_tool_choice(fields: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    """Read `tool_choice`, which is a mode, one tool that must be called, or a mode with a list of allowed tools."""
    if not isinstance(fields.peek("tool_choice"), dict):
        return build_tool_choice(fields, fields.take_either("tool_choice", str | dict), [], tools)
    choice = fields.require_object("tool_choice")
    if choice.peek("type") != "allowed_tools":
        return build_tool_choice(fields, "required", [_read_tool_reference(choice)], tools)
    names = [_read_tool_reference(reference) for reference in choice.take_objects("tools")]
    if not names:
        raise choice.error("tools", "must name at least one tool")
    return build_tool_choice(fields, choice.require("mode", str), names, tools)


def _read_tool_reference(reference: Fields) -> str:
    """Return the name of the tool that a tool choice refers to. A hosted tool has no name, and goes by its type."""
    return reference.take("name", str) or reference.require("type", str)


def _read_response_format(text: Fields) -> ResponseFormat | None:
    """Read `text.format`. Return None if the reply is to be plain text."""
    text_format = Fields(text.take("format", dict) or {"type": "text"}, "text.format")
    match text_format.require("type", str):
        case "text":
            return None
        case "json_object":
            return ResponseFormat()
        case "json_schema":
            name = text_format.take("name", str)
            description = text_format.take("description", str)
            schema = text_format.require("schema", dict)
            return ResponseFormat(schema, name, description, text_format.take("strict", bool))
        case _:
            raise text_format.error("type", "must be text, json_object or json_schema")
