"""What Anthropic's Messages API demands of a request.

The schema is the SDK's beta one. A test that needs a field or a `type` that no SDK has yet begins its name `future_`.
"""

import re
from itertools import groupby

from anthropic.types.beta.message_create_params import MessageCreateParamsNonStreaming, MessageCreateParamsStreaming

from tests.support.provider import whole
from tests.support.strict import claude, claude_schemas
from tests.support.strict.refusal import demand
from tests.support.strict.typed import TypeCheck

SAMPLING_FIELDS = ("temperature", "top_p", "top_k")
# https://platform.claude.com/docs/en/api/migration-2026-10-21
FIRST_VERSION_WITHOUT_SAMPLING = "2026-10-21"
# https://platform.claude.com/docs/en/api/messages
ROLE_BY_BLOCK_TYPE = {
    **dict.fromkeys(("tool_use", "server_tool_use", "thinking", "redacted_thinking"), "assistant"),
    **dict.fromkeys(("tool_result", "image", "document"), "user"),
}
_check_type = TypeCheck(is_open=False, takes_null=False, future_prefixes=("future_",))


def serves(asked):
    return asked.path.partition("?")[0].endswith("/v1/messages")


def refusal_reply(message):
    return whole({"type": "error", "error": {"type": "invalid_request_error", "message": message}}, 400)


def check(asked):
    body = asked.json
    version = asked.headers.get("anthropic-version")
    demand(version, "anthropic-version: header is required")
    sampling = {name: body.pop(name) for name in SAMPLING_FIELDS if name in body}
    demand(not sampling or version < FIRST_VERSION_WITHOUT_SAMPLING, f"{', '.join(sampling)}: not in this API version")
    _check_type(body, MessageCreateParamsStreaming if body.get("stream") else MessageCreateParamsNonStreaming)
    model = claude.identify(body["model"])
    _check_messages(body, model)
    _check_tools(body, model)
    contents = [body.get("system"), *(message.get("content") for message in body["messages"])]
    blocks = [block for content in contents for block in _blocks(content)]
    blocks = list(_with_inner_blocks(blocks))
    for block in blocks:
        _check_block(block)
    holders = [*body.get("tools", ()), *blocks]
    claude.check_cache_breakpoints([holder["cache_control"] for holder in holders if holder.get("cache_control")])
    for stop in body.get("stop_sequences", ()):
        demand(stop.strip(), "stop_sequences: each stop sequence must contain non-whitespace")
    if model:
        betas = re.findall(r"[\w.-]+", asked.headers.get("anthropic-beta", ""))
        text_characters = sum(len(block["text"]) for block in blocks if block["type"] == "text")
        claude.check_max_tokens(model, body["max_tokens"], text_characters, betas)
        claude.check_thinking(model, body, body["max_tokens"], betas)
        claude.check_sampling(model, sampling, _thinking_type(body))
        _check_bindings(body, model)


def bound_signature(asked):
    """Return the signature that the newest models give to the thinking in their reply to this request."""
    body = asked.json
    return claude.bound_signature(body.get("system"), body.get("tools"), body["messages"])


def _thinking_type(body):
    return body.get("thinking", {}).get("type")


def _blocks(content):
    if isinstance(content, str) and content:
        return [{"type": "text", "text": content}]
    return content or []


def _with_inner_blocks(blocks):
    for block in blocks:
        if block["type"] == "tool_result" and isinstance(block.get("content"), list):
            yield from block["content"]
        yield block


def _check_messages(body, model):
    messages = body["messages"]
    demand(messages, "messages: at least one message is required")
    for message in messages:
        is_prefill = message is messages[-1] and message["role"] == "assistant"
        is_setting = message["role"] == "system"
        demand(message.get("content") or is_prefill or is_setting, "all messages must have non-empty content")
        # pydantic-ai, `profiles/anthropic.py`.
        if is_setting and model:
            demand(model.version >= (4, 8), "role 'system' is not supported on this model")
    # anthropic, `types/message_create_params.py`: consecutive messages of one role are combined into a turn.
    spoken = [message for message in messages if message["role"] != "system"]
    turns = []
    for role, group in groupby(spoken, lambda message: message["role"]):
        turns.append((role, [block for message in group for block in _blocks(message["content"])]))
    for role, blocks in turns:
        for block in blocks:
            is_allowed = ROLE_BY_BLOCK_TYPE.get(block["type"], role) == role
            demand(is_allowed, f"`{block['type']}` blocks are not permitted within {role} turns")
        if blocks:
            demand(blocks[-1]["type"] != "thinking", "The final block in an assistant message cannot be `thinking`.")
    _check_pairs(turns)
    # A turn that paused ends in a server tool's block. It is sent back as it is, and is no prefill.
    for role, blocks in turns[-1:]:
        if role == "assistant" and blocks and blocks[-1]["type"] == "text":
            claude.check_prefill(model, blocks[-1]["text"], _thinking_type(body))


