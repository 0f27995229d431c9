"""A Responses request in our vocabulary."""

from msgspec.structs import replace

from adapters import jsontext
from adapters.request import (
    CallOptions,
    ChatRequest,
    Json,
    Message,
    OpaqueTool,
    ResponseFormat,
    SystemMessage,
    Tool,
    ToolChoice,
)
from adapters.responses import PROTOCOL
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import build_tool_choice, read_model_name
from gateway.dialects.openai_responses.items import CUSTOM_ARGUMENT, read_items

_ECHOED: Json = {
    **dict.fromkeys(("instructions", "max_output_tokens", "previous_response_id", "reasoning", "temperature", "top_p")),
    "metadata": {},
    "parallel_tool_calls": True,
    "store": True,
    "text": {"format": {"type": "text"}},
    "tool_choice": "auto",
    "tools": [],
    "truncation": "disabled",
}
_LACKED = {
    "background": "Stream the reply instead",
    "conversation": "Use `previous_response_id`",
    "prompt": "Send its text as `instructions`",
}
_HOSTED = ("web_search", "file_search", "code_interpreter")
"""The provider runs these itself, and what they find comes back as text."""
_CUSTOM_SCHEMA = {"type": "object", "properties": {CUSTOM_ARGUMENT: {"type": "string"}}, "required": [CUSTOM_ARGUMENT]}


def echoed_fields(fields: Fields) -> Json:
    """What a response repeats of its request. Take them before the request is read."""
    given = {name: value for name in _ECHOED if (value := fields.peek(name)) is not None}
    echoed: Json = jsontext.decode(jsontext.encode(_ECHOED | given))
    for tool in echoed["tools"] if isinstance(echoed["tools"], list) else ():
        if isinstance(tool, dict) and tool.get("type") == "function":
            tool |= {name: tool.get(name) for name in ("parameters", "strict")}
    return echoed


def read_request(fields: Fields, earlier: list[Json], given: list[Json], options: CallOptions) -> ChatRequest:
    model = read_model_name(fields)
    for name, advice in _LACKED.items():
        if fields.take_either(name, bool | str | dict):
            raise fields.error(name, f"is not supported. {advice}")
    instructions = fields.take("instructions", str)
    messages: list[Message] = [SystemMessage(content=instructions)] if instructions else []
    if not (messages := messages + read_items(earlier, given)):
        raise fields.error("input", "must be a text, or hold at least one message")
    tools = [_tool(tool) for tool in fields.objects("tools")]
    text, reasoning = (Fields(fields.take(name, dict) or {}, name) for name in ("text", "reasoning"))
    for name, kind in (("store", bool), ("metadata", dict), ("stream_options", dict)):
        fields.take(name, kind)
    if fields.peek("truncation") == "disabled":
        fields.take("truncation", str)
    shared = {
        name: fields.take(name, str) for name in ("user", "safety_identifier", "prompt_cache_key", "service_tier")
    }
    top_logprobs = fields.integer("top_logprobs", 0, 20)
    logprobs = "message.output_text.logprobs" in (fields.take("include", list) or ())
    return ChatRequest(
        model=model,
        messages=messages,
        tools=tools,
        tool_choice=_tool_choice(fields, tools),
        parallel_tool_calls=fields.take("parallel_tool_calls", bool),
        response_format=_format(text),
        max_tokens=fields.integer("max_output_tokens", 1),
        temperature=fields.number("temperature", 0, 2),
        top_p=fields.number("top_p", 0, 1),
        reasoning_effort=reasoning.take("effort", str),
        logprobs=logprobs,
        top_logprobs=top_logprobs if logprobs else None,
        options=replace(options, stream=bool(fields.take("stream", bool))),
        extra=jsontext.without_nulls(shared | {"verbosity": text.take("verbosity", str)}),
        native={PROTOCOL: rest} if (rest := fields.rest(reasoning=reasoning)) else {},
    )


def _tool(fields: Fields) -> Tool | OpaqueTool:
    whole, kind = {PROTOCOL: fields.rest()}, fields.require("type", str)
    if kind.startswith(_HOSTED):
        return OpaqueTool(kind, kind, native=whole)
    if kind not in ("function", "custom"):
        raise fields.error("type", f"is the hosted tool '{kind[:50]}', which Hobgate cannot give to any model")
    if not (name := fields.require("name", str)):
        raise fields.error("name", "must not be empty")
    description = fields.take("description", str)
    if kind == "function":
        return Tool(name, description, fields.take("parameters", dict), fields.take("strict", bool))
    if grammar := Fields(fields.take("format", dict) or {}, "format").take("definition", str):
        description = f"{description or ''}\nThe {CUSTOM_ARGUMENT} must fit this grammar:\n{grammar}".lstrip()
    return Tool(name, description, _CUSTOM_SCHEMA)


def _tool_choice(fields: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    def name_in(reference: Fields) -> str:
        return reference.take("name", str) or reference.require("type", str)

    if not isinstance(fields.peek("tool_choice"), dict):
        return build_tool_choice(fields, fields.take_either("tool_choice", str | dict), [], tools)
    choice = fields.object("tool_choice")
    if choice.peek("type") != "allowed_tools":
        return build_tool_choice(fields, "required", [name_in(choice)], tools)
    if not (names := [name_in(tool) for tool in choice.objects("tools")]):
        raise choice.error("tools", "must name at least one tool")
    return build_tool_choice(fields, choice.require("mode", str), names, tools)


def _format(text: Fields) -> ResponseFormat | None:
    wanted = Fields(text.take("format", dict) or {"type": "text"}, "text.format")
    match wanted.require("type", str):
        case "text":
            return None
        case "json_object":
            return ResponseFormat()
        case "json_schema":
            name, description = wanted.take("name", str), wanted.take("description", str)
            return ResponseFormat(wanted.require("schema", dict), name, description, wanted.take("strict", bool))
        case _:
            raise wanted.error("type", "must be text, json_object or json_schema")
