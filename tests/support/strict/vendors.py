"""Tells which vendor a request was meant for, when every row leads to the same fake, and how that vendor refuses."""

from tests.support.rows import KEYS

UNKNOWN = "unknown"
"""A user's own server. It is held to the structure of OpenAI's API, and may be sent anything that it does not know."""

_VENDORS_BY_VARIABLE = {
    "OPENAI_API_KEY": "openai",
    "XAI_API_KEY": "xai",
    "DEEPSEEK_API_KEY": "deepseek",
    "OPENROUTER_API_KEY": "openrouter",
    "GROQ_API_KEY": "groq",
    "MISTRAL_API_KEY": "mistral",
    "LMSTUDIO_API_KEY": "lmstudio",
    "VLLM_API_KEY": "vllm",
    "LLAMACPP_API_KEY": "llamacpp",
}
_VENDORS_BY_HEADER = {f"Bearer {KEYS[variable]}": vendor for variable, vendor in _VENDORS_BY_VARIABLE.items()}


def vendor_of(asked):
    if asked.headers.get("api-key") or asked.path.startswith("/openai/"):
        return "azure"
    return _VENDORS_BY_HEADER.get(asked.headers.get("authorization"), UNKNOWN)


def vendor_error(asked, message):
    """Return the body and the status of a refusal, or None if the vendor's have the protocol's usual form."""
    match vendor_of(asked):
        case "xai":  # The recording xai/error-400-model shows this form.
            return {"code": "invalid-argument", "error": message}, 400
        case "lmstudio":  # https://github.com/lmstudio-ai/lmstudio-bug-tracker/issues/189
            return {"error": message}, 400
        case "llamacpp":  # The recording llamacpp/error-400-context shows this form.
            return {"error": {"code": 400, "message": message, "type": "invalid_request_error"}}, 400
        case "vllm":  # `ErrorResponse` in vLLM's entrypoints/openai
            return {"error": {"message": message, "type": "BadRequestError", "param": None, "code": 400}}, 400
        case "openrouter":
            return {"error": {"code": 400, "message": message}}, 400
        case "mistral" if message.startswith(("Extra inputs", "Field required")):  # The SDK's `HTTPValidationError`
            return {"object": "error", "message": {"detail": [{"msg": message}]}, "type": "invalid_request_error"}, 422
        case "mistral":
            return {"object": "error", "message": message, "type": "invalid_request_error"}, 400
    return None
