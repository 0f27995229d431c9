"""This module writes the bodies of requests to Ollama's `/api/chat` and `/api/generate`."""

from adapters import tokens
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.kinds import CompletionRequest, TextRequest
from adapters.ollama.native import PROTOCOL, restore_native_fields, with_native_fields
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    ChatRequest,
    ImagePart,
    Json,
    Message,
    OpaquePart,
    SystemMessage,
    Tool,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.translate.calls import arguments_object
from adapters.translate.fit import METADATA_FIELDS, dropped_fields, refuse_untranslatable, unsupported
from adapters.translate.media import inline_file
from adapters.translate.schemas import SchemaBudget, inline_references

# A client can send these settings of Ollama's beside the OpenAI ones.
_PASSTHROUGH_FIELDS = ("keep_alive", "think")
_PASSTHROUGH_OPTIONS = ("num_ctx", "top_k", "min_p", "repeat_penalty")
_SAMPLING_OPTIONS = ("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty")
# Prose takes about 4 bytes a token. The estimate is cautious because too small a context is an error, while too
# large a context only costs memory.
_BYTES_PER_TOKEN = 2
# The context leaves this much room for the answer if the request sets no limit.
DEFAULT_ANSWER_TOKENS = 4096


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    output_format: Json | str | None = None
    if request.response_format:
        output_format = request.response_format.schema or "json"
    fields = {
        "model": request.model,
        "messages": _write_messages(request),
        "tools": _write_tools(request.callable_tools) or None,
        "format": output_format,
        "think": _write_think(request.reasoning_effort, profile),
        "logprobs": request.logprobs or None,
        "top_logprobs": request.top_logprobs,
        "stream": request.options.stream,
        # By default Ollama cuts a prompt that is too long, and forgets its start during a long answer.
        "truncate": False,
        "shift": False,
    }
    body = without_nulls(fields)
    for name in _PASSTHROUGH_FIELDS:
        if name in request.extra:
            body[name] = request.extra[name]
    body["options"] = {"num_ctx": _choose_context_size(_measure_prompt(body), request, profile)} | _write_options(
        request
    )
    restore_native_fields(body, request.native)

    dropped = []
    if request.tool_choice and request.tool_choice.mode == "required":
        dropped.append("tool_choice")
    if "tools" in body and request.parallel_tool_calls is False:
        dropped.append("parallel_tool_calls")
    if any(tool.strict for tool in request.callable_tools):
        dropped.append("tools.strict")
    dropped += dropped_fields(request, reads=("options", *_PASSTHROUGH_FIELDS, *_PASSTHROUGH_OPTIONS))
    return body, dropped


