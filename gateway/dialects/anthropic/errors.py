"""This module writes errors in Anthropic's shape."""

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.dialects.openai_chat.errors import error_body as openai_error_body
from gateway.dialects.overflow import anthropic_wording, client_message

_ERROR_TYPES_BY_STATUS = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


def error_body(error: GatewayError) -> Json:
    """Return Anthropic's error object, with the `code`, `param` and `retryable` of Hobgate's other errors."""
    default_type = "api_error" if error.status >= 500 else "invalid_request_error"
    error_type = _ERROR_TYPES_BY_STATUS.get(error.status, default_type)
    details = openai_error_body(error)["error"]
    return {
        "type": "error",
        "error": details | {"type": error_type, "message": client_message(error, anthropic_wording)},
    }
