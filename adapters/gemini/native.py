"""This module puts back into a request what only a client of Gemini's own dialect can have sent."""

from adapters.gemini import PROTOCOL
from adapters.profile import Profile
from adapters.request import ChatRequest, Json, Native

THINKING_NOTE = "_thinkingConfig"
"""This note on a request holds the client's own `thinkingConfig`. Every request of Gemini's dialect has it."""
CALLING_MODE_NOTE = "_functionCallingConfig"
"""This note on a request holds a mode of calling functions that `ToolChoice` has no word for."""
ENUM_NOTE = "_enumSchema"
"""This note on a request holds the schema of a `text/x.enum` answer, which other models give inside a JSON object."""
JSON_RESPONSE_NOTE = "_is_json"
"""This note on a tool's result says that its text is the whole `response` object."""
MEDIA_TYPE_NOTE = "_mimeType"
"""This note on an image gives the media type of a file that is known by its address."""


def with_native_fields(fields: Json, native: Native) -> Json:
    """Return an object of the request together with the client's fields that Hobgate has no word for."""
    native_fields = native.get(PROTOCOL)
    if not native_fields:
        return fields
    return _merge(fields, {name: value for name, value in native_fields.items() if not name.startswith("_")})


def restore_request_fields(body: Json, request: ChatRequest, profile: Profile) -> Json:
    """Return a request's body with the client's own settings."""
    notes = request.native.get(PROTOCOL)
    if not notes:
        return body
    body = with_native_fields(body, request.native)
    if CALLING_MODE_NOTE in notes and "toolConfig" in body:
        body = _merge(body, {"toolConfig": {"functionCallingConfig": notes[CALLING_MODE_NOTE]}})
    config = dict(body.pop("generationConfig", {}))
    if ENUM_NOTE in notes:
        config |= {"responseMimeType": "text/x.enum", "responseJsonSchema": notes[ENUM_NOTE]}
    translated = config.pop("thinkingConfig", {})
    if notes.get(THINKING_NOTE) and profile.thinking != "none":
        config["thinkingConfig"] = _fit_thinking_config(notes[THINKING_NOTE], translated, request)
    return body | {"generationConfig": config} if config else body


def _fit_thinking_config(original: Json, translated: Json, request: ChatRequest) -> Json:
    """Return the client's `thinkingConfig`, unless an alias has led it to a model that needs the translated amount."""
    budget_tokens = original.get("thinkingBudget")
    if budget_tokens or (budget_tokens == 0 and request.reasoning_effort == "none"):
        return original
    amount_names = ("thinkingBudget", "thinkingLevel")
    others = {name: value for name, value in original.items() if name not in amount_names}
    return others | {name: translated[name] for name in amount_names if name in translated}


def _merge(fields: Json, additions: Json) -> Json:
    """Return the fields with the additions. An object that is in both gets the members of both."""
    merged = dict(fields)
    for name, value in additions.items():
        if isinstance(value, dict) and isinstance(merged.get(name), dict):
            value = _merge(merged[name], value)
        merged[name] = value
    return merged
