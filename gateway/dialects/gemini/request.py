"""This module translates a `generateContent` request into a `ChatRequest`."""

from collections.abc import Iterator
from typing import Any

from adapters.gemini import PROTOCOL
from adapters.gemini.native import CALLING_MODE_NOTE, ENUM_NOTE, THINKING_NOTE
from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool, ToolChoice
from gateway.dialects.anthropic.request import effort_for_budget
from gateway.dialects.fields import MIN_INT64, Fields
from gateway.dialects.gemini.contents import read_messages
from gateway.dialects.gemini.parts import to_native
from gateway.dialects.gemini.reply import ENUM_PROPERTY
from gateway.dialects.gemini.schemas import take_schema
from gateway.dialects.gemini.spelling import read_body
from gateway.dialects.openai_chat.request import MAX_CHOICES, MAX_TOP_LOGPROBS, read_model_name, read_stop_sequences

_DYNAMIC_BUDGET = -1
_CALLING_MODES = ("MODE_UNSPECIFIED", "AUTO", "VALIDATED", "ANY", "NONE")


def read_request(model: str, body: Any, options: CallOptions) -> ChatRequest:
    """Translate a request. `model` is the name in its path."""
    return _read_fields(model, read_body(body), options)


def read_counted_request(model: str, body: Any) -> ChatRequest:
    """Translate a `countTokens` request, which holds either `contents` or a whole `generateContentRequest`."""
    fields = read_body(body)
    if fields.peek("generateContentRequest") is not None:
        fields = fields.require_object("generateContentRequest")
    return _read_fields(model, fields, CallOptions())


def _read_fields(model: str, fields: Fields, options: CallOptions) -> ChatRequest:
    fields.take("model", str)  # The path names the model.
    if not fields.peek("contents"):
        raise fields.error("contents", "must hold at least one content")
    messages = list(read_messages(fields))
    tools = list(_read_tools(fields))
    tool_config = fields.take_object("toolConfig")
    calling_config = tool_config.take_object("functionCallingConfig")
    config = fields.take_object("generationConfig")
    thinking_config = config.take_object("thinkingConfig")
    notes = {THINKING_NOTE: thinking_config.remaining()}
    if calling_config.peek("mode") == "VALIDATED":
        notes[CALLING_MODE_NOTE] = {"mode": "VALIDATED"}
    response_format = _read_response_format(config)
    if config.peek("responseMimeType") == "text/x.enum":
        notes[ENUM_NOTE] = _take_enum_schema(config)
        response_format = _wrap_enum(notes[ENUM_NOTE])
    return ChatRequest(
        model=check_model_name(model),
        messages=messages,
        tools=tools,
        tool_choice=_read_tool_choice(calling_config, tools),
        response_format=response_format,
        max_tokens=config.take_integer("maxOutputTokens", 1),
        temperature=config.take_number("temperature", 0, 2),
        top_p=config.take_number("topP", 0, 1),
        seed=config.take_integer("seed", MIN_INT64),
        stop=read_stop_sequences(config, "stopSequences"),
        presence_penalty=config.take_number("presencePenalty", -2, 2),
        frequency_penalty=config.take_number("frequencyPenalty", -2, 2),
        reasoning_effort=_read_reasoning_effort(thinking_config),
        n=config.take_integer("candidateCount", 0, MAX_CHOICES) or 1,
        logprobs=bool(config.take("responseLogprobs", bool)),
        top_logprobs=config.take_integer("logprobs", 0, MAX_TOP_LOGPROBS),
        options=options,
        # This argument must come last, since it holds whatever the others have not taken.
        native={PROTOCOL: _collect_native_fields(fields, config, tool_config, calling_config) | notes},
    )


def check_model_name(model: str) -> str:
    """Return the name from a request's path, or refuse it as any dialect would refuse it in a body."""
    return read_model_name(Fields({"model": model}))


def _collect_native_fields(fields: Fields, config: Fields, tool_config: Fields, calling_config: Fields) -> Json:
    """Return the fields that have not been read, such as `safetySettings`, which only Gemini's API will be sent."""
    native_fields = fields.remaining(generationConfig=config)
    native_fields["toolConfig"] = tool_config.remaining(functionCallingConfig=calling_config)
    return {name: value for name, value in native_fields.items() if value not in ([], {})}


def _read_tools(fields: Fields) -> Iterator[Tool | OpaqueTool]:
    """Yield each declared function, and each hosted tool, such as `googleSearch`, as it came."""
    for tool in fields.take_objects("tools"):
        for declaration in tool.take_objects("functionDeclarations"):
            yield _read_function(declaration)
        for kind, settings in tool.remaining().items():
            yield OpaqueTool(kind, native={PROTOCOL: {kind: settings}})


def _read_function(declaration: Fields) -> Tool:
    name = declaration.require("name", str)
    if not name:
        raise declaration.error("name", "must not be empty")
    description = declaration.take("description", str)
    parameters = take_schema(declaration, "parameters", "parametersJsonSchema")
    return Tool(name, description, parameters, native=to_native(declaration.remaining()))


def _read_tool_choice(config: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    mode = (config.take("mode", str) or "MODE_UNSPECIFIED").upper()
    if mode not in _CALLING_MODES:
        raise config.error("mode", "must be AUTO, ANY, NONE or VALIDATED")
    declared_names = {tool.name for tool in tools if isinstance(tool, Tool)}
    names = config.take("allowedFunctionNames", list) or []
    if not all(isinstance(name, str) and name in declared_names for name in names):
        raise config.error("allowedFunctionNames", "must name only functions that are declared in `tools`")
    if mode == "ANY":
        if not declared_names:
            raise config.error("mode", "requires a call, but `tools` declares no function")
        return ToolChoice("required", names)
    if mode == "NONE" and declared_names:
        return ToolChoice("none")
    return ToolChoice("auto", names) if names else None


def _read_response_format(config: Fields) -> ResponseFormat | None:
    """Read a request for JSON. Any other type but plain text is left unread, with its schema."""
    if config.peek("responseMimeType") not in (None, "", "text/plain", "application/json"):
        return None
    media_type = config.take("responseMimeType", str)
    schema = take_schema(config, "responseSchema", "responseJsonSchema")
    if media_type == "application/json" or schema:
        return ResponseFormat(schema or None)
    return None


def _take_enum_schema(config: Fields) -> Json:
    config.take("responseMimeType", str)
    schema = take_schema(config, "responseSchema", "responseJsonSchema")
    if not schema or not schema.get("enum"):
        raise config.error("responseSchema", "must have an `enum` for the type text/x.enum")
    return schema


def _wrap_enum(schema: Json) -> ResponseFormat:
    """Ask for the member inside an object, since most vendors hold a model to no other kind of schema."""
    properties = {ENUM_PROPERTY: schema}
    wrapper = {"type": "object", "properties": properties, "required": [ENUM_PROPERTY], "additionalProperties": False}
    return ResponseFormat(wrapper, strict=True)


def _read_reasoning_effort(thinking_config: Fields) -> str | None:
    """Express a level or a budget of thinking as a reasoning effort."""
    level = (thinking_config.take("thinkingLevel", str) or "").lower()
    budget_tokens = thinking_config.take_integer("thinkingBudget", _DYNAMIC_BUDGET)
    if level and level != "thinking_level_unspecified":
        return level
    if budget_tokens is None:
        return None
    if budget_tokens == _DYNAMIC_BUDGET:
        return "medium"
    return effort_for_budget(budget_tokens) if budget_tokens else "none"
