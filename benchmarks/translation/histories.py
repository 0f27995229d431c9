"""This module writes a coding agent's history in each dialect. A turn is a request, two calls and their results."""

import json
from collections.abc import Callable
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]
Request: TypeAlias = tuple[str, Json]
"""A request is a path and a body."""

# Most providers refuse this name and these ids, so the repairs are measured too.
_NAME = "files.read"
_IDS = ("functions.read:0", "functions.read:1")
_ARGUMENTS = {"path": "harbour/tides.py"}
_SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}}}
_TEXT = "High tide is at six. " * 10


def _write_chat(model: str, turns: int) -> Request:
    function = {"name": _NAME, "arguments": json.dumps(_ARGUMENTS)}
    calls = [{"id": call_id, "type": "function", "function": function} for call_id in _IDS]
    turn = [
        {"role": "user", "content": _TEXT},
        {"role": "assistant", "content": _TEXT, "tool_calls": calls},
        *({"role": "tool", "tool_call_id": call_id, "content": _TEXT} for call_id in _IDS),
    ]
    tools = [{"type": "function", "function": {"name": _NAME, "parameters": _SCHEMA}}]
    return "/v1/chat/completions", {"model": model, "messages": turn * turns, "tools": tools}


def _write_responses(model: str, turns: int) -> Request:
    call = {"type": "function_call", "name": _NAME, "arguments": json.dumps(_ARGUMENTS)}
    turn = [
        {"role": "user", "content": _TEXT},
        {"role": "assistant", "content": _TEXT},
        *(call | {"call_id": call_id} for call_id in _IDS),
        *({"type": "function_call_output", "call_id": call_id, "output": _TEXT} for call_id in _IDS),
    ]
    tools = [{"type": "function", "name": _NAME, "parameters": _SCHEMA}]
    return "/v1/responses", {"model": model, "input": turn * turns, "tools": tools, "store": False}


def _write_messages(model: str, turns: int) -> Request:
    calls = [{"type": "tool_use", "id": call_id, "name": _NAME, "input": _ARGUMENTS} for call_id in _IDS]
    results = [{"type": "tool_result", "tool_use_id": call_id, "content": _TEXT} for call_id in _IDS]
    turn = [
        {"role": "user", "content": _TEXT},
        {"role": "assistant", "content": [{"type": "text", "text": _TEXT}, *calls]},
        {"role": "user", "content": results},
    ]
    tools = [{"name": _NAME, "input_schema": _SCHEMA}]
    return "/v1/messages", {"model": model, "max_tokens": 100, "messages": turn * turns, "tools": tools}


def _write_ollama(model: str, turns: int) -> Request:
    calls = [{"function": {"name": _NAME, "arguments": _ARGUMENTS}} for _ in _IDS]
    turn = [
        {"role": "user", "content": _TEXT},
        {"role": "assistant", "content": _TEXT, "tool_calls": calls},
        *({"role": "tool", "content": _TEXT} for _ in _IDS),
    ]
    tools = [{"type": "function", "function": {"name": _NAME, "parameters": _SCHEMA}}]
    return "/api/chat", {"model": model, "messages": turn * turns, "tools": tools, "stream": False}


def _write_gemini(model: str, turns: int) -> Request:
    calls = [{"functionCall": {"name": _NAME, "args": _ARGUMENTS}} for _ in _IDS]
    results = [{"functionResponse": {"name": _NAME, "response": {"output": _TEXT}}} for _ in _IDS]
    turn = [
        {"role": "user", "parts": [{"text": _TEXT}]},
        {"role": "model", "parts": [{"text": _TEXT}, *calls]},
        {"role": "user", "parts": results},
    ]
    tools = [{"functionDeclarations": [{"name": _NAME, "parametersJsonSchema": _SCHEMA}]}]
    return f"/v1beta/models/{model}:generateContent", {"contents": turn * turns, "tools": tools}


WRITERS: dict[str, Callable[[str, int], Request]] = {
    "Chat Completions": _write_chat,
    "Responses": _write_responses,
    "Messages": _write_messages,
    "Ollama": _write_ollama,
    "Gemini": _write_gemini,
}
