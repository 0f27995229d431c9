"""What Ollama demands of a request to `/api/chat` or `/api/generate`, and what it says that a model can do.

The sources are api/types.go and `ChatHandler` in server/routes.go, at https://github.com/ollama/ollama. Go ignores
unknown fields, and refuses a value of the wrong type.
"""

import base64
import binascii
from typing import Any, Required, TypedDict

from tests.support.provider import whole
from tests.support.strict.refusal import Refusal, demand
from tests.support.strict.typed import TypeCheck

# The first prefix that matches decides. Any other model can do everything.
_CAPABILITIES_BY_PREFIXES = {
    ("llama3.2-vision", "gemma3", "llava"): ["completion", "vision"],
    ("qwen2.5-coder",): ["completion", "tools", "insert"],
    ("llama3", "qwen2.5", "mistral"): ["completion", "tools"],
    ("qwen3:", "gpt-oss"): ["completion", "tools", "thinking"],
    ("",): ["completion", "tools", "thinking", "vision"],
}


class _Property(TypedDict, total=False):
    anyOf: "list[_Property]"
    type: str | list[str]
    description: str
    enum: list[Any]
    properties: "dict[str, _Property]"
    required: list[str]


class _Parameters(TypedDict, total=False):
    type: str
    required: list[str]
    properties: dict[str, _Property]


class _Function(TypedDict, total=False):
    name: Required[str]
    description: str
    parameters: _Parameters


class _Tool(TypedDict, total=False):
    type: str
    function: Required[_Function]


class _CalledFunction(TypedDict, total=False):
    index: int
    name: Required[str]
    arguments: dict[str, Any]


class _Call(TypedDict, total=False):
    id: str
    function: Required[_CalledFunction]


class _Message(TypedDict, total=False):
    role: Required[str]
    content: str
    thinking: str
    images: list[str]
    tool_calls: list[_Call]
    tool_name: str
    tool_call_id: str


class _Options(TypedDict, total=False):
    num_ctx: float
    num_predict: float
    seed: float
    top_k: float
    top_p: float
    min_p: float
    temperature: float
    repeat_penalty: float
    presence_penalty: float
    frequency_penalty: float
    stop: list[str]


class _Request(TypedDict, total=False):
    model: Required[str]
    messages: list[_Message]
    prompt: str
    suffix: str
    raw: bool
    stream: bool
    format: str | dict[str, Any]
    keep_alive: str | float
    tools: list[_Tool]
    options: _Options
    think: bool | str
    truncate: bool
    shift: bool
    logprobs: bool
    top_logprobs: int


_check_type = TypeCheck(is_open=True)


def serves(asked):
    return asked.path.endswith(("/api/chat", "/api/generate"))


def check(asked):
    body = asked.json
    _check_type(body, _Request)
    model = body["model"]
    capabilities = capabilities_of(model)
    demand(0 <= body.get("top_logprobs", 0) <= 20, "top_logprobs must be between 0 and 20")
    think = body.get("think")
    demand(think in (None, True, False, "low", "medium", "high", "max"), f"invalid think value: {think!r}")
    demand(not think or "thinking" in capabilities, f'"{model}" does not support thinking')
    demand(not body.get("tools") or "tools" in capabilities, f"{model} does not support tools")
    demand(not body.get("suffix") or "insert" in capabilities, f"{model} does not support insert")
    if body.get("raw"):
        # Ollama would ignore the suffix, since only the model's template can place it.
        has_template_fields = any(body.get(name) for name in ("template", "system", "context", "suffix"))
        demand(not has_template_fields, "raw mode does not support template, system, or context")
    for message in body.get("messages", ()):
        # No template renders any other role, so its text would be lost.
        demand(message["role"] in ("system", "user", "assistant", "tool"), f"unknown role {message['role']!r}")
        for image in message.get("images", ()):
            demand("vision" in capabilities, f"{model} does not support vision")
            _demand_base64(image)


def refusal_reply(message):
    return whole({"error": message}, 400)


def capabilities_of(model):
    return next(known for prefixes, known in _CAPABILITIES_BY_PREFIXES.items() if model.startswith(prefixes))


def _demand_base64(image):
    try:
        base64.b64decode(image, validate=True)
    except binascii.Error:
        raise Refusal("illegal base64 data") from None
