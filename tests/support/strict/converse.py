"""What Bedrock's Converse API demands of a request."""

import json
import re
from itertools import groupby, pairwise
from urllib.parse import unquote

from tests.support.provider import whole
from tests.support.strict import claude, claude_schemas, converse_models
from tests.support.strict.converse_shapes import check_shape, request_shape
from tests.support.strict.refusal import demand

PATH = re.compile(r"/model/([^/]+)/converse(-stream)?$")
# botocore, the documentation of `Message.content` and `DocumentBlock.name`.
MAX_MESSAGE_BLOCKS = {"image": 20, "document": 5}
DOCUMENT_NAME = re.compile(r"(?!.*\s\s)[A-Za-z0-9\s()\[\]-]+", re.ASCII)
ROLE_BY_BLOCK_KIND = {
    **dict.fromkeys(("image", "document", "toolResult"), "user"),
    **dict.fromkeys(("toolUse", "reasoningContent"), "assistant"),
}


def serves(asked):
    return PATH.search(asked.path) is not None


def refusal_reply(message):
    return whole({"message": message}, 400, {"x-amzn-errortype": "ValidationException"})


def check(asked):
    body = asked.json
    encoded_id, streams = PATH.search(asked.path).groups()
    model_id = unquote(encoded_id)
    check_shape(body, request_shape("ConverseStream" if streams else "Converse"), "body")
    demand(body.get("messages"), "A conversation must start with a user message.")
    for message in body["messages"]:
        _check_message(message)
    # pydantic-ai, `models/bedrock.py`: Bedrock merges consecutive messages of one role.
    turns = []
    for role, group in groupby(body["messages"], lambda message: message["role"]):
        turns.append((role, [block for message in group for block in message["content"]]))
    blocks = list(_all_blocks(body))
    _check_pairs(turns)
    _check_blocks(blocks, body)
    _check_parameters(body, model_id)
    for feature in _features(body, turns, blocks):
        demand(not converse_models.refuses(model_id, feature), f"This model doesn't support: {feature}.")
    model = claude.identify(model_id)
    if model:
        _check_claude(model, body, turns, blocks)


def bound_signature(asked):
    """Return the signature that the newest Claude models give to the thinking in their reply to this request."""
    body = asked.json
    return claude.bound_signature(body.get("system"), body.get("toolConfig", {}).get("tools"), body["messages"])


def _of_kind(blocks, kind):
    return [block[kind] for block in blocks if kind in block]


def _all_blocks(body):
    yield from body.get("toolConfig", {}).get("tools", ())
    yield from body.get("system", ())
    for message in body["messages"]:
        for block in message["content"]:
            yield block
            yield from block.get("toolResult", {}).get("content", ())


def _check_message(message):
    content = message["content"]
    demand(content, "The content field in the Message object is empty.")
    # A recorded request shows that white space is taken beside other content.
    demand(any(block.get("text", "-").strip() for block in content), "text content blocks must contain non-whitespace")
    for kind, role in ROLE_BY_BLOCK_KIND.items():
        demand(message["role"] == role or not _of_kind(content, kind), f"Only a {role} message can contain {kind}.")
    for kind, limit in MAX_MESSAGE_BLOCKS.items():
        demand(len(_of_kind(content, kind)) <= limit, f"You can't include more than {limit} {kind}s.")
    if _of_kind(content, "document"):
        demand(_of_kind(content, "text"), "A text block must be included when using documents.")
    # pydantic-ai, `models/bedrock.py`.
    for previous, block in pairwise([None, *content]):
        if "cachePoint" in block:
            demand(previous and "cachePoint" not in previous, "There is nothing available to cache.")
            document = previous.get("document")
            demand(not document or document.get("format") == "pdf", "A cache point cannot follow this document.")


def _check_pairs(turns):
    """https://github.com/maximhq/bifrost/issues/1164"""
    all_ids = []
    waiting_ids = []
    for _, blocks in turns:
        result_ids = [result["toolUseId"] for result in _of_kind(blocks, "toolResult")]
        demand(len(result_ids) <= len(waiting_ids), "The number of toolResult blocks exceeds that of toolUse blocks.")
        demand(sorted(result_ids) == sorted(waiting_ids), f"Expected toolResult blocks for the Ids: {waiting_ids}")
        waiting_ids = [call["toolUseId"] for call in _of_kind(blocks, "toolUse")]
        all_ids += waiting_ids
    demand(not waiting_ids, f"Expected toolResult blocks for the Ids: {waiting_ids}")
    demand(len(set(all_ids)) == len(all_ids), "The toolUse blocks contain duplicate Ids.")


def _check_blocks(blocks, body):
    """Where no source is given, these are the service's own messages for limits that its model does not express."""
    for text in _of_kind(blocks, "text"):
        demand(text, "The text field in the ContentBlock object is blank.")
    for call in _of_kind(blocks, "toolUse"):
        # https://github.com/onyx-dot-app/onyx/issues/7842
        demand("toolConfig" in body, "The toolConfig field must be defined when using toolUse and toolResult blocks.")
        demand(isinstance(call["input"], dict), "The format of the value at toolUse.input is invalid.")
    for result in _of_kind(blocks, "toolResult"):
        # pydantic-ai, `models/bedrock.py`.
        demand(result["content"], "The content field at toolResult cannot be empty.")
    for image in _of_kind(blocks, "image"):
        claude.check_image(image["format"], claude.decode_file(image["source"].get("bytes", "")))
    document_names = [document["name"] for document in _of_kind(blocks, "document")]
    for name in document_names:
        demand(DOCUMENT_NAME.fullmatch(name), "The document file name can only contain alphanumeric characters.")
    demand(len(set(document_names)) == len(document_names), "Messages can't contain duplicate document names.")
    tools = _of_kind(blocks, "toolSpec")
    tool_names = [tool["name"] for tool in tools]
    demand(len(set(tool_names)) == len(tool_names), "The tool is already defined at toolConfig.tools.")
    for tool in tools:
        demand(tool["inputSchema"]["json"].get("type") == "object", "inputSchema.json.type must be one of: object.")
    chosen = body.get("toolConfig", {}).get("toolChoice", {}).get("tool")
    demand(not chosen or chosen["name"] in tool_names, "The tool in toolChoice is not defined.")
    claude.check_cache_breakpoints(_of_kind(blocks, "cachePoint"))
    for schema in (*_strict_schemas(blocks), *_answer_schemas(body)):
        claude_schemas.check_strict_subset(schema)


