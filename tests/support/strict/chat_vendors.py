"""Each vendor's own rules for Chat Completions. "pydantic-ai" stands for that package's source."""

import re

from openai.types.chat.completion_create_params import CompletionCreateParamsStreaming

from tests.support.strict import chat_messages as chat
from tests.support.strict import openai_models, openai_schemas
from tests.support.strict.chat_templates import check_template
from tests.support.strict.openai_bounds import check_bounds
from tests.support.strict.refusal import demand
from tests.support.strict.typed import field_names
from tests.support.strict.vendors import UNKNOWN

_OPENAI_PARAMETERS = field_names(CompletionCreateParamsStreaming)
# src/groq/types/chat in https://github.com/groq/groq-python
_GROQ_PARAMETERS = """
    messages model citation_options compound_custom disable_tool_validation documents exclude_domains frequency_penalty
    function_call functions include_domains include_reasoning max_completion_tokens max_tokens n parallel_tool_calls
    presence_penalty reasoning_effort reasoning_format response_format search_settings seed service_tier stop stream
    stream_options temperature tool_choice tools top_p user
"""
_GROQ_MESSAGE_FIELDS = {
    "system": "role content name",
    "developer": "role content name",
    "user": "role content name",
    "assistant": "role content name function_call reasoning tool_calls",
    "tool": "role content tool_call_id name",
    "function": "role content name",
}
# src/mistralai/client/models in https://github.com/mistralai/client-python
_MISTRAL_PARAMETERS = """
    model messages temperature top_p max_tokens stream stop random_seed metadata response_format tools tool_choice
    presence_penalty frequency_penalty n prediction parallel_tool_calls reasoning_effort prompt_mode guardrails
    prompt_cache_key safe_prompt
"""
_MISTRAL_MESSAGE_FIELDS = {
    "system": "role content",
    "user": "role content",
    "assistant": "role content tool_calls prefix",
    "tool": "role content tool_call_id name",
}
# pydantic-ai, providers/mistral.py. The first pattern that matches decides.
_MISTRAL_EFFORTS = {
    r"mistral-large-(4|latest)": "low medium high",
    r"(zai-)?glm-": "low high max",
    r"deepseek-v4": "none low high xhigh max",
    r"mistral-small-(latest|2603)|mistral-medium(-latest|-3|-2604|$)|magistral-.*-latest": "none high",
}


def _check_openai(body):
    model = body["model"]
    _demand_known(body, _OPENAI_PARAMETERS, "Unrecognized request argument supplied")
    check_bounds(body, "CreateChatCompletionRequest")
    chat.demand_stop_limit(body, 4)  # openai/types/chat/completion_create_params.py
    chat.demand_call_ids(body, "(?s).{1,40}")  # https://github.com/BerriAI/litellm/issues/11392
    chat.demand_names(body, openai_schemas.NAME.pattern)
    for message in body["messages"]:  # https://github.com/microsoft/autogen/issues/4157
        demand(not re.search(r"[\s<|\\/>]", message.get("name") or ""), "Invalid 'name': it does not match pattern.")
    chat.demand_json_word(body)
    # https://github.com/zed-industries/zed/issues/32946
    demand(len(body.get("tools") or ()) <= 128, "Invalid 'tools': array too long.")
    for function in chat.functions_of(body):
        openai_schemas.check_parameters(function["name"], function.get("parameters"), strict=function.get("strict"))
    if chat.format_of(body) == "json_schema":
        given = body["response_format"]["json_schema"]
        openai_schemas.check_response_format(given["name"], given.get("schema", {}), strict=given.get("strict"))
    chat.demand_part_types(body, ("text", "image_url", "input_audio", "file", "refusal"))
    for part in chat.all_parts(body):
        _check_openai_part(part, model)
    _check_openai_model(body)


def _check_openai_part(part, model):
    # pydantic-ai, providers/openai.py and models/openai
    if part["type"] == "image_url":
        openai_models.check_image_url(part["image_url"]["url"], openai_models.IMAGE_TYPES)
    elif part["type"] == "input_audio":
        demand("audio" in model, "This model does not take audio.")
    elif part["type"] == "file" and "file_id" not in part["file"]:
        is_pdf = part["file"].get("file_data", "").startswith("data:application/pdf;base64,")
        demand(is_pdf, "Invalid file data: expected a base64 data URL with the type application/pdf.")
        demand(part["file"].get("filename"), "Missing required parameter: 'file.filename'.")


