"""The body of an error reply, in each dialect's shape."""

from adapters.errors import GatewayError
from adapters.request import Json

_ANTHROPIC_TYPES = {
    401: "authentication_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    504: "timeout_error",
}


def error_body(error: GatewayError) -> Json:
    return {
        "error": {
            "message": error.message,
            "type": error.type,
            "param": error.param,
            "code": error.code.value,
            "retryable": error.retryable,
        }
    }


def anthropic_error_body(error: GatewayError) -> Json:
    kind = _ANTHROPIC_TYPES.get(error.status, "api_error" if error.status >= 500 else "invalid_request_error")
    return {"type": "error", "error": error_body(error)["error"] | {"type": kind}}
