import json
from base64 import b64decode

from tests.contract.conversations import Text
from tests.contract.conversations.clients import Answer, first_function, pick

LACKS = {
    *("developer", "broken_calls", "custom_tools", "any_object", "high_temperature"),
    *("seed", "presence_penalty", "frequency_penalty"),
}
CHOICES = {"none": "none", "required": "any", "named": "tool"}


def write(conversation, model):
    settings = conversation.settings
    messages = list(conversation.messages)
    body = {"model": model, "stream": conversation.stream, "max_tokens": 4096, "messages": []}
    while messages[0].role == "system":
        body.setdefault("system", []).extend(_block(part) for part in messages.pop(0).parts)
    for message in messages:
        _add_message(body["messages"], message)
    body |= pick(settings, temperature="temperature", top_p="top_p", top_k="top_k")
    body |= pick(settings, max_tokens="max_tokens", stop="stop_sequences")
    tools = [_tool(tool, settings) for tool in conversation.tools]
    if "hosted_tool" in settings:
        tools.append({"type": "code_execution_20250825", "name": "code_execution"})
    if tools:
        body["tools"] = tools
    if "tool_choice" in settings or "one_call" in settings:
        body["tool_choice"] = _tool_choice(conversation)
    if "cache" in settings:
        body["messages"][-1]["content"][-1]["cache_control"] = {"type": "ephemeral", "ttl": "1h"}
    if "effort" in settings:
        body["thinking"] = {"type": "adaptive"}
        body["output_config"] = {"effort": settings["effort"]}
    if "answer" in settings:
        body.setdefault("output_config", {})["format"] = {"type": "json_schema", "schema": settings["answer"]}
    return "/v1/messages", body


def _tool(tool, settings):
    schema = tool.schema or {"type": "object"}
    return {"name": tool.name, "description": tool.mark, "input_schema": schema} | pick(settings, strict="strict")


def _tool_choice(conversation):
    choice = {"type": CHOICES.get(conversation.settings.get("tool_choice"), "auto")}
    if choice["type"] == "tool":
        choice["name"] = first_function(conversation).name
    if "one_call" in conversation.settings and choice["type"] != "none":
        choice["disable_parallel_tool_use"] = True
    return choice


def _add_message(written, message):
    blocks = [_block(part) for part in message.parts]
    if message.role == "tool":
        content = blocks if message.files else message.text
        result = {"type": "tool_result", "tool_use_id": message.answers.id, "content": content}
        if not written or written[-1]["role"] != "user":
            written.append({"role": "user", "content": []})
        written[-1]["content"].append(result | ({"is_error": True} if message.is_error else {}))
        return
    if message.thinking:
        blocks.insert(0, {"type": "thinking", "thinking": message.thinking.text, "signature": ""})
    blocks += [{"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments} for c in message.calls]
    written.append({"role": message.role, "content": blocks})


def _block(part):
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    source = {"type": "base64", "media_type": part.media_type, "data": part.base64}
    if part.kind == "image":
        return {"type": "image", "source": source}
    if part.kind == "notes":
        source |= {"type": "text", "data": b64decode(part.base64).decode()}
    return {"type": "document", "source": source, "title": part.name}


def read(documents, stream):
    blocks = _accumulate(documents) if stream else documents[0]["content"]
    calls = [(block["name"], block["input"]) for block in blocks if block["type"] == "tool_use"]
    return Answer("".join(block.get("text", "") for block in blocks), calls, blocks)


def _accumulate(events):
    blocks = []
    for event in events:
        if event["type"] == "content_block_start":
            blocks.append(event["content_block"])
        elif event["type"] == "content_block_delta":
            block = blocks[event["index"]]
            for name in event["delta"].keys() - {"type"}:
                block[name] = block.get(name, "") + event["delta"][name]
    for block in blocks:
        if block["type"] == "tool_use":
            block["input"] = json.loads(block.pop("partial_json", "") or "{}")
    return blocks


def extend(body, answer, result):
    calls = [block for block in answer.history if block["type"] == "tool_use"]
    results = [{"type": "tool_result", "tool_use_id": call["id"], "content": result} for call in calls]
    body["messages"] += [
        {"role": "assistant", "content": answer.history},
        {"role": "user", "content": results or result},
    ]
