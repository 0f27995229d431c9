"""This module turns any exception that a route raises into a `GatewayError`, logs it, and replies with it."""

import logging

from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Scope

from adapters.errors import ErrorCode, GatewayError, invalid_input
from gateway.api.refusals import count_refusal
from gateway.api.replies import error_response
from gateway.storage.disk_errors import describe_full_disk

log = logging.getLogger(__name__)
HANDLED_EXCEPTIONS = (GatewayError, HTTPException, RequestValidationError, ClientDisconnect, TimeoutError, Exception)
_PATH_ADVICE = (
    "The base URL of an OpenAI client should end in /v1, and that of an Anthropic, Gemini or Ollama client should not. "
    "/docs lists the routes."
)


class ErrorDetail(BaseModel):
    message: str
    type: str
    param: str | None
    code: ErrorCode
    retryable: bool


class Failure(BaseModel):
    """Every error has this body, except on the paths of a dialect with its own shape of errors."""

    error: ErrorDetail


async def handle_failure(request: Request, error: Exception) -> Response:
    """Reply to an exception. FastAPI calls this function for each of `HANDLED_EXCEPTIONS`."""
    if isinstance(error, GatewayError):
        count_refusal(request.app.state.service.state, request.scope, error)
    response = error_response(log_and_convert(error, request.scope), request.scope)
    if isinstance(error, HTTPException):
        response.headers.update(error.headers or {})
    return response


def log_and_convert(error: Exception, scope: Scope) -> GatewayError:
    """Log an exception, and return the error that the client should see.

    For an expected error the log gets only the code, since a provider's message can quote a prompt.
    """
    request_id = scope["request_id"]
    client_error = _to_gateway_error(error, scope)
    if client_error.code is ErrorCode.INTERNAL_ERROR:
        log.error("%s failed unexpectedly", request_id, exc_info=error)
    elif isinstance(error, TimeoutError) and not str(error):
        log.error("%s timed out", request_id, exc_info=error)
    else:
        log.info("%s %s %r: %d %s", request_id, scope["method"], scope["path"], client_error.status, client_error.code)
    return client_error


def _to_gateway_error(error: Exception, scope: Scope) -> GatewayError:
    """Describe an exception in words that are safe to show. An unexpected one only points to the server's log."""
    match error:
        case GatewayError():
            return error
        case HTTPException(status_code=404):
            return GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is nothing at {scope['path']}. {_PATH_ADVICE}")
        case HTTPException():
            message = f"{scope['method']} {scope['path']}: {error.detail}. /docs lists the routes."
            return GatewayError(ErrorCode.INVALID_INPUT, message, status=error.status_code)
        case RequestValidationError():
            first_problem = error.errors()[0]
            # The location begins with the part of the request, such as "query", which the field's name leaves out.
            param = ".".join(map(str, first_problem["loc"][1:]))
            return invalid_input(f"`{param}`: {first_problem['msg']}.", param)
        case ClientDisconnect():
            return invalid_input("The request body was cut off.")
        case TimeoutError():
            cause = str(error) or f"The server's log has the details under {scope['request_id']}."
            return GatewayError(ErrorCode.TIMEOUT, f"Hobgate timed out while serving {scope['path']}. {cause}")
        case _:
            disk_problem = describe_full_disk(error)
            if disk_problem:
                return GatewayError(ErrorCode.INTERNAL_ERROR, f"Hobgate cannot write a file: {disk_problem}.")
            message = f"Hobgate failed unexpectedly. The server's log has the details under {scope['request_id']}."
            return GatewayError(ErrorCode.INTERNAL_ERROR, message)