def _check_openai_model(body):
    # pydantic-ai, profiles/openai.py and providers/openai.py
    model = body["model"].lower()
    effort = body.get("reasoning_effort")
    demand(not re.match(r"(o[13]|gpt-[56][\d.]*)-(pro|codex)\b", model), "This model is only in v1/responses.")
    demand(effort != "max", "Unsupported value: the effort 'max' in Chat Completions.")
    openai_models.check_reasoning(body, effort, wants_logprobs=body.get("logprobs"))
    openai_models.check_output_limit(model, body.get("max_completion_tokens") or body.get("max_tokens"))
    if openai_models.is_reasoning_model(model):
        demand("max_tokens" not in body, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        demand(not body.get("stop"), "Unsupported parameter: 'stop' is not supported with this model.")
    refuses_tools = model.startswith(("gpt-5.4", "gpt-5.6", "gpt-6")) or (model.startswith("gpt-5.5") and effort)
    if refuses_tools and chat.functions_of(body):
        demand(not openai_models.will_reason(model, effort), "Function tools with reasoning need /v1/responses.")
    if model.startswith("o1-mini"):
        demand(not set(chat.roles_of(body)) & set(chat.SYSTEM_ROLES), "Unsupported value: 'messages[0].role'.")


def _check_azure(body):
    # pydantic-ai, providers/azure.py
    model = body["model"].lower()
    chat.demand_part_types(body, ("text", "image_url", "input_audio", "refusal"))
    if openai_models.reasoning_of(model):
        _check_openai(body)
    elif model.startswith(("mistral", "ministral", "magistral")):
        demand("max_completion_tokens" not in body, "Extra inputs are not permitted: max_completion_tokens")
        _check_mistral_order(body)


def _check_deepseek(body):
    model = body["model"]
    demand("developer" not in chat.roles_of(body), "Failed to deserialize the JSON body: unknown variant `developer`")
    chat.demand_only_functions(body)
    chat.demand_names(body, "[A-Za-z0-9_-]+")
    chat.demand_json_word(body)
    # https://github.com/rikkahub/rikkahub/issues/1433. Whether `deepseek-flash` reads images is not known.
    chat.demand_part_types(body, ("text", "image_url") if model == "deepseek-flash" else ("text",))
    for function in chat.functions_of(body):
        if function.get("parameters"):
            openai_schemas.check_object_root("Invalid schema for function", function["parameters"])
    demand((body.get("max_tokens") or 0) <= 393_216, "The valid range of max_tokens is [1, 393216]")
    # The rest is from pydantic-ai, providers/deepseek.py.
    demand(chat.format_of(body) != "json_schema", "This response_format type is unavailable now")
    default_thinking = "disabled" if model == "deepseek-chat" else "enabled"
    if body.get("thinking", {}).get("type", default_thinking) == "disabled":
        return
    demand(body.get("tool_choice", "auto") in ("auto", "none"), "Thinking mode does not support this tool_choice")
    for message in reversed(body["messages"]):
        if message["role"] == "user":
            break
        if message.get("tool_calls"):
            demand("reasoning_content" in message, "The `reasoning_content` must be passed back to the API.")


def _check_mistral(body):
    _demand_known(body, _MISTRAL_PARAMETERS.split(), "Extra inputs are not permitted")
    _demand_known_in_messages(body, _MISTRAL_MESSAGE_FIELDS, "Extra inputs are not permitted")
    chat.demand_only_functions(body)
    chat.demand_part_types(body, ("text", "image_url", "document_url", "file", "input_audio", "thinking", "reference"))
    for part in chat.all_parts(body):
        demand(part["type"] != "file" or "file_id" in part, "Field required: file_id")
    for function in chat.functions_of(body):
        demand("parameters" in function, "Field required: function.parameters")
    if body["model"].startswith(("codestral", "mistral-code", "voxtral")):  # pydantic-ai, providers/mistral.py
        has_image = any(part["type"] == "image_url" for part in chat.all_parts(body))
        demand(not has_image, "Image input is not enabled for this model")
    _check_mistral_order(body)
    efforts = next((known for pattern, known in _MISTRAL_EFFORTS.items() if re.match(pattern, body["model"])), "")
    _demand_effort(body, efforts.split())


def _check_mistral_order(body):
    chat.demand_call_ids(body, "[A-Za-z0-9]{9}")  # pydantic-ai, profiles/mistral.py
    # https://github.com/swarmauri/swarmauri-sdk/issues/276
    chat.demand_never_after(body, "system", ("assistant", "tool"))
    chat.demand_never_after(body, "user", ("tool",))  # pydantic-ai, models/mistral.py
    # https://github.com/NEKOparapa/AiNiee/issues/641
    last = body["messages"][-1]
    is_ready = last["role"] in ("user", "tool") or last.get("prefix")
    demand(is_ready, "Expected last role User or Tool (or Assistant with prefix True) for serving")
    for message in body["messages"]:
        if message["role"] == "assistant":  # pydantic-ai, models/mistral.py
            demand(message.get("content") or message.get("tool_calls"), "Assistant must have content or tool_calls.")


def _check_groq(body):
    # https://github.com/fanenr/chatbot/issues/21 and https://github.com/janhq/jan/issues/8136
    _demand_known(body, _GROQ_PARAMETERS.split(), "This property is unsupported")
    _demand_known_in_messages(body, _GROQ_MESSAGE_FIELDS, "This property is unsupported")
    # The SDK's completion_create_params.py gives these limits.
    chat.demand_only_functions(body)
    chat.demand_part_types(body, ("text", "image_url", "document"))
    chat.demand_stop_limit(body, 4)
    chat.demand_json_word(body)
    demand(body.get("n", 1) == 1, "'n' : number must be at most 1")
    demand(len(body.get("tools") or ()) <= 128, "'tools' : maximum number of items is 128")
    if body["model"].startswith("openai/gpt-oss"):
        _demand_effort(body, ("low", "medium", "high"))
    elif body["model"].startswith("qwen/qwen3"):
        _demand_effort(body, ("none", "default"))
    else:
        _demand_effort(body, ())
    # pydantic-ai, models/groq.py
    demand(chat.format_of(body) in (None, "text") or not body.get("tools"), "JSON mode cannot be combined with tools.")


def _check_openrouter(body):
    # OpenRouter hands the tools on to the model's maker: https://github.com/cecli-dev/cecli/issues/281
    if body["model"].startswith(("openai/", "anthropic/")):
        for function in chat.functions_of(body):
            openai_schemas.check_parameters(function["name"], function.get("parameters"), strict=False)


def _check_local_server(body):
    """These servers parse each earlier call's arguments for the template, and read no files."""
    chat.demand_only_functions(body)
    demand(all(part["type"] != "file" for part in chat.all_parts(body)), "Unsupported type of content 'file'.")
    for call in chat.all_calls(body):
        chat.demand_object_arguments(call["function"]["arguments"])
    check_template(body)


def _check_lmstudio(body):
    # https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/670 and /189
    demand(not isinstance(body.get("tool_choice"), dict), "Invalid tool_choice type: 'object'.")
    demand(chat.format_of(body) != "json_object", "'response_format.type' must be 'json_schema' or 'text'")
    _check_local_server(body)


def _check_llamacpp(body):
    # llama.cpp's server-common.cpp
    has_two_prefills = chat.roles_of(body)[-2:] == ["assistant", "assistant"]
    demand(not has_two_prefills, "Cannot have 2 or more assistant messages at the end of the list.")
    _check_local_server(body)


def _demand_known(fields, known, problem):
    for name in fields:
        demand(name in known, f"{problem}: {name}")


def _demand_known_in_messages(body, fields_by_role, problem):
    for message in body["messages"]:
        demand(message["role"] in fields_by_role, f"Unknown role '{message['role']}'.")
        _demand_known(message, fields_by_role[message["role"]].split(), problem)
        for call in message.get("tool_calls") or ():
            _demand_known(call, ("id", "type", "function", "index"), problem)
        for part in chat.parts_of(message):
            if part["type"] in ("text", "image_url"):
                _demand_known(part, ("type", part["type"]), problem)


def _demand_effort(body, efforts):
    effort = body.get("reasoning_effort")
    demand(effort is None or effort in efforts, f"The reasoning_effort '{effort}' is not supported with this model.")


CHECKS_BY_VENDOR = {
    "openai": _check_openai,
    "azure": _check_azure,
    "deepseek": _check_deepseek,
    "mistral": _check_mistral,
    "groq": _check_groq,
    "openrouter": _check_openrouter,
    "lmstudio": _check_lmstudio,
    "llamacpp": _check_llamacpp,
    "vllm": _check_local_server,
    UNKNOWN: check_template,
}
