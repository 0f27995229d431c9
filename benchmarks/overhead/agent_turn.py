"""A coding agent's turn: a long history, many tools, and a streamed reply that ends in a call."""

import json
from typing import Any

import msgspec

from benchmarks.overhead.upstream import TURN_HISTORY_BYTES, TURN_TOOLS, turn_arguments, turn_text

_CODE = '    total += len(line.split("\\t"))  # Each line of the file counts.\n'
_SYSTEM = "You are a careful engineer, and you work in the user's repository. " * 60
_CACHE_MARK = {"cache_control": {"type": "ephemeral"}}

Json = dict[str, Any]


def _make_tool(number: int) -> Json:
    properties = {
        "path": {"type": "string", "description": "The path of the file, from the root of the repository."},
        "content": {"type": "string", "description": "The text to work with."},
        "limit": {"type": "integer", "minimum": 1, "description": "The most lines to return."},
        "mode": {"type": "string", "enum": ["read", "write", "append"]},
    }
    return {
        "name": f"tool_{number}",
        "description": f"Tool {number} works on one file. " + "Use it only when the task needs it. " * 16,
        "input_schema": {"type": "object", "properties": properties, "required": ["path"]},
    }


def _make_history() -> list[Json]:
    """Return messages in which the model calls a tool, and gets some lines of code, again and again."""
    messages: list[Json] = [{"role": "user", "content": [{"type": "text", "text": "Mend the failing test."}]}]
    while len(msgspec.json.encode(messages)) < TURN_HISTORY_BYTES:
        number = len(messages)
        call_id = f"toolu_{number:024}"
        call = {"type": "tool_use", "id": call_id, "name": "tool_1", "input": {"path": f"src/part_{number}.py"}}
        result = {"type": "tool_result", "tool_use_id": call_id, "content": f"# Part {number}\n{_CODE * 24}"}
        messages.append({"role": "assistant", "content": [{"type": "text", "text": "I will read the next."}, call]})
        messages.append({"role": "user", "content": [result]})
    return [*messages, {"role": "assistant", "content": [{"type": "text", "text": "Shall I go on?"}]}]


def _to_chat_message(message: Json) -> Json:
    first, *calls = message["content"]
    if first["type"] == "tool_result":
        return {"role": "tool", "tool_call_id": first["tool_use_id"], "content": first["content"]}
    chat_message = {"role": message["role"], "content": first["text"]}
    for call in calls:
        function = {"name": call["name"], "arguments": json.dumps(call["input"])}
        chat_message["tool_calls"] = [{"id": call["id"], "type": "function", "function": function}]
    return chat_message


def _to_chat_tool(tool: Json) -> Json:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


_TOOLS = [_make_tool(number) for number in range(TURN_TOOLS)]
_HISTORY = _make_history()
_CHAT_TOOLS = [_to_chat_tool(tool) for tool in _TOOLS]
_CHAT_HISTORY = [{"role": "system", "content": _SYSTEM}, *map(_to_chat_message, _HISTORY)]


def write_request(model: str, prompt: str, *, as_messages: bool) -> Json:
    """Return the request in Anthropic's Messages, or else the same conversation in Chat Completions."""
    request = {"model": model, "max_tokens": 4096, "stream": True}
    if not as_messages:
        return request | {"tools": _CHAT_TOOLS, "messages": [*_CHAT_HISTORY, {"role": "user", "content": prompt}]}
    system = [{"type": "text", "text": _SYSTEM} | _CACHE_MARK]
    last = {"role": "user", "content": [{"type": "text", "text": prompt} | _CACHE_MARK]}
    return request | {"system": system, "tools": _TOOLS, "messages": [*_HISTORY, last]}


def is_right(body: bytes, prompt: str, *, as_messages: bool) -> bool:
    """Return whether a stream has the whole text and the whole call."""
    try:
        events = [msgspec.json.decode(line[6:]) for line in body.splitlines() if line.startswith(b"data: {")]
        if as_messages:
            deltas = [event["delta"] for event in events if event["type"] == "content_block_delta"]
            text = "".join(delta.get("text", "") for delta in deltas)
            arguments = "".join(delta.get("partial_json", "") for delta in deltas)
        else:
            deltas = [choice["delta"] for event in events for choice in event["choices"]]
            calls = [call for delta in deltas for call in delta.get("tool_calls") or ()]
            text = "".join(delta.get("content") or "" for delta in deltas)
            arguments = "".join(call["function"].get("arguments") or "" for call in calls)
        return text == "".join(turn_text(prompt)) and json.loads(arguments) == json.loads("".join(turn_arguments()))
    except (ValueError, LookupError, TypeError):
        return False
