"""This module writes a `ChatRequest` as the body of a Messages request."""

from adapters.anthropic import BETA_HEADER, BLOCKS_NOTE, FIRST_VERSION, PROTOCOL
from adapters.anthropic.content import write_content, write_messages
from adapters.anthropic.thinking import set_thinking
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, Json, OpaqueTool, SystemMessage, TextPart, Tool, ToolChoice
from adapters.translate.claude import blocks
from adapters.translate.claude.schemas import answer_schema, fit_constraints, is_taken_as_strict, tool_schema
from adapters.translate.claude.thinking import BINDING_BETA, allow_stale_thinking
from adapters.translate.fit import dropped_fields, refuse_alternatives, refuse_untranslatable
from adapters.translate.schemas import JSON_INSTRUCTION
from adapters.translate.turns import Conversation, Item

_UNSUPPORTED_FIELDS = ("seed", "presence_penalty", "frequency_penalty")
# This version took the sampling parameters away: https://platform.claude.com/docs/en/api/migration-2026-10-21
_FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"
_CALL_ID_PATTERN = "[A-Za-z0-9_-]{1,64}"
# The protocol requires a limit on the output. This one is sent if neither the client nor the profile gives one.
DEFAULT_MAX_TOKENS = 8192


def find_version(request: ChatRequest) -> str | None:
    """Return the version of the API that a Messages client speaks. Any other client gets None."""
    if request.options.anthropic_version == "":
        return FIRST_VERSION
    return request.options.anthropic_version


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it.

    A Messages client's request keeps its own form. It gets no cache breakpoints, and a schema is rewritten only
    if Claude would refuse it.
    """
    refuse_untranslatable(request, protocol=PROTOCOL)
    refuse_alternatives(request)
    is_native = request.options.anthropic_version is not None
    has_system_turns = is_native and profile.system_turns
    conversation = Conversation(request, _CALL_ID_PATTERN, blocks.PROTOCOL, system_turns=has_system_turns)
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=["thinking"])
    if not has_system_turns:
        dropped += _name_system_fields(request)
    request, unenforced_fields = fit_constraints(request, profile)
    dropped += unenforced_fields

    system: list[Item] = list(conversation.system)
    if "response_format" in dropped:
        system.append(TextPart(JSON_INSTRUCTION))
    body = dict(request.native.get(PROTOCOL, {}))
    fields = {
        "model": request.model,
        "max_tokens": request.max_tokens or profile.max_output_tokens or DEFAULT_MAX_TOKENS,
        "system": write_content(system, body, request),
        "messages": write_messages(conversation, request),
        "stop_sequences": request.stop or None,
        "stream": request.options.stream or None,
    }
    native_choice = body.pop("tool_choice", {})
    body |= without_nulls(fields) | _write_tool_fields(request, profile, native_choice)
    dropped += set_thinking(body, request, profile, conversation)
    dropped += _set_sampling(body, request, profile)
    _set_answer_format(body, request)
    if not is_native and allow_stale_thinking(body, profile, conversation):
        body[BETA_HEADER] = BINDING_BETA
    # Our breakpoints beside the client's could be too many, or shorter-lived than one that follows them.
    if profile.prompt_cache and not is_native and not _has_cache_breakpoints(body):
        _add_cache_breakpoints(body)
    return body, dropped


def _name_system_fields(request: ChatRequest) -> list[str]:
    """Return the names of the settings of system messages, which are lost when those messages are sent as text."""
    messages = [message for message in request.messages if isinstance(message, SystemMessage)]
    names = [name for message in messages for name in message.native.get(PROTOCOL, {})]
    return [f"messages.{name}" for name in names if name != BLOCKS_NOTE]


def _set_sampling(body: Json, request: ChatRequest, profile: Profile) -> list[str]:
    """Put the sampling parameters in the body if the API's version has them, and return the names of those left out."""
    sampling = without_nulls({"temperature": request.temperature, "top_p": request.top_p})
    if "top_k" in body:
        sampling["top_k"] = body.pop("top_k")
    version = find_version(request)
    # A model that rejects `temperature` rejects `top_k` too, which no repair knows of.
    if version is None or version >= _FIRST_VERSION_WITHOUT_SAMPLING or "temperature" in profile.drop:
        return list(sampling)
    dropped = []
    thinking = body.get("thinking")
    if "top_k" in sampling and isinstance(thinking, dict) and thinking.get("type") in ("enabled", "adaptive"):
        del sampling["top_k"]
        dropped.append("top_k")
    body |= sampling
    return dropped


def _set_answer_format(body: Json, request: ChatRequest) -> None:
    if request.response_format is None:
        return
    is_native = request.options.anthropic_version is not None
    schema = request.response_format.schema
    if not is_native or not is_taken_as_strict(schema or {}):
        schema = answer_schema(request)
    if schema is not None:
        output_config = body.get("output_config", {})
        answer_format = output_config.get("format", {}) | {"type": "json_schema", "schema": schema}
        body["output_config"] = output_config | {"format": answer_format}


def _write_tool_fields(request: ChatRequest, profile: Profile, native_choice: Json) -> Json:
    """Return the fields that offer the tools and say which of them the model may call."""
    if not request.tools:
        return {}
    choice = request.tool_choice or ToolChoice()
    tool_choice: Json = {"type": "any" if choice.mode == "required" else choice.mode}
    # If `tool_choice` can express the choice, every tool is sent, because a shorter list would miss the prompt cache.
    tools = request.tools
    if choice.mode == "required" and len(choice.names) == 1:
        tool_choice = {"type": "tool", "name": choice.names[0]}
    elif choice.mode != "none" and choice.names:
        tools = [tool for tool in tools if tool.name in choice.names]
    if request.parallel_tool_calls is False and choice.mode != "none":
        tool_choice["disable_parallel_tool_use"] = True
    fields: Json = {"tools": [_write_tool(tool, request, profile) for tool in tools]}
    if request.tool_choice or request.parallel_tool_calls is False:
        fields["tool_choice"] = native_choice | tool_choice
    return fields


def _write_tool(tool: Tool | OpaqueTool, request: ChatRequest, profile: Profile) -> Json:
    if isinstance(tool, OpaqueTool):
        # The fields are copied because a cache breakpoint may be added to them.
        return dict(tool.native[PROTOCOL])
    schema = {"type": "object"} | (tool.parameters or {})
    strict = tool.strict
    if request.options.anthropic_version is None or (strict and not is_taken_as_strict(schema)):
        schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description, "input_schema": schema, "strict": strict or None}
    return without_nulls(fields) | tool.native.get(PROTOCOL, {})


def _has_cache_breakpoints(body: Json) -> bool:
    """Return whether the client has put `cache_control` anywhere in the request."""
    candidates = [body, *body.get("tools", ()), *body.get("system", ())]
    for message in body["messages"]:
        for block in message["content"]:
            candidates.append(block)
            if block["type"] == "tool_result":
                candidates.extend(block.get("content", ()))
    return any("cache_control" in candidate for candidate in candidates)


def _add_cache_breakpoints(body: Json) -> None:
    """Mark the four breakpoints that are allowed: after the tools, the system text, and the last two user turns.

    The last breakpoint writes the cache for the next request. The one before it reads what the previous request wrote.
    """
    user_turns = [message["content"] for message in body["messages"] if message["role"] == "user"]
    for section in (body.get("tools"), body.get("system"), *user_turns[-2:]):
        if section:
            section[-1]["cache_control"] = {"type": "ephemeral"}
