"""What the Gemini API demands of a `generateContent` request.

The facts about each model are from pydantic-ai 2.84, `profiles/google.py` and `models/google.py`, unless a comment
gives another source.
"""

import re

from google.genai import types
from pydantic import ConfigDict, ValidationError, alias_generators, create_model

from tests.support.provider import whole
from tests.support.strict.refusal import Refusal, demand

PATH = re.compile(r"/(?:models|tunedModels)/([^/:]+):(?:generateContent|streamGenerateContent)")
# The SDK's types refuse unknown fields, as the API does, and take each name in both of its spellings.
Request = create_model(
    "Request",
    __config__=ConfigDict(alias_generator=alias_generators.to_camel, populate_by_name=True, extra="forbid"),
    contents=(list[types.Content], ...),
    model=(str | None, None),
    system_instruction=(types.Content | None, None),
    generation_config=(types.GenerationConfig | None, None),
    tools=(list[types.Tool] | None, None),
    tool_config=(types.ToolConfig | None, None),
    safety_settings=(list[types.SafetySetting] | None, None),
    cached_content=(str | None, None),
    continuation_token=(bytes | None, None),
    service_tier=(str | None, None),
)

BEFORE_GEMINI_3 = r"gemini-[12]\.|gemma"
WITHOUT_THINKING = r"gemini-1\.|gemini-2\.0|gemma-[23]|gemini-2\.5-flash-image"
WITHOUT_TOOLS = r"gemma-[23]|-image|nano-banana"
# https://github.com/LibreChat-AI/agents/pull/323 and https://github.com/cline/cline/issues/12521
WITHOUT_PREFILL = r"gemini-3\.5-flash-lite|gemini-3\.[6-9]|gemini-[4-9]"
THINKING_LEVELS = {
    r"gemini-3\.1-flash(-lite)?-image|gemma-4": ("MINIMAL", "HIGH"),
    r"nano-banana": ("MINIMAL", "MEDIUM", "HIGH"),
    r"gemini-3-pro": ("LOW", "HIGH"),
    r"gemini-4-(hydrogen|neon)": ("LOW", "MEDIUM", "HIGH", "XHIGH"),
    r"gemini-3\.1-pro|gemini-3\.[78]-flash|gemini-4": ("LOW", "MEDIUM", "HIGH"),
    r"gemini-2\.5": (),
    r"": ("MINIMAL", "LOW", "MEDIUM", "HIGH"),
}
# https://ai.google.dev/api/generate-content#generationconfig
RANGES = {"temperature": (0, 2), "top_p": (0, 1), "candidate_count": (1, 8), "logprobs": (0, 20)}
RANGES |= {"seed": (-(2**31), 2**31 - 1), "max_output_tokens": (1, 2**31 - 1)}
MAX_STOP_SEQUENCES = 5
# https://ai.google.dev/api/caching#Blob
MEDIA_TYPES = r"image/(png|jpeg|webp|gif|heic|heif|avif|bmp|tiff)|(audio|video|text)/.+|application/(pdf|json|rtf)"
OFFICE_TYPES = r"application/(msword|vnd\.ms-excel|vnd\.openxmlformats-officedocument\.(wordprocessing|spreadsheet).+)"
RESULT_MEDIA_TYPES = ("image/png", "image/jpeg", "image/webp", "application/pdf", "text/plain")


def serves(asked):
    return PATH.search(asked.path) is not None


