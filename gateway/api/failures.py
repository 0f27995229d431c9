"""Turns whatever a route raises into the one shape of errors."""

import logging

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.api.replies import error_response
from gateway.storage.causes import describe_full_disk

log = logging.getLogger(__name__)
HANDLED = (GatewayError, HTTPException, RequestValidationError, ClientDisconnect, TimeoutError, Exception)


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: ErrorCode
    retryable: bool


class Failure(BaseModel):
    """The body of every error."""

    error: ErrorDetail


async def handle_failure(request: Request, error: Exception) -> Response:
    response = error_response(log_and_convert(error, request.scope), request.scope)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def log_and_convert(error: Exception, scope: Scope) -> GatewayError:
    """The error to show the client. The log gets its code only, since a provider's message can quote a prompt."""
    shown = _shown(error, scope)
    if shown.code is ErrorCode.INTERNAL_ERROR:
        log.error("%s failed unexpectedly", scope["request_id"], exc_info=error)
    elif isinstance(error, TimeoutError) and not str(error):
        log.error("%s timed out", scope["request_id"], exc_info=error)
    else:
        log.info("%s %s %r: %d %s", scope["request_id"], scope["method"], scope["path"], shown.status, shown.code)
    return shown


def _shown(error: Exception, scope: Scope) -> GatewayError:
    match error:
        case GatewayError():
            return error
        case HTTPException(status_code=404):
            hint = "A client's base URL should end in /v1, and /docs lists the routes."
            return GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is nothing at {scope['path']}. {hint}")
        case HTTPException():
            message = f"{scope['method']} {scope['path']}: {error.detail}. /docs lists the routes."
            return GatewayError(ErrorCode.INVALID_INPUT, message, status=error.status_code)
        case RequestValidationError():
            first = error.errors()[0]
            param = ".".join(map(str, first["loc"][1:]))
            return invalid_input(f"`{param}`: {first['msg']}.", param)
        case ClientDisconnect():
            return invalid_input("The request body was cut off.")
        case TimeoutError():
            cause = str(error) or f"The server's log has the details under {scope['request_id']}."
            return GatewayError(ErrorCode.TIMEOUT, f"Hobgate timed out while serving {scope['path']}. {cause}")
        case _:
            if shortage := describe_full_disk(error):
                return GatewayError(ErrorCode.INTERNAL_ERROR, f"Hobgate cannot write a file: {shortage}.")
            message = f"Hobgate failed unexpectedly. The server's log has the details under {scope['request_id']}."
            return GatewayError(ErrorCode.INTERNAL_ERROR, message)