def write_completion_request(request: CompletionRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the body of a request with one prompt, and the names of the parameters that were left out of it."""
    prompt_size = tokens.measure_json([request.prompts, request.suffix])
    fields = {
        "model": request.model,
        "prompt": request.prompts[0],
        "suffix": request.suffix,
        # Only the model's template can place a suffix. Without one, the template would make a chat of the prompt.
        "raw": not request.suffix,
        "logprobs": None if request.logprobs is None else True,
        "top_logprobs": request.logprobs or None,
        "keep_alive": request.extra.get("keep_alive"),
        "options": {"num_ctx": _choose_context_size(prompt_size, request, profile)} | _write_options(request),
        "stream": request.options.stream,
        "truncate": False,
        "shift": False,
    }
    body = without_nulls(fields)
    restore_native_fields(body, request.native)
    unreported_names = ("keep_alive", "options", *_PASSTHROUGH_OPTIONS, *METADATA_FIELDS)
    return body, [name for name in request.extra if name not in unreported_names]


def _write_options(request: TextRequest) -> Json:
    """Return Ollama's `options`. If the client sent an `options` object, its values override the others."""
    client_options = request.extra.get("options", {})
    if not isinstance(client_options, dict):
        raise invalid_input("`options` must be an object.", "options")
    options = {name: getattr(request, name) for name in _SAMPLING_OPTIONS}
    options["num_predict"] = request.max_tokens
    for name in _PASSTHROUGH_OPTIONS:
        options[name] = request.extra.get(name)
    return without_nulls(options | client_options)


def _measure_prompt(body: Json) -> tokens.Size:
    messages_without_images = [message | {"images": None} for message in body["messages"]]
    image_count = sum(len(message.get("images", ())) for message in body["messages"])
    return tokens.measure_json([messages_without_images, body.get("tools")], image_count)


def _choose_context_size(prompt_size: tokens.Size, request: TextRequest, profile: Profile) -> int:
    """Return a context size, in tokens, with room for the prompt and the answer, within the profile's bounds.

    The size grows in powers of two, because Ollama reloads the model for each new size.
    """
    answer_tokens = request.max_tokens or DEFAULT_ANSWER_TOKENS
    needed_tokens = tokens.likely(prompt_size, _BYTES_PER_TOKEN) + answer_tokens
    if needed_tokens <= profile.min_context:
        return min(profile.min_context, profile.max_context)
    next_power_of_two = 1 << (needed_tokens - 1).bit_length()
    return min(next_power_of_two, profile.max_context)


def _write_think(effort: str | None, profile: Profile) -> bool | str | None:
    """Return the `think` field, which is a level for a model that has levels, and on or off for any other."""
    if effort is None:
        return None
    if profile.efforts:
        return effort
    return effort != "none"


def _write_messages(request: ChatRequest) -> list[Json]:
    tool_names_by_call_id: dict[str | None, str] = {}
    messages = []
    for message in request.messages:
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                tool_names_by_call_id[call.id] = call.name
        images = [inline_file(part, request).base64 for part in message.parts if isinstance(part, ImagePart)]
        images += [part.native[PROTOCOL]["base64"] for part in message.parts if isinstance(part, OpaquePart)]
        fields = _write_role_fields(message, tool_names_by_call_id)
        fields["content"] = message.text
        fields["images"] = images or None
        messages.append(with_native_fields(without_nulls(fields), message.native))
    return messages


def _write_role_fields(message: Message, tool_names_by_call_id: dict[str | None, str]) -> Json:
    """Return a message's role, and the fields that only messages of that role have."""
    match message:
        case SystemMessage():
            return {"role": "system"}
        case UserMessage():
            return {"role": "user"}
        case AssistantMessage():
            calls = [_write_call(call) for call in message.tool_calls]
            return {"role": "assistant", "thinking": message.reasoning, "tool_calls": calls or None}
        case ToolMessage():
            tool_name = tool_names_by_call_id.get(message.call_id, message.name)
            return {"role": "tool", "tool_name": tool_name, "tool_call_id": message.call_id}


def _write_call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_object(call)}
    return with_native_fields({"id": call.id, "function": function}, call.native)


def _write_tools(tools: list[Tool]) -> list[Json]:
    """Return the tools' definitions. Their schemas share one budget for the expansion of references."""
    budget = SchemaBudget()
    return [_write_tool(tool, budget) for tool in tools]


def _write_tool(tool: Tool, budget: SchemaBudget) -> Json:
    # Ollama drops `$ref` from a tool's parameters, so each reference is replaced with its target.
    parameters = inline_references(tool.parameters or {"type": "object", "properties": {}}, budget)
    _fit_to_go_types(parameters)
    function = {"name": tool.name, "description": tool.description or "", "parameters": parameters}
    return with_native_fields({"type": "function", "function": function}, tool.native)


def _fit_to_go_types(root: Json) -> None:
    """Change, in place, the forms of JSON Schema that Ollama's structs cannot hold. One of them fails the request."""
    pending = [root]
    while pending:
        schema = pending.pop()
        # Draft 3 marks a property with `required: true`.
        if not isinstance(schema.get("required", []), list):
            del schema["required"]
        properties = schema.get("properties")
        if isinstance(properties, dict):
            schema["properties"] = {name: _to_object(one) for name, one in properties.items() if one is not False}
            pending += schema["properties"].values()
        branches = schema.get("anyOf")
        if isinstance(branches, list):
            schema["anyOf"] = [_to_object(branch) for branch in branches if branch is not False]
            pending += schema["anyOf"]


def _to_object(schema: object) -> Json:
    """Return a schema as an object. The schema `true` accepts anything, as `{}` does."""
    return schema if isinstance(schema, dict) else {}