def refusal_reply(message):
    return whole({"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}, 400)


def check(asked):
    model = PATH.search(asked.path)[1]
    try:
        request = Request.model_validate_json(asked.body)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        raise Refusal(f"Invalid JSON payload received. {first['loc']}: {first['msg']}") from None
    config = request.generation_config or types.GenerationConfig()
    _check_contents(request.contents, model)
    _check_calls(request.contents, model)
    _check_tools(request, config, model)
    _check_config(config, model)
    _check_thinking(config.thinking_config, model)
    if request.system_instruction:
        demand(not re.search("gemma-[23]", model), "Developer instruction is not enabled for this model")
    if request.cached_content:
        has_own_prefix = request.system_instruction or request.tools or request.tool_config
        demand(not has_own_prefix, "Tool config, tools and system instruction should not be set with cached content.")


def _check_contents(contents, model):
    demand(contents, "contents is not specified")
    for content in contents:
        # google-genai, `Content.role`.
        demand(content.role in (None, "user", "model"), "Please use a valid role: user, model.")
        demand(content.parts, "contents.parts must not be empty.")
        for part in content.parts:
            has_data = part.model_fields_set - {"thought", "thought_signature"}
            demand(has_data, "required oneof field 'data' must have one initialized field")
            if part.inline_data:
                _check_media_type(part.inline_data.mime_type or "", model)
    if contents[-1].role == "model":
        demand(not re.search(WITHOUT_PREFILL, model), "Requests ending with a model turn are not supported.")


def _check_media_type(media_type, model):
    reads_office_file = re.fullmatch(OFFICE_TYPES, media_type) and not re.search(BEFORE_GEMINI_3, model)
    demand(reads_office_file or re.fullmatch(MEDIA_TYPES, media_type), f"Unsupported MIME type: {media_type}")


def _check_calls(contents, model):
    """https://ai.google.dev/gemini-api/docs/function-calling"""
    calls = []
    previous_role = "model"
    has_unsigned_step = False
    for content in contents:
        results = [part.function_response for part in content.parts if part.function_response]
        demand(calls or not results, "A function response turn must come immediately after a function call turn.")
        is_answered = sorted(result.name or "" for result in results) == sorted(call.name for call in calls)
        demand(is_answered, "The function response parts must equal the function call parts of the turn before.")
        for result in results:
            _check_result(result, calls, model)
        calls = [part.function_call for part in content.parts if part.function_call]
        if calls:
            demand(content.role == "model", "A function call must be in a turn of the model.")
            demand(previous_role != "model", "A function call turn must come immediately after a user turn.")
            # A signature goes back on the part that it came on, so this cannot know which part must have it.
            has_unsigned_step = has_unsigned_step or not any(part.thought_signature for part in content.parts)
        elif content.role != "model" and not results:
            has_unsigned_step = False
        previous_role = content.role
    # Only the current turn is checked: https://ai.google.dev/gemini-api/docs/thought-signatures
    if re.search(r"gemini-[3-9]", model):
        demand(not has_unsigned_step, "Function call is missing a thought_signature in functionCall parts.")


def _check_result(result, calls, model):
    demand(result.response is not None, "function_response.response: required")
    demand(not result.id or result.id in [call.id for call in calls], "function_response.id matches no function call")
    for part in result.parts or ():
        demand(not re.search(BEFORE_GEMINI_3, model), "Multimodal function responses are not supported by this model.")
        if part.inline_data:
            demand(part.inline_data.mime_type in RESULT_MEDIA_TYPES, "Unsupported MIME type in a function response.")


def _check_tools(request, config, model):
    functions = [function for tool in request.tools or () for function in tool.function_declarations or ()]
    names = [function.name for function in functions]
    demand(len(set(names)) == len(names), "Duplicate function declaration found.")
    for function in functions:
        # google-genai, `FunctionDeclaration`.
        demand(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}", function.name or ""), "Invalid function name.")
        schema = function.parameters_json_schema
        if schema is not None:
            demand(function.parameters is None, "parameters and parameters_json_schema are mutually exclusive.")
            demand(schema.get("type") == "object", "parameters_json_schema must describe an object.")
    wants_json = config.response_mime_type == "application/json"
    if functions:
        demand(not re.search(WITHOUT_TOOLS, model), "Function calling is not enabled for this model")
        is_old = re.search(BEFORE_GEMINI_3, model)
        demand(not (wants_json and is_old), "Function calling with a response mime type of JSON is unsupported")
    calling = request.tool_config and request.tool_config.function_calling_config
    if calling:
        demand(functions, "Function calling config is set without function_declarations.")
        demand(not (wants_json and calling.mode == "ANY"), "Forced function calling with JSON output is unsupported")
        # google-genai, `FunctionCallingConfig`.
        if calling.allowed_function_names:
            demand(calling.mode in ("ANY", "VALIDATED"), "allowed_function_names needs the mode ANY.")
            demand(set(calling.allowed_function_names) <= set(names), "allowed_function_names must be declared.")


def _check_config(config, model):
    for name, (lowest, highest) in RANGES.items():
        value = getattr(config, name)
        demand(value is None or lowest <= value <= highest, f"{name} must be in the range [{lowest}, {highest}].")
    demand(len(config.stop_sequences or ()) <= MAX_STOP_SEQUENCES, "the number of stop_sequences must not exceed 5")
    if config.presence_penalty or config.frequency_penalty:
        demand(re.search(r"gemini-1\.|gemini-2\.0", model), "Penalty is not enabled for this model")
    demand(not config.logprobs or config.response_logprobs, "logprobs needs response_logprobs.")
    if config.response_json_schema is not None:
        demand(config.response_mime_type, "A response schema needs a response mime type.")
    if config.response_mime_type == "application/json":
        demand(not re.search("gemma-[23]", model), "JSON mode is not enabled for this model")


def _check_thinking(thinking, model):
    if thinking is None:
        return
    budget = thinking.thinking_budget
    demand(not re.search(WITHOUT_THINKING, model), "Thinking is not enabled for this model")
    demand(budget is None or thinking.thinking_level is None, "You can only set one of thinking budget and level.")
    if thinking.thinking_level:
        levels = next(levels for pattern, levels in THINKING_LEVELS.items() if re.search(pattern, model))
        demand(thinking.thinking_level in levels, "This thinking level is not supported for this model.")
    if budget is None or budget == -1:
        return
    demand("gemma" not in model, "Thinking budget is not supported for this model")
    if "-pro" in model:
        demand(128 <= budget <= 32_768, f"Budget {budget} is invalid. This model only works in thinking mode.")
    elif "2.5-flash" in model:
        lowest = 512 if "lite" in model else 1
        demand(budget == 0 or lowest <= budget <= 24_576, f"Please choose a value between {lowest} and 24576")
