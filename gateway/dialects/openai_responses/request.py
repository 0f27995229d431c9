"""This module translates a request of OpenAI's Responses into a `ChatRequest`."""

from msgspec.structs import replace

from adapters import jsontext
from adapters.request import CallOptions, ChatRequest, Json, ResponseFormat, SystemMessage
from adapters.responses import ENCRYPTED_REASONING, LOGPROBS
from adapters.responses.layout import RequestLayout, to_native
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import MAX_TOP_LOGPROBS, read_model_name
from gateway.dialects.openai_responses.items import Conversation
from gateway.dialects.openai_responses.tools import ToolSet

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
_INCLUDED_BY_HOBGATE = (LOGPROBS, ENCRYPTED_REASONING)
"""Any protocol gives log probabilities that are asked for, and the pipeline keeps other protocols' signed reasoning."""
_TOOL_CREDENTIALS = ("authorization", "headers")
"""A hosted MCP tool has these fields. A response is stored, so it does not repeat them."""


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
            elif isinstance(tool, dict):
                for name in _TOOL_CREDENTIALS:
                    tool.pop(name, None)
    return echoed


def read_request(
    fields: Fields, earlier_items: list[Json], new_items: list[Json], options: CallOptions
) -> tuple[ChatRequest, ToolSet]:
    """Translate a request. `earlier_items` is the stored conversation, and `new_items` is the request's `input`."""
    model = read_model_name(fields)
    for name, advice in _ADVICE_FOR_UNSUPPORTED_FIELDS.items():
        if fields.take_either(name, bool | str | dict):
            raise fields.error(name, f"is not supported. {advice}")
    tools = ToolSet()
    tools.add_listed(fields.take_objects("tools"))
    conversation = Conversation(earlier_items, new_items, tools)
    messages = conversation.messages
    instructions = fields.take("instructions", str)
    if instructions:
        messages.insert(0, SystemMessage(content=instructions))
    if not messages:
        raise fields.error("input", "must be a text, or hold at least one message")

    original_choice = fields.peek("tool_choice")
    choice = tools.read_choice(fields)
    layout = RequestLayout(bool(instructions), _take_unreported_fields(fields), conversation.tool_items)
    if isinstance(original_choice, dict):
        layout = replace(layout, original_choice=original_choice, choice=choice)
    text = fields.take_object("text")
    reasoning = fields.take_object("reasoning")
    shared_fields = {name: fields.take(name, str) for name in _FIELDS_SHARED_WITH_CHAT}
    wants_logprobs = LOGPROBS in layout.fields.get("include", ())
    request = ChatRequest(
        model=model,
        messages=messages,
        tools=tools.tools,
        tool_choice=choice,
        parallel_tool_calls=fields.take("parallel_tool_calls", bool),
        response_format=_read_response_format(text),
        max_tokens=fields.take_integer("max_output_tokens", 1),
        temperature=fields.take_number("temperature", 0, 2),
        top_p=fields.take_number("top_p", 0, 1),
        reasoning_effort=reasoning.take("effort", str),
        logprobs=wants_logprobs,
        top_logprobs=layout.fields.get("top_logprobs") if wants_logprobs else None,
        options=replace(options, stream=bool(fields.take("stream", bool))),
        extra=jsontext.without_nulls(shared_fields | {"verbosity": text.take("verbosity", str)}),
        # This argument must come last, since it holds whatever the others have not taken.
        native=to_native(fields.remaining(reasoning=reasoning, text=text), layout),
    )
    return request, tools


def _take_unreported_fields(fields: Fields) -> Json:
    """Take the fields that a provider of another protocol does not need, because Hobgate handles them."""
    fields.take("store", bool)
    fields.copy().take("metadata", dict)
    include = fields.copy().take("include", list)
    if all(name in _INCLUDED_BY_HOBGATE for name in include or ()):
        fields.take("include", list)
    taken: Json = {
        "include": include,
        "stream_options": fields.take("stream_options", dict),
        "top_logprobs": fields.take_integer("top_logprobs", 0, MAX_TOP_LOGPROBS),
    }
    if fields.peek("truncation") == "disabled":
        taken["truncation"] = fields.take("truncation", str)
    text = fields.peek("text")
    if isinstance(text, dict) and isinstance(text.get("format"), dict):
        taken["text"] = {"format": {name: value for name, value in text["format"].items() if name != "schema"}}
    return jsontext.without_nulls(taken)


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
