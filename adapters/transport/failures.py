"""Providers' failures, in whatever shape they come, as `GatewayError`."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

from adapters import jsontext
from adapters.errors import (
    CONTEXT_LENGTH_EXCEEDED,
    ErrorCode,
    GatewayError,
    classify_error,
    code_of_status,
    is_context_overflow,
)

_MAX_MESSAGE = 2000
PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError)


def http_failure(status: int, body: bytes, headers: Mapping[str, str]) -> GatewayError:
    """The error for a reply whose status is not 2xx. `headers` is read by lower-case names."""
    if status < 400:
        return GatewayError(
            ErrorCode.NETWORK_ERROR,
            f"The provider answered with a redirect ({status}). Hobgate follows none: correct `base_url`.",
        )
    try:
        document = jsontext.decode(body)
    except ValueError:
        document = " ".join(body.decode(errors="replace").split())
    error = reported_failure(document, status)
    if (seconds := _retry_after(headers)) is not None:
        error.retry_after = seconds
    error.limits = rate_limits(headers)
    error.provider_status = status
    return error


def rate_limits(headers: Mapping[str, str]) -> dict[str, str]:
    """The rate-limit headers, under the provider's own names."""
    return {n: value for n, value in headers.items() if "ratelimit" in n and value.isascii() and value.isprintable()}


def reported_failure(document: Any, status: int | None = None) -> GatewayError:
    """The error for a provider's error document. One in a stream has no `status` but what it holds itself."""
    details = _details(document)
    message = str(details.get("message") or details.get("Message") or details.get("detail") or document or "no reason")
    clues = f"{details.get('type', '')} {details.get('code', '')} {message[:_MAX_MESSAGE]}"
    stated = details.get("code")
    status = status or (stated if isinstance(stated, int) and 400 <= stated < 600 else None)
    code = _code(status, clues)
    message = f"The provider {f'answered {status}' if status else 'reported an error'}: {message}"
    return GatewayError(
        code,
        # Cut at a space, so that a key which the provider echoes is either gone or whole for redaction.
        message if len(message) <= _MAX_MESSAGE else message[:_MAX_MESSAGE].rpartition(" ")[0],
        status=_status_to_keep(code, status),
        type=CONTEXT_LENGTH_EXCEEDED if code is ErrorCode.INVALID_INPUT and is_context_overflow(clues) else None,
        param=param if isinstance(param := details.get("param"), str) else None,
        retry_after=_retry_delay(details),
    )


def truncated_reply() -> GatewayError:
    return GatewayError(ErrorCode.NETWORK_ERROR, "The provider's reply broke off before its end. Try again.")


def aborted_reply(reason: str) -> GatewayError:
    """A reply that ended as a failure. Passed on as `stop`, it would end a tool loop without a word."""
    return GatewayError(ErrorCode.NETWORK_ERROR, f"The provider gave up on the reply ({reason}). Try again.")


@contextmanager
def reading_reply() -> Iterator[None]:
    """Report a reply of an unexpected shape as the provider's `parse_error`, not as a bug of ours."""
    try:
        yield
    except PARSE_ERRORS as error:
        raise unreadable_reply(error) from error


def unreadable_reply(error: BaseException) -> GatewayError:
    cause = f"The provider's reply could not be read ({type(error).__name__}: {error})."
    return GatewayError(ErrorCode.PARSE_ERROR, f"{cause} Check the row's `base_url` and `protocol`.")


def drop_tracebacks(error: BaseException) -> None:
    """Detach the frames from an expected failure and from its causes.

    aiohttp and aiohappyeyeballs keep an error in an object that the error's own traceback leads to. Such a cycle would
    keep every frame of the request, and its prompt, until the next garbage collection.
    """
    pending: list[BaseException | None] = [error]
    while pending:
        link = pending.pop()
        if link is not None and link.__traceback__:
            link.__traceback__ = None
            pending += [link.__cause__, link.__context__]


def _details(document: Any) -> dict[str, Any]:
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return {}
    error = document.get("error")
    if isinstance(error, dict):
        return error
    return {"message": error} | document if error else document


def _code(status: int | None, clues: str) -> ErrorCode:
    if status != 429 and is_context_overflow(clues):
        return ErrorCode.INVALID_INPUT
    if "insufficient_quota" in clues:  # OpenAI's 429 for an empty account, which no waiting mends.
        return ErrorCode.PERMISSION_DENIED
    if status:
        return code_of_status(status, clues)
    code = classify_error(clues).code
    return ErrorCode.NETWORK_ERROR if code in (ErrorCode.INTERNAL_ERROR, ErrorCode.FILE_NOT_FOUND) else code


def _status_to_keep(code: ErrorCode, status: int | None) -> int | None:
    if code is ErrorCode.PERMISSION_DENIED and status in (400, 401):
        return 401
    return status if code is ErrorCode.INVALID_INPUT and status in (409, 413) else None


def _retry_delay(details: dict[str, Any]) -> float | None:
    """Google says how long to wait in the body, as in `"retryDelay": "7s"`."""
    entries = details.get("details")
    for entry in entries if isinstance(entries, list) else ():
        with suppress(ValueError, TypeError, LookupError, AttributeError):
            if math.isfinite(seconds := float(entry["retryDelay"].removesuffix("s"))):
                return max(seconds, 0)
    return None


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if math.isfinite(seconds := float(headers.get(name, "")) * unit):
                return max(seconds, 0)
    with suppress(ValueError):
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    return None