def _strict_schemas(blocks):
    return [tool["inputSchema"]["json"] for tool in _of_kind(blocks, "toolSpec") if tool.get("strict")]


def _answer_schemas(body):
    text_format = body.get("outputConfig", {}).get("textFormat")
    return [json.loads(text_format["structure"]["jsonSchema"]["schema"])] if text_format else []


def _check_parameters(body, model_id):
    config = body.get("inferenceConfig", {})
    for stop in config.get("stopSequences", ()):
        demand(stop.strip(), "The stop sequence value at inferenceConfig.stopSequences is blank.")
    limit = converse_models.look_up(converse_models.MAX_OUTPUT_TOKENS, model_id)
    demand(not limit or config.get("maxTokens", 0) <= limit, f"The maximum tokens exceed the model limit of {limit}.")
    fields = body.get("additionalModelRequestFields", {})
    effort = (
        fields.get("reasoning_effort") or fields.get("reasoning_config") or fields.get("reasoning", {}).get("effort")
    )
    efforts = converse_models.look_up(converse_models.EFFORTS, model_id)
    demand(not effort or not efforts or effort in efforts, f"The effort '{effort}' is not supported.")
    demand(set(fields.get("anthropic_beta", ())) <= set(converse_models.BETAS), "invalid beta flag")


def _features(body, turns, blocks):
    """Yield the name of everything that the request uses, as `converse_models.REFUSING_MODELS` spells them."""
    for section in (body, *blocks, *_of_kind(blocks, "toolResult"), *_of_kind(blocks, "toolSpec")):
        yield from section
    yield from body.get("inferenceConfig", ())
    yield from body.get("additionalModelRequestFields", ())
    if body.get("toolConfig", {}).get("toolChoice", {}).keys() & {"any", "tool"}:
        yield "toolChoice"
    if turns[0][0] == "assistant":
        yield "leading assistant turn"
    if any("ttl" in point for point in _of_kind(blocks, "cachePoint")):
        yield "cachePoint.ttl"
    if any(item.get("reasoningText", {}).get("signature") for item in _of_kind(blocks, "reasoningContent")):
        yield "reasoningContent.signature"
    for _, content in turns:
        for result in _of_kind(content, "toolResult"):
            yield from (f"toolResult.{kind}" for block in result["content"] for kind in block)
        if _of_kind(content, "toolResult"):
            yield from (f"{kind} beside toolResult" for block in content for kind in block)


def _check_claude(model, body, turns, blocks):
    fields = body.get("additionalModelRequestFields", {})
    config = body.get("inferenceConfig", {})
    betas = fields.get("anthropic_beta", ())
    thinking_type = fields.get("thinking", {}).get("type")
    max_tokens = config.get("maxTokens", 4096)
    sampling = {"temperature": config.get("temperature"), "top_p": config.get("topP"), "top_k": fields.get("top_k")}
    claude.check_sampling(model, {name: value for name, value in sampling.items() if value is not None}, thinking_type)
    claude.check_max_tokens(model, max_tokens, sum(map(len, _of_kind(blocks, "text"))), betas)
    claude.check_thinking(model, fields, max_tokens, betas)
    if body.get("toolConfig", {}).get("toolChoice", {}).keys() & {"any", "tool"}:
        claude.check_forced_call(model, thinking_type)
    for tool in _of_kind(blocks, "toolSpec"):
        claude_schemas.check_tool_schema(tool["inputSchema"]["json"])
    if _strict_schemas(blocks) or _answer_schemas(body):
        demand(model.takes_schemas, "This model doesn't support structured outputs.")
        claude_schemas.check_strict_limits(_strict_schemas(blocks), _answer_schemas(body), are_raised=False)
    for _, content in turns:
        demand("reasoningContent" not in content[-1], "The final block in an assistant message cannot be `thinking`.")
    last_role, last_content = turns[-1]
    if last_role == "assistant":
        claude.check_prefill(model, "".join(_of_kind(last_content, "text")), thinking_type)
    if thinking_type == "enabled":
        _check_loop_began_with_thinking(turns)
    _check_signatures(model, body)


def _check_loop_began_with_thinking(turns):
    """https://github.com/BerriAI/litellm/issues/15601"""
    first_content = None
    for role, content in reversed(turns):
        if role == "assistant":
            first_content = content
        elif not _of_kind(content, "toolResult"):
            break
    demand(not first_content or "reasoningContent" in first_content[0], "Expected `thinking` or `redacted_thinking`.")


def _check_signatures(model, body):
    thinking = body.get("additionalModelRequestFields", {}).get("thinking", {})
    for index, message in enumerate(body["messages"]):
        for signed in _of_kind(_of_kind(message["content"], "reasoningContent"), "reasoningText"):
            demand(signed.get("signature"), "thinking.signature: Field required")
            prefix = (body.get("system"), body.get("toolConfig", {}).get("tools"), body["messages"][:index])
            claude.check_binding(model, thinking, signed["signature"], prefix)
