"""This module writes errors in the shape of Google's APIs, which https://google.aip.dev/193 describes."""

import math

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.dialects.overflow import client_message, gemini_wording

_STATUS_NAMES = {
    401: "UNAUTHENTICATED",
    403: "PERMISSION_DENIED",
    404: "NOT_FOUND",
    408: "DEADLINE_EXCEEDED",
    409: "ABORTED",
    429: "RESOURCE_EXHAUSTED",
    500: "INTERNAL",
    504: "DEADLINE_EXCEEDED",
}


def error_body(error: GatewayError) -> Json:
    """Return Google's error object. Hobgate's own code is the `reason` in its details."""
    message = client_message(error, gemini_wording)
    default_name = "UNAVAILABLE" if error.status >= 500 else "INVALID_ARGUMENT"
    status_name = _STATUS_NAMES.get(error.status, default_name)
    return {"error": {"code": error.status, "message": message, "status": status_name, "details": _list_details(error)}}


def _list_details(error: GatewayError) -> list[Json]:
    metadata = {"retryable": str(error.retryable).lower()}
    if error.param:
        metadata["param"] = error.param
    details = [_write_detail("ErrorInfo", reason=error.code.name, domain="hobgate", metadata=metadata)]
    if error.retry_after is not None:
        details.append(_write_detail("RetryInfo", retryDelay=f"{math.ceil(error.retry_after)}s"))
    return details


def _write_detail(type_name: str, **fields: object) -> Json:
    return {"@type": f"type.googleapis.com/google.rpc.{type_name}", **fields}
