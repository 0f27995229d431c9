"""This module notes each attempt of a request on its record.

A provider's message may quote the prompt, so a reason is built from the error's code, status and type alone.
"""

import time

from adapters.errors import CONTEXT_LENGTH_EXCEEDED, ErrorCode, GatewayError
from adapters.kinds import Request
from gateway.accounts.usage.record import Attempt, RequestRecord, get_record
from gateway.pipeline.hide import Blocked
from gateway.providers.gate import GateClosed, Refused
from gateway.providers.key_health import find_key_fault
from gateway.providers.provider import Provider

SUCCESS = ErrorCode.SUCCESS.value
CANCELLED = "cancelled"
MAX_ATTEMPTS = 100
MAX_TARGET_CHARACTERS = 200
MAX_REASON_CHARACTERS = 200

_REASON_BY_CODE = {
    ErrorCode.INVALID_INPUT: "The request was not accepted as it is.",
    ErrorCode.PERMISSION_DENIED: "Permission was denied.",
    ErrorCode.UNAVAILABLE_MODEL: "The model is not available.",
    ErrorCode.FILE_NOT_FOUND: "A file that the request needs was not found.",
    ErrorCode.RATE_LIMITED: "A rate limit was reached.",
    ErrorCode.INTERNAL_ERROR: "Hobgate or a plugin failed.",
    ErrorCode.PARSE_ERROR: "The reply could not be read.",
    ErrorCode.NETWORK_ERROR: "The provider could not be reached, or its reply broke off.",
    ErrorCode.TIMEOUT: "The call timed out.",
}


def note_attempt(request: Request, prefix: str, endpoint: str, code: str, reason: str, started_at: float) -> None:
    """Add an attempt to the request's record. `started_at` is a reading of `time.perf_counter`."""
    record = get_record(request)
    if record is None:
        return
    if len(record.attempts) >= MAX_ATTEMPTS:
        record.attempts.pop()  # The last attempt decided the outcome, so it takes the place of the one before it.
    target = f"{prefix}:{request.model[:MAX_TARGET_CHARACTERS]}"
    record.attempts.append(Attempt(target, endpoint, code, reason, time.perf_counter() - started_at))


def note_failure(request: Request, provider: Provider, error: GatewayError, started_at: float, endpoint: str) -> None:
    """Add an attempt that ended in `error` to the request's record."""
    note_attempt(request, provider.prefix, endpoint, error.code.value, _explain(error, provider), started_at)


def note_broken_reply(request: Request, error: GatewayError) -> None:
    """Correct the last attempt, which began to answer and then failed."""
    record = get_record(request)
    if record and record.attempts and record.attempts[-1].code == SUCCESS:
        reason = f"The reply began, and then failed. {_REASON_BY_CODE[error.code]}"
        record.attempts[-1] = record.attempts[-1]._replace(code=error.code.value, reason=reason)


def explain_outcome(record: RequestRecord, error: Exception) -> str:
    """Return why a whole request failed. The record must already have the error's code."""
    for attempt in reversed(record.attempts):
        if attempt.code == record.code and attempt.reason:
            return attempt.reason
    if isinstance(error, GatewayError) and not record.attempts and not error.provider_status:
        if error.code is ErrorCode.UNAVAILABLE_MODEL and error.param == "model":
            return "No model or alias has this name."
        if error.code is ErrorCode.RATE_LIMITED and record.key and record.key.tokens_per_minute:
            return "The limit of tokens a minute of the client's key does not allow it."
    return _REASON_BY_CODE[ErrorCode(record.code)]


def _explain(error: GatewayError, provider: Provider) -> str:
    """Return why an attempt failed."""
    if isinstance(error, GateClosed):
        return "The model is remote, and the gate is shut."
    if isinstance(error, Refused | Blocked):
        # Hobgate wrote this message, and its first sentence names only a client's key or the kinds of value found.
        first_sentence = error.message.partition(". ")[0].rstrip(".")
        return f"{first_sentence[: MAX_REASON_CHARACTERS - 1]}."
    if not provider.is_set_up:
        return "The provider is not set up."
    sentences = []
    if error.provider_status:
        sentences.append(f"The provider answered {error.provider_status}.")
    sentences.append(_describe_cause(error))
    if error.retry_after:
        sentences.append(f"The wait is {error.retry_after:.6g} s.")
    return " ".join(filter(None, sentences))


def _describe_cause(error: GatewayError) -> str:
    """Return a sentence on the kind of failure, or "" if the provider's status says it all."""
    if error.type == CONTEXT_LENGTH_EXCEEDED:
        return "The prompt is too long for the model."
    if not error.provider_status:
        is_over_budget = error.type == "insufficient_quota"
        return "The budget of the client's key does not allow it." if is_over_budget else _REASON_BY_CODE[error.code]
    if error.code is ErrorCode.NETWORK_ERROR:
        return ""
    fault = find_key_fault(error)
    return fault.value if fault else _REASON_BY_CODE[error.code]
