import json

from tests.contract.conversations import Text
from tests.contract.conversations.clients import Answer, first_function, pick

LACKS = {"failed_results", "top_k", "seed", "presence_penalty", "frequency_penalty", "stop"}
CALL_TYPES = ("function_call", "custom_tool_call")


def write(conversation, model):
    settings = conversation.settings
    messages = conversation.messages
    body = {"model": model, "stream": conversation.stream, "store": False}
    if messages[0].role == "system":
        body["instructions"] = messages[0].text
        messages = messages[1:]
    body["input"] = [item for message in messages for item in _items(message)]
    body |= pick(settings, temperature="temperature", top_p="top_p", max_tokens="max_output_tokens")
    body["tools"] = [_tool(tool, settings) for tool in conversation.tools]
    if "hosted_tool" in settings:
        body["tools"].append({"type": "code_interpreter", "container": {"type": "auto"}})
    if settings.get("tool_choice") == "named":
        body["tool_choice"] = {"type": "function", "name": first_function(conversation).name}
    elif "tool_choice" in settings:
        body["tool_choice"] = settings["tool_choice"]
    if "one_call" in settings:
        body["parallel_tool_calls"] = False
    if "cache" in settings:
        body["prompt_cache_retention"] = "24h"
    if "effort" in settings:
        body["reasoning"] = {"effort": settings["effort"], "summary": "auto"}
        body["include"] = ["reasoning.encrypted_content"]
    if settings.get("answer") == "object":
        body["text"] = {"format": {"type": "json_object"}}
    elif "answer" in settings:
        described = {"name": "the answer", "schema": settings["answer"], "strict": True}
        body["text"] = {"format": {"type": "json_schema", **described}}
    return "/v1/responses", body


def _tool(tool, settings):
    described = {"name": tool.name, "description": tool.mark}
    if tool.is_custom:
        return {"type": "custom", **described}
    return {"type": "function", **described, "parameters": tool.schema, "strict": "strict" in settings}


def _items(message):
    if message.role == "tool":
        output = [_part(part) for part in message.parts] if message.files else message.text
        yield {"type": "function_call_output", "call_id": message.answers.id, "output": output}
        return
    if message.role != "assistant":
        yield {"type": "message", "role": message.role, "content": [_part(part) for part in message.parts]}
        return
    if message.thinking:
        yield {"type": "reasoning", "summary": [{"type": "summary_text", "text": message.thinking.text}]}
    if message.parts or not message.calls:
        yield {"role": "assistant", "content": message.text}
    for call in message.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": call.arguments_text}


def _part(part):
    if isinstance(part, Text):
        return {"type": "input_text", "text": part.text}
    if part.kind == "image":
        return {"type": "input_image", "image_url": part.url, "detail": "auto"}
    return {"type": "input_file", "filename": part.name, "file_data": part.url}


def read(documents, stream):
    if stream:
        items = [event["item"] for event in documents if event["type"] == "response.output_item.done"]
    else:
        items = documents[0]["output"]
    text = "".join(part["text"] for item in items if item["type"] == "message" for part in item["content"])
    return Answer(text, [_read_call(item) for item in items if item["type"] in CALL_TYPES], items)


def _read_call(item):
    return item["name"], item["input"] if "input" in item else json.loads(item["arguments"])


def extend(body, answer, result):
    calls = [item for item in answer.history if item["type"] in CALL_TYPES]
    results = [{"type": f"{call['type']}_output", "call_id": call["call_id"], "output": result} for call in calls]
    body["input"] += [*answer.history, *(results or [{"role": "user", "content": result}])]
