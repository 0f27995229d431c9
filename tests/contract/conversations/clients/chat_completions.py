import json

from openai.lib.streaming._deltas import accumulate_delta

from tests.contract.conversations import Text
from tests.contract.conversations.clients import Answer, first_function, pick

LACKS = {"failed_results", "hosted_tool"}
SAME_NAMES = ("temperature", "top_p", "seed", "presence_penalty", "frequency_penalty", "max_tokens", "stop", "top_k")


def write(conversation, model):
    settings = conversation.settings
    body = {"model": model, "stream": conversation.stream, "messages": [_message(m) for m in conversation.messages]}
    body |= pick(settings, effort="reasoning_effort", **{name: name for name in SAME_NAMES})
    if conversation.tools:
        body["tools"] = [_tool(tool, settings) for tool in conversation.tools]
    if settings.get("tool_choice") == "named":
        body["tool_choice"] = {"type": "function", "function": {"name": first_function(conversation).name}}
    elif "tool_choice" in settings:
        body["tool_choice"] = settings["tool_choice"]
    if "one_call" in settings:
        body["parallel_tool_calls"] = False
    if "cache" in settings:
        body["prompt_cache_retention"] = "24h"
    if settings.get("answer") == "object":
        body["response_format"] = {"type": "json_object"}
    elif "answer" in settings:
        described = {"name": "the answer", "schema": settings["answer"], "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": described}
    return "/v1/chat/completions", body


def _tool(tool, settings):
    described = {"name": tool.name, "description": tool.mark}
    if tool.is_custom:
        return {"type": "custom", "custom": described}
    if tool.schema is not None:
        described["parameters"] = tool.schema
    return {"type": "function", "function": described | pick(settings, strict="strict")}


def _message(message):
    is_plain = len(message.parts) < 2 and not message.files
    written = {"role": message.role, "content": message.text if is_plain else [_part(p) for p in message.parts]}
    if message.answers:
        written["tool_call_id"] = message.answers.id
    if message.thinking:
        written["reasoning_content"] = message.thinking.text
    if message.calls:
        written["content"] = written["content"] or None
        written["tool_calls"] = [
            {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments_text}}
            for call in message.calls
        ]
    return written


def _part(part):
    if isinstance(part, Text):
        return {"type": "text", "text": part.text}
    if part.kind == "image":
        return {"type": "image_url", "image_url": {"url": part.url}}
    return {"type": "file", "file": {"filename": part.name, "file_data": part.url}}


def read(documents, stream):
    message = _accumulate(documents) if stream else documents[0]["choices"][0]["message"]
    return Answer(message["content"] or "", [_read_call(call) for call in message.get("tool_calls") or ()], message)


def _accumulate(chunks):
    message = {"role": "assistant", "content": None}
    for chunk in chunks:
        for choice in chunk["choices"]:
            accumulate_delta(message, {name: value for name, value in choice["delta"].items() if name != "role"})
    return message


def _read_call(call):
    if call["type"] == "custom":
        return call["custom"]["name"], call["custom"]["input"]
    return call["function"]["name"], json.loads(call["function"]["arguments"])


def extend(body, answer, result):
    calls = answer.history.get("tool_calls") or ()
    results = [{"role": "tool", "tool_call_id": call["id"], "content": result} for call in calls]
    body["messages"] += [answer.history, *(results or [{"role": "user", "content": result}])]