def _check_pairs(turns):
    """https://platform.claude.com/docs/en/agents-and-tools/tool-use/handle-tool-calls"""
    all_ids = []
    waiting_ids = []
    for _, blocks in turns:
        result_ids = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        demand(set(result_ids) <= set(waiting_ids), "unexpected `tool_use_id` found in `tool_result` blocks")
        demand(len(set(result_ids)) == len(result_ids), "each tool_use must have a single result")
        leading_ids = {block.get("tool_use_id") for block in blocks[: len(waiting_ids)]}
        demand(leading_ids == set(waiting_ids), "`tool_use` ids were found without `tool_result` blocks right after")
        waiting_ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
        all_ids += waiting_ids
        demand(len(set(waiting_ids)) == len(waiting_ids), "`tool_use` ids must be unique")
    demand(not waiting_ids, "`tool_use` ids were found without `tool_result` blocks right after")
    demand(len(set(all_ids)) == len(all_ids), "`tool_use` ids must be unique")


def _check_block(block):
    """These are the API's own messages, for limits that the SDK's types cannot express."""
    match block:
        case {"type": "text", "text": text}:
            demand(text.strip(), "text content blocks must contain non-whitespace text")
        case {"type": "tool_use", "id": call_id, "name": name}:
            # https://github.com/langchain-ai/langchain/pull/37756
            demand(re.fullmatch(r"[a-zA-Z0-9_-]+", call_id), "tool_use.id: String should match pattern")
            demand(0 < len(name) <= 200, "tool_use.name: String should have 1 to 200 characters")
        case {"type": "tool_result", "is_error": True}:
            demand(block.get("content"), "tool_result: content cannot be empty if `is_error` is true")
        case {"type": "thinking", "signature": signature}:
            demand(signature, "Invalid `signature` in `thinking` block")
        case {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}:
            claude.check_image(media_type.removeprefix("image/"), claude.decode_file(data))
        case {"type": "document", "source": {"type": "base64", "data": data}}:
            demand(claude.decode_file(data), "The PDF specified was not valid.")


def _check_tools(body, model):
    tools = body.get("tools", [])
    names = [tool["name"] for tool in tools if "name" in tool]
    demand(len(set(names)) == len(names), "tools: Tool names must be unique.")
    functions = [tool for tool in tools if "input_schema" in tool]
    for tool in functions:
        # https://platform.claude.com/docs/en/agents-and-tools/tool-use/define-tools
        demand(re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", tool["name"]), "tools.name: String should match pattern")
        claude_schemas.check_tool_schema(tool["input_schema"])
        # pydantic-ai, `models/anthropic/__init__.py`.
        demand(not (tool.get("defer_loading") and tool.get("cache_control")), "A deferred tool cannot be cached.")
    choice = body.get("tool_choice", {})
    if choice.get("type") in ("any", "tool"):
        demand(tools, "tool_choice may only be specified while providing tools")
        demand("name" not in choice or choice["name"] in names, "tool_choice: Tool not found in provided tools")
        if model:
            claude.check_forced_call(model, _thinking_type(body))
    strict_schemas = [tool["input_schema"] for tool in functions if tool.get("strict")]
    answer_format = body.get("output_config", {}).get("format")
    answer_schemas = [answer_format["schema"]] if answer_format else []
    for schema in (*strict_schemas, *answer_schemas):
        demand(not model or model.takes_schemas, "This model does not support structured outputs.")
        claude_schemas.check_strict_subset(schema)
    are_raised = not model or model.version >= (5, 6)
    claude_schemas.check_strict_limits(strict_schemas, answer_schemas, are_raised=are_raised)


def _check_bindings(body, model):
    for index, message in enumerate(body["messages"]):
        for block in _blocks(message.get("content")):
            if block["type"] == "thinking":
                prefix = (body.get("system"), body.get("tools"), body["messages"][:index])
                claude.check_binding(model, body.get("thinking", {}), block["signature"], prefix)
