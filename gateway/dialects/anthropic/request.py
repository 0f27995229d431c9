"""A Messages request in our vocabulary."""

import re
from typing import Any

from msgspec.structs import replace

from adapters.anthropic import BETA_HEADER, PROTOCOL
from adapters.request import CallOptions, ChatRequest, Json, OpaqueTool, ResponseFormat, Tool, ToolChoice
from gateway.dialects.anthropic.messages import native, read_messages
from gateway.dialects.fields import Fields
from gateway.dialects.openai_chat.request import build_tool_choice, read_model_name, read_stop_sequences

_MODES = {"auto": "auto", "any": "required", "tool": "required", "none": "none"}
_EFFORT_BY_BUDGET = ((4096, "low"), (16_384, "medium"))


def read_request(body: Any, options: CallOptions, betas: str | None = None) -> ChatRequest:
    fields = Fields(body)
    model = read_model_name(fields)
    if not fields.peek("messages"):
        raise fields.error("messages", "must hold at least one message")
    messages, tools = list(read_messages(fields)), [_tool(tool) for tool in fields.objects("tools")]
    choice = Fields(fields.take("tool_choice", dict) or {}, "tool_choice")
    output = Fields(fields.take("output_config", dict) or {}, "output_config")
    return ChatRequest(
        model=model,
        messages=messages,
        tools=tools,
        tool_choice=_tool_choice(fields, choice, tools),
        parallel_tool_calls=False if choice.take("disable_parallel_tool_use", bool) else None,
        response_format=_format(output.take("format", dict) or fields.take("output_format", dict)),
        max_tokens=fields.integer("max_tokens", 1),
        temperature=fields.number("temperature", 0, 1),
        top_p=fields.number("top_p", 0, 1),
        stop=read_stop_sequences(fields, "stop_sequences"),
        reasoning_effort=_effort(fields.peek("thinking"), output.peek("effort")),
        options=replace(options, stream=bool(fields.take("stream", bool))),
        native={PROTOCOL: rest} if (rest := fields.rest(output_config=output) | _betas(betas)) else {},
    )


def _betas(header: str | None) -> Json:
    names = re.findall(r"[\w.-]+", header or "", re.ASCII)
    return {BETA_HEADER: ",".join(names)} if names else {}


def _tool(fields: Fields) -> Tool | OpaqueTool:
    whole, kind = {PROTOCOL: fields.rest()}, fields.take("type", str) or "custom"
    if kind != "custom":
        return OpaqueTool(kind, fields.take("name", str), native=whole)
    if not (name := fields.require("name", str)):
        raise fields.error("name", "must not be empty")
    description, schema = fields.take("description", str), fields.take("input_schema", dict)
    return Tool(name, description, schema, fields.take("strict", bool), native=native(fields))


def _tool_choice(fields: Fields, choice: Fields, tools: list[Tool | OpaqueTool]) -> ToolChoice | None:
    if (kind := choice.take("type", str)) is None:
        return None
    if kind not in _MODES:
        raise choice.error("type", "must be auto, any, tool or none")
    return build_tool_choice(fields, _MODES[kind], [choice.require("name", str)] if kind == "tool" else [], tools)


def _format(given: Json | None) -> ResponseFormat | None:
    return ResponseFormat(Fields(given, "output_config.format").require("schema", dict), strict=True) if given else None


def _effort(thinking: Any, effort: Any) -> str | None:
    """For models other than Claude, which gets `thinking` itself."""
    wanted = Fields(dict(thinking) if isinstance(thinking, dict) else thinking or {}, "thinking")
    kind, budget = wanted.take("type", str), wanted.integer("budget_tokens", 1)
    if kind == "disabled":
        return "none"
    if isinstance(effort, str):
        return effort
    if budget:
        return next((level for limit, level in _EFFORT_BY_BUDGET if budget < limit), "high")
    return "medium" if kind else None
