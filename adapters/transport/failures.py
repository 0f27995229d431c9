"""This module turns a provider's failures, in whatever shape they come, into `GatewayError`."""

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
    is_account_problem,
    is_context_overflow,
)

MAX_MESSAGE_CHARACTERS = 2000
PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError)
"""Code that reads a reply raises one of these when the reply does not have the expected shape."""

_SECONDS_PER_UNIT_BY_HEADER = {"retry-after-ms": 0.001, "retry-after": 1}


def http_failure(status: int, body: bytes, headers: Mapping[str, str]) -> GatewayError:
    """Return the error for a response whose status is not 2xx. `headers` is read by lower-case names."""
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
    retry_after = _retry_after_from_headers(headers)
    if retry_after is not None:
        error.retry_after = retry_after
    error.limits = rate_limits(headers)
    error.provider_status = status
    error.is_final = headers.get("x-should-retry", "").lower() == "false"
    return error


def rate_limits(headers: Mapping[str, str]) -> dict[str, str]:
    """Return the rate-limit headers that are safe to pass on to a client, under the provider's own names."""
    return {
        name: value
        for name, value in headers.items()
        if "ratelimit" in name and value.isascii() and value.isprintable()
    }


def reported_failure(document: Any, status: int | None = None) -> GatewayError:
    """Return the error for a provider's error document.

    An error in the middle of a stream has no HTTP `status`. The document's own `code` is then used, if it is one.
    """
    details = _error_details(document)
    provider_message = _error_message(details, document)
    searchable_text = f"{details.get('type', '')} {details.get('code', '')} {provider_message[:MAX_MESSAGE_CHARACTERS]}"
    stated_code = details.get("code")
    if not status and isinstance(stated_code, int) and 400 <= stated_code < 600:
        status = stated_code
    code = _error_code(status, searchable_text)
    is_overflow = code is ErrorCode.INVALID_INPUT and is_context_overflow(searchable_text)
    opening = f"The provider answered {status}" if status else "The provider reported an error"
    param = details.get("param")
    return GatewayError(
        code,
        _shorten(f"{opening}: {provider_message}"),
        status=_status_for_client(code, status, searchable_text),
        type=CONTEXT_LENGTH_EXCEEDED if is_overflow else None,
        param=param if isinstance(param, str) else None,
        retry_after=_retry_after_from_body(details),
    )


def truncated_reply() -> GatewayError:
    """Return the error for a reply that stopped before its end."""
    return GatewayError(ErrorCode.NETWORK_ERROR, "The provider's reply broke off before its end. Try again.")


def aborted_reply(reason: str) -> GatewayError:
    """Return the error for a reply whose finish reason is a failure.

    If such a reply were passed on as `stop`, it would end a client's tool loop with no explanation.
    """
    return GatewayError(ErrorCode.NETWORK_ERROR, f"The provider gave up on the reply ({reason}). Try again.")


def unreadable_reply(error: BaseException) -> GatewayError:
    """Return the `parse_error` for an exception that was raised while a reply was being read."""
    cause = f"The provider's reply could not be read ({type(error).__name__}: {error})."
    return GatewayError(ErrorCode.PARSE_ERROR, f"{cause} Check the row's `base_url` and `protocol`.")


@contextmanager
def reading_reply() -> Iterator[None]:
    """Report a reply of an unexpected shape as the provider's `parse_error`, and not as a bug of ours."""
    try:
        yield
    except PARSE_ERRORS as error:
        raise unreadable_reply(error) from error


def drop_tracebacks(error: BaseException) -> None:
    """Detach the frames from an expected failure and from its causes.

    aiohttp and aiohappyeyeballs keep an error in an object that the error's own traceback leads to. Such a cycle would
    keep every frame of the request, and its prompt, until the next garbage collection.
    """
    pending: list[BaseException | None] = [error]
    while pending:
        current = pending.pop()
        if current is not None and current.__traceback__:
            current.__traceback__ = None
            pending += [current.__cause__, current.__context__]


def _error_details(document: Any) -> dict[str, Any]:
    """Return the object that holds the error's message, type and code, wherever the provider has put it."""
    if isinstance(document, list) and document:
        document = document[0]
    if not isinstance(document, dict):
        return {}
    error = document.get("error")
    if isinstance(error, dict):
        return error
    if error:
        return {"message": error} | document
    return document


def _error_message(details: dict[str, Any], document: Any) -> str:
    """Return the provider's own words for an error, or its whole document if no field holds them."""
    match details:
        case {"message": str(message), "metadata": {"raw": str(upstream_message)}}:
            # OpenRouter's own message only says that the provider behind it has failed.
            return f"{message}: {upstream_message}"
        case _:
            pass
    for name in ("message", "Message", "detail"):
        if details.get(name):
            return str(details[name])
    return str(document or "no reason")


def _shorten(message: str) -> str:
    """Cut a long message at a space, so that a key which the provider echoes is either gone or whole for redaction."""
    if len(message) <= MAX_MESSAGE_CHARACTERS:
        return message
    return message[:MAX_MESSAGE_CHARACTERS].rpartition(" ")[0]


def _error_code(status: int | None, text: str) -> ErrorCode:
    """Return our code for a provider's error, from its status if it has one and from the words of its document."""
    # Vendors send these with 400, 412, 429 or 500, though neither another request nor a wait would help. A 422 comes
    # from a validator that quotes the request.
    if status != 422 and is_account_problem(text):
        return ErrorCode.PERMISSION_DENIED
    if status == 413 and "rate_limit_exceeded" in text:  # Groq says so of a request over the plan's tokens a minute.
        return ErrorCode.RATE_LIMITED
    if status not in (402, 429) and is_context_overflow(text):
        return ErrorCode.INVALID_INPUT
    if status:
        return code_of_status(status, text)
    code = classify_error(text).code
    # These two codes would blame Hobgate or the user's files for the provider's own trouble.
    if code in (ErrorCode.INTERNAL_ERROR, ErrorCode.FILE_NOT_FOUND):
        return ErrorCode.NETWORK_ERROR
    return code


def _status_for_client(code: ErrorCode, provider_status: int | None, text: str) -> int | None:
    """Return the status that the client should get, or None if the code's usual status will do."""
    if code is ErrorCode.PERMISSION_DENIED and provider_status in (400, 401):
        return 403 if provider_status == 400 and is_account_problem(text) else 401
    if code is ErrorCode.INVALID_INPUT and provider_status in (409, 413):
        return provider_status
    return None


def _retry_after_from_body(details: dict[str, Any]) -> float | None:
    """Return the seconds to wait that Google gives in an error's body, as in `"retryDelay": "7s"`."""
    entries = details.get("details")
    if not isinstance(entries, list):
        return None
    for entry in entries:
        with suppress(*PARSE_ERRORS):
            seconds = float(entry["retryDelay"].removesuffix("s"))
            if math.isfinite(seconds):
                return max(seconds, 0)
    return None


def _retry_after_from_headers(headers: Mapping[str, str]) -> float | None:
    """Return the seconds to wait that the headers give, either as a duration or as a date."""
    for name, seconds_per_unit in _SECONDS_PER_UNIT_BY_HEADER.items():
        with suppress(ValueError):
            seconds = float(headers.get(name, "")) * seconds_per_unit
            if math.isfinite(seconds):
                return max(seconds, 0)
    with suppress(ValueError):
        retry_at = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(retry_at.timestamp() - time.time(), 0)
    return None
