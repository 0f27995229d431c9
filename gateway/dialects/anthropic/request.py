"""This module translates a request of Anthropic's Messages into a `ChatRequest`."""

import re
from typing import Any

from msgspec.structs import replace

from adapters.anthropic import BETA_HEADER, BLOCKS_NOTE, PROTOCOL
from adapters.request import CallOptions, ChatRequest, Json, Native, OpaqueTool, ResponseFormat, Tool, ToolChoice
from gateway.dialects.anthropic.messages import is_one_text_block, native_fields, read_messages
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import build_tool_choice, read_model_name, read_stop_sequences

MIN_MEDIUM_EFFORT_TOKENS = 4096
MIN_HIGH_EFFORT_TOKENS = 16_384
_VERSION_PATTERN = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_TOOL_CHOICE_MODES = {"auto": "auto", "any": "required", "tool": "required", "none": "none"}


def read_request(
    body: Any, options: CallOptions, beta_header: str | None = None, version: str | None = None
) -> ChatRequest:
    """Translate a request, which takes `body` apart.

    `beta_header` and `version` are the values of its headers `anthropic-beta` and `anthropic-version`.
    """
    if version is None or not _VERSION_PATTERN.fullmatch(version):
        version = ""
    fields = Fields(body)
    model = read_model_name(fields)
    if not fields.peek("messages"):
        raise fields.error("messages", "must hold at least one message")
    notes = {BLOCKS_NOTE: True} if is_one_text_block(fields.peek("system")) else {}
    messages = list(read_messages(fields))
    tools = [_read_tool(tool) for tool in fields.take_objects("tools")]
    choice = fields.take_object("tool_choice")
    output_config = fields.take_object("output_config")
    answer_format = _take_answer_format(fields, output_config)
    return ChatRequest(
        model=model,
        messages=messages,
        tools=tools,
        tool_choice=_read_tool_choice(fields, choice, tools),
        parallel_tool_calls=False if choice.take("disable_parallel_tool_use", bool) else None,
        response_format=_read_response_format(answer_format),
        max_tokens=fields.take_integer("max_tokens", 1),
        temperature=fields.take_number("temperature", 0, 1),
        top_p=fields.take_number("top_p", 0, 1),
        stop=read_stop_sequences(fields, "stop_sequences"),
        reasoning_effort=_derive_reasoning_effort(fields.peek("thinking"), output_config.peek("effort")),
        options=replace(options, stream=bool(fields.take("stream", bool)), anthropic_version=version),
        # This argument must come last, since it holds whatever the others have not taken.
        native=_collect_native_fields(
            fields.remaining(tool_choice=choice) | notes, output_config.remaining(format=answer_format), beta_header
        ),
    )


def _collect_native_fields(remaining: Json, output_config: Json, beta_header: str | None) -> Native:
    """Return the unread fields and the names of the beta features, which only Anthropic's API will be sent."""
    if output_config:
        remaining["output_config"] = output_config
    remaining.pop(BETA_HEADER, None)  # A field of the body must not pass for the header, unchecked.
    beta_names = re.findall(r"[\w.-]+", beta_header or "", re.ASCII)
    if beta_names:
        remaining[BETA_HEADER] = ",".join(beta_names)
    return {PROTOCOL: remaining} if remaining else {}


def _read_tool(fields: Fields) -> Tool | OpaqueTool:
    """Read a tool's definition. One of Anthropic's built-in tools is kept as it came."""
    original_tool = {PROTOCOL: fields.remaining()}
    tool_type = fields.take("type", str) or "custom"
    if tool_type != "custom":
        return OpaqueTool(tool_type, fields.take("name", str), native=original_tool)
    name = fields.require("name", str)
    if not name:
        raise fields.error("name", "must not be empty")
    description = fields.take("description", str)
    input_schema = fields.take("input_schema", dict)
    strict = fields.take("strict", bool)
    return Tool(name, description, input_schema, strict, native=native_fields(fields))


def _read_tool_choice(fields: Fields, choice: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    choice_type = choice.take("type", str)
    if choice_type is None:
        return None
    if choice_type not in _TOOL_CHOICE_MODES:
        raise choice.error("type", "must be auto, any, tool or none")
    names = [choice.require("name", str)] if choice_type == "tool" else []
    return build_tool_choice(fields, _TOOL_CHOICE_MODES[choice_type], names, tools)


def _take_answer_format(fields: Fields, output_config: Fields) -> Fields:
    """Return the fields of `output_config.format`, or else those of the older `output_format`."""
    if output_config.peek("format"):
        return output_config.take_object("format")
    output_config.take("format", dict)
    return fields.take_object("output_format")


def _read_response_format(answer_format: Fields) -> ResponseFormat | None:
    if not answer_format.names():
        return None
    answer_format.take("type", str)  # The only type is `json_schema`.
    return ResponseFormat(answer_format.require("schema", dict), strict=True)


def _derive_reasoning_effort(thinking: Any, effort: Any) -> str | None:
    """Express Claude's `thinking` and `effort` as a reasoning effort, for other models. Claude gets the originals."""
    if isinstance(thinking, dict):
        thinking = dict(thinking)  # Reading empties the object, and the original must stay among the native fields.
    thinking_fields = Fields({} if thinking is None else thinking, "thinking")
    thinking_type = thinking_fields.take("type", str)
    budget_tokens = thinking_fields.take_integer("budget_tokens", 1)
    if thinking_type == "disabled":
        return "none"
    if isinstance(effort, str):
        return effort
    if budget_tokens is None:
        return "medium" if thinking_type else None
    return effort_for_budget(budget_tokens)


def effort_for_budget(budget_tokens: int) -> str:
    """Return the reasoning effort that is nearest to a budget of thinking tokens."""
    if budget_tokens >= MIN_HIGH_EFFORT_TOKENS:
        return "high"
    if budget_tokens >= MIN_MEDIUM_EFFORT_TOKENS:
        return "medium"
    return "low"
