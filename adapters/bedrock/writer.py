"""This module writes a `ChatRequest` as the body of a Converse request."""

from adapters import jsontext
from adapters.bedrock.cache_points import CachePoints
from adapters.bedrock.content import ContentWriter
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import AssistantMessage, ChatRequest, Json, Tool, ToolChoice
from adapters.translate.claude import MESSAGES_PROTOCOL
from adapters.translate.claude.blocks import PROTOCOL
from adapters.translate.claude.schemas import answer_schema, fit_constraints, tool_schema
from adapters.translate.claude.thinking import BINDING_BETA, allow_stale_thinking, thinking_fields
from adapters.translate.fit import dropped_fields, refuse_alternatives, refuse_untranslatable
from adapters.translate.schemas import JSON_INSTRUCTION
from adapters.translate.turns import Conversation

_UNSUPPORTED_FIELDS = ("seed", "presence_penalty", "frequency_penalty")
_MODEL_FIELDS = "additionalModelRequestFields"
# A client can send these settings of Converse's beside the OpenAI ones.
_PASSTHROUGH_FIELDS = ("guardrailConfig", "performanceConfig", "requestMetadata", "serviceTier")
_BETA_HEADER = "anthropic-beta"
# Converse takes no higher temperature than this, although Chat Completions does.
MAX_TEMPERATURE = 1


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request)
    refuse_alternatives(request)
    request, unenforced_fields = fit_constraints(request, profile)
    # Converse has no tool choice of `none`, and refuses tool blocks in a request that offers no tools.
    replies = [message for message in request.messages if isinstance(message, AssistantMessage)]
    tools_as_text = not request.callable_tools and any(reply.tool_calls for reply in replies)
    conversation = Conversation(request, profile.tool_id_pattern, PROTOCOL, tools_as_text=tools_as_text)
    dropped = dropped_fields(request, lacks=_UNSUPPORTED_FIELDS, reads=(*_PASSTHROUGH_FIELDS, _MODEL_FIELDS))
    dropped += unenforced_fields
    if tools_as_text and any(reply.sealed for reply in replies):
        dropped.append("messages.reasoning")

    temperature = request.temperature
    if temperature is not None and temperature > MAX_TEMPERATURE:
        temperature = None
        dropped.append("temperature")
    max_tokens = request.max_tokens or profile.max_output_tokens
    model_fields, dropped_model_fields = _write_model_fields(request, profile, conversation, max_tokens or 0)
    dropped += dropped_model_fields
    if request.callable_tools and request.parallel_tool_calls is False:
        dropped.append("parallel_tool_calls")

    inference_config = {
        "maxTokens": max_tokens,
        "temperature": temperature,
        "topP": request.top_p,
        "stopSequences": request.stop,
    }
    cache_points = CachePoints(request, profile)
    fields: Json = {
        "toolConfig": _write_tool_config(request, profile, cache_points),
        "system": _write_system(conversation, cache_points, asks_for_json="response_format" in dropped),
        "messages": ContentWriter(request, cache_points).write_messages(conversation.turns),
        "inferenceConfig": without_nulls(inference_config),
        "outputConfig": _write_output_config(request),
        _MODEL_FIELDS: model_fields,
    }
    for name in _PASSTHROUGH_FIELDS:
        fields[name] = request.extra.get(name)
    body = {name: value for name, value in fields.items() if value}
    dropped += cache_points.finish(body)
    return body, dropped


def _write_system(conversation: Conversation, cache_points: CachePoints, *, asks_for_json: bool) -> list[Json]:
    blocks: list[Json] = []
    for part in conversation.system:
        blocks.append({"text": part.text})
        cache_points.add_if_marked(blocks, part.native)
    if asks_for_json:
        blocks.append({"text": JSON_INSTRUCTION})
    return blocks


def _write_model_fields(
    request: ChatRequest, profile: Profile, conversation: Conversation, max_tokens: int
) -> tuple[Json, list[str]]:
    """Return the fields that Bedrock hands to the model as they are, and the names of those that were left out."""
    client_fields = request.extra.get(_MODEL_FIELDS, {})
    if not isinstance(client_fields, dict):
        raise invalid_input(f"`{_MODEL_FIELDS}` must be an object.", _MODEL_FIELDS)
    dropped = []
    reasoning = _write_reasoning_fields(request, profile, conversation, max_tokens)
    if reasoning is None:
        dropped.append("reasoning_effort")
    fields = (reasoning or {}) | client_fields

    header = request.native.get(MESSAGES_PROTOCOL, {}).get(_BETA_HEADER)
    asked_betas = header.split(",") if isinstance(header, str) else []
    betas = [beta for beta in asked_betas if beta in profile.betas]
    if len(betas) < len(asked_betas) and profile.betas:
        dropped.append(_BETA_HEADER)
    if allow_stale_thinking(fields, profile, conversation) and BINDING_BETA not in betas:
        betas.append(BINDING_BETA)
    if betas:
        own_betas = client_fields.get("anthropic_beta")
        if isinstance(own_betas, list):
            betas += [beta for beta in own_betas if beta not in betas]
        fields["anthropic_beta"] = betas
    return fields, dropped


def _write_reasoning_fields(
    request: ChatRequest, profile: Profile, conversation: Conversation, max_tokens: int
) -> Json | None:
    """Return the model's own fields for the reasoning effort, or None if the effort has to be dropped.

    The effort goes at the profile's dotted `effort_field` if it has one. Otherwise the fields are Claude's.
    """
    if not profile.effort_field or not request.reasoning_effort:
        return thinking_fields(request, profile, conversation, max_tokens)
    *parent_names, field_name = profile.effort_field.split(".")
    fields: Json = {field_name: request.reasoning_effort}
    for parent_name in reversed(parent_names):
        fields = {parent_name: fields}
    return fields


def _write_tool_config(request: ChatRequest, profile: Profile, cache_points: CachePoints) -> Json | None:
    """Return the `toolConfig` field, or None if the model may call no tool."""
    if not request.callable_tools:
        return None
    choice = request.tool_choice or ToolChoice()
    forces_one_tool = choice.mode == "required" and len(choice.names) == 1
    offered = request.callable_tools
    if forces_one_tool:  # Every tool is sent, because a shorter list would miss the prompt cache.
        offered = [tool for tool in request.tools if isinstance(tool, Tool)]
    tools: list[Json] = []
    for tool in offered:
        tools.append(_write_tool(tool, profile))
        cache_points.add_if_marked(tools, tool.native)
    config: Json = {"tools": tools}
    # `toolChoice` is sent only to force a call, since `auto` is the default and some models refuse the field.
    if forces_one_tool:
        config["toolChoice"] = {"tool": {"name": choice.names[0]}}
    elif choice.mode == "required":
        config["toolChoice"] = {"any": {}}
    return config


def _write_tool(tool: Tool, profile: Profile) -> Json:
    schema, strict = tool_schema(tool, profile)
    fields = {"name": tool.name, "description": tool.description or None, "strict": strict or None}
    return {"toolSpec": without_nulls(fields) | {"inputSchema": {"json": schema}}}


def _write_output_config(request: ChatRequest) -> Json | None:
    """Return the `outputConfig` field, or None if the answer has no schema to follow."""
    if not request.response_format:
        return None
    schema = answer_schema(request)
    if not schema:
        return None
    json_schema = {"name": request.response_format.name or "response", "schema": jsontext.to_text(schema)}
    return {"textFormat": {"type": "json_schema", "structure": {"jsonSchema": json_schema}}}
