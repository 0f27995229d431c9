"""This module defines the error codes and the one exception that carries them, and maps any failure to a code."""

import re
from enum import StrEnum
from json import JSONDecodeError
from typing import NamedTuple

import msgspec

CONTEXT_LENGTH_EXCEEDED = "context_length_exceeded"
"""An `invalid_input` error has this `type` when the prompt does not fit in the model's context."""
MAX_ACCOUNT_MESSAGE_CHARACTERS = 300


class ErrorCode(StrEnum):
    """Each code names an outcome of a request by what the caller can do about them."""

    SUCCESS = "success"
    """The request succeeded. Logs use this code, and no `GatewayError` can have it."""
    INVALID_INPUT = "invalid_input"
    """The request itself is wrong, or asks for something that the model cannot do."""
    PERMISSION_DENIED = "permission_denied"
    """A key is missing, wrong or out of money, or a policy forbids the request."""
    UNAVAILABLE_MODEL = "unavailable_model"
    """The model does not exist, or its provider is not set up."""
    FILE_NOT_FOUND = "file_not_found"
    """A file or a stored object that the request needs does not exist."""
    RATE_LIMITED = "rate_limited"
    """The provider or the gateway has too many requests at present."""
    INTERNAL_ERROR = "internal_error"
    """Hobgate or a plugin failed in a way that it did not expect."""
    PARSE_ERROR = "parse_error"
    """The provider's reply, or the model's output, could not be read."""
    NETWORK_ERROR = "network_error"
    """The provider could not be reached, failed on its side, or broke off its reply."""
    TIMEOUT = "timeout"
    """A wait ran out of time."""

    @property
    def retryable(self) -> bool:
        """Return whether the same request may succeed if it is sent again."""
        return self in _RETRYABLE


_RETRYABLE = {ErrorCode.RATE_LIMITED, ErrorCode.PARSE_ERROR, ErrorCode.NETWORK_ERROR, ErrorCode.TIMEOUT}
_STATUS_AND_TYPE = {
    ErrorCode.INVALID_INPUT: (400, "invalid_request_error"),
    ErrorCode.PERMISSION_DENIED: (403, "permission_error"),
    ErrorCode.UNAVAILABLE_MODEL: (404, "not_found_error"),
    ErrorCode.FILE_NOT_FOUND: (404, "not_found_error"),
    ErrorCode.RATE_LIMITED: (429, "rate_limit_error"),
    ErrorCode.INTERNAL_ERROR: (500, "server_error"),
    ErrorCode.PARSE_ERROR: (502, "server_error"),
    ErrorCode.NETWORK_ERROR: (502, "server_error"),
    ErrorCode.TIMEOUT: (504, "server_error"),
}


class GatewayError(Exception):
    """This exception stands for a failure that a client may be shown. It is the only one that an adapter should raise.

    `code` decides whether the gateway tries again. `message` should name the cause and say what to do about it.
    `status` and `type` are the HTTP status and the `type` field of the error reply, and default to the usual ones for
    the code. `param` names the request's field that is at fault. `retry_after` is the number of seconds to wait before
    another try.
    """

    def __init__(
        self,
        code: ErrorCode,
        message: str,
        *,
        status: int | None = None,
        type: str | None = None,
        param: str | None = None,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(message)
        default_status, default_type = _STATUS_AND_TYPE[code]
        if status == 401:
            default_type = "authentication_error"
        self.code = code
        self.message = message
        self.status = status or default_status
        self.type = type or default_type
        self.param = param
        self.retry_after = retry_after
        self.limits: dict[str, str] = {}
        """This mapping holds the provider's rate-limit headers."""
        self.provider_status: int | None = None
        """This is the HTTP status that the provider answered with, if this error stands for such an answer."""
        self.is_final = False
        """True means that the provider has said not to send the request again, whatever the code."""

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        """Return whether the same request may succeed if it is sent again."""
        return self.code.retryable and not self.is_final

    def reworded(self, message: str) -> "GatewayError":
        """Return a copy with another message. One error can reach several requests, so none is changed in place."""
        copy = GatewayError(
            self.code, message, status=self.status, type=self.type, param=self.param, retry_after=self.retry_after
        )
        copy.limits = self.limits
        copy.provider_status = self.provider_status
        copy.is_final = self.is_final
        return copy


def invalid_input(message: str, param: str | None = None) -> GatewayError:
    """Return the error for a wrong request. `param` names the field that is at fault."""
    return GatewayError(ErrorCode.INVALID_INPUT, message, param=param)


def missing_extra(feature: str, extra: str) -> GatewayError:
    """Return the error for a feature whose optional dependencies are missing. It says how to install `extra`."""
    commands = f"`uv sync --extra {extra}` in a clone, or install `hobgate[{extra}]`"
    return GatewayError(
        ErrorCode.UNAVAILABLE_MODEL, f"{feature} is not installed. Run {commands}, and restart Hobgate."
    )


class Classification(NamedTuple):
    """This tuple holds a failure's code, and whether the same call may succeed if it is tried again."""

    code: ErrorCode
    retryable: bool


def classify_error(error: BaseException | str) -> Classification:
    """Map an exception or a message to a code, and say whether the same call may succeed if it is tried again.

    A failure that nothing here recognises is an `internal_error`.
    """
    if isinstance(error, GatewayError):
        return Classification(error.code, error.retryable)
    code = _code_of_message(error) if isinstance(error, str) else _code_of_exception(error)
    code = code or ErrorCode.INTERNAL_ERROR
    return Classification(code, code.retryable)


def code_of_status(status: int, message: str = "") -> ErrorCode:
    """Return the code for a provider's HTTP error status.

    The provider's `message` matters because some providers report a bad key or an unknown model as 400.
    """
    if status == 400:
        if _BAD_KEY.search(message):
            return ErrorCode.PERMISSION_DENIED
        if _UNKNOWN_MODEL.search(message):
            return ErrorCode.UNAVAILABLE_MODEL
    if status in _CODE_BY_STATUS:
        return _CODE_BY_STATUS[status]
    return ErrorCode.INVALID_INPUT if 400 <= status < 500 else ErrorCode.NETWORK_ERROR


def is_context_overflow(message: str) -> bool:
    """Return whether a provider's message says that the prompt is too long for the model's context."""
    return _CONTEXT_OVERFLOW.search(message) is not None


def is_account_problem(message: str) -> bool:
    """Return whether a provider's message says that the account is out of money, closed, or barred from the model."""
    # A long message may go on to quote the prompt, which can be about accounts too.
    return _ACCOUNT_PROBLEM.search(message[:MAX_ACCOUNT_MESSAGE_CHARACTERS]) is not None


def _any_of(*patterns: str) -> re.Pattern[str]:
    """Return a regular expression that matches any of the patterns, in upper or lower case."""
    return re.compile("|".join(patterns), re.IGNORECASE)


_CODE_BY_STATUS = {
    401: ErrorCode.PERMISSION_DENIED,
    402: ErrorCode.PERMISSION_DENIED,
    403: ErrorCode.PERMISSION_DENIED,
    404: ErrorCode.UNAVAILABLE_MODEL,
    408: ErrorCode.TIMEOUT,
    410: ErrorCode.UNAVAILABLE_MODEL,
    424: ErrorCode.NETWORK_ERROR,
    429: ErrorCode.RATE_LIMITED,
    504: ErrorCode.TIMEOUT,
}
_BAD_KEY = _any_of(r"(invalid|incorrect|missing)[ _](x-)?api[ _-]?key", r"api[ _]key (is )?(not valid|invalid|expired)")
_UNKNOWN_MODEL = _any_of(
    r"\bmodel([ :]{1,8}+\S{1,200})?[ _](is |was )?(not[ _]found|does not exist|not exist)",
    r"\b(unknown|invalid|unavailable|no such)[ _]model\b",
    r"model (identifier|id|name) is invalid|not a valid model|supported (api )?model names",
    r"model\b.{0,80}\b(decommissioned|end of its life)",
)
_CONTEXT_OVERFLOW = _any_of(
    r"context[ _](length|window|size)[ _](has been |is )?exceeded",
    r"(exceeds?|longer than|larger than|greater than).{0,60}context[ _](length|window|size|limit)",
    r"maximum (context|prompt) length|(prompt|input) (is )?too long|context overflow",
    r"(input|prompt) token count.{0,40}exceeds",  # Gemini, GitHub Copilot
    r"input tokens exceed the configured limit|reduce the length of the (messages|input|prompt)",  # OpenAI, Groq
    r"exceeds? (the )?maximum (allowed )?input length|longer than the maximum model length",  # OpenRouter, vLLM
    r"context window exceeds limit|exceeded model token limit|prompt exceeds max length",  # MiniMax, Moonshot, Z.ai
    r"range of input length should be|too many input tokens|tokens_limit_reached",  # Alibaba, Bedrock, GitHub Models
    r"number of input tokens exceeds|too many total text bytes",  # Nova and Claude on Bedrock
    r"`inputs` (tokens \+ `max_new_tokens` must be|must have less than)",  # Text Generation Inference
    r"too many tokens: (total number|size limit)|when context (the )?overflows",  # Cohere, LM Studio
    r"but the configured context size is|exceed_context_size_error|too large to process.{0,60}batch size",  # llama.cpp
)
# Ordinary rate limits mention quotas, plans and billing too, so none of those words is enough.
_ACCOUNT_PROBLEM = _any_of(
    r"insufficient[ _](quota|balance|credits?|funds)|balance is (too low|insufficient)|余额不足",
    r"credits are depleted|out of credits|used all available credits|requires more credits",
    r"billing[ _](error|hard[ _]limit|not[ _]active)|enable billing|payment[ _](required|instrument)|arrearage",
    r"(reached|exceeded) (your|its) (specified|monthly) .{0,20}(usage|spend|spending) (limit|cap)",
    r"budget (has been )?exceeded|budget_exceeded|blocked_api_access|exceeded_current_quota_error",
    r"\b(account|organization)( \S{1,80})? (has been|is) (disabled|deactivated|suspended|restricted|not active)",
    r"organization must be verified|model_terms_required|\boperation not allowed",
    r"location is not supported|unsupported[ _]countr(y|ies)|not available in your country",
)
_STATUS_IN_TEXT = _any_of(r"(?:^|\b(?:http|status|code|error)\W{0,3})([45]\d\d)\b")
# The first pattern that matches a message gives its code, so the more specific patterns come first.
_CODE_BY_WORDS = [
    (_CONTEXT_OVERFLOW, ErrorCode.INVALID_INPUT),
    (_any_of(r"rate.?limit|too many requests|quota|throttl|resource.?exhausted"), ErrorCode.RATE_LIMITED),
    (_any_of(r"timed? ?out|deadline.?exceeded"), ErrorCode.TIMEOUT),
    (_BAD_KEY, ErrorCode.PERMISSION_DENIED),
    (
        _any_of(r"unauthori[sz]ed|forbidden|permission|authenticat|access.?denied"),
        ErrorCode.PERMISSION_DENIED,
    ),
    (_UNKNOWN_MODEL, ErrorCode.UNAVAILABLE_MODEL),
    (_any_of(r"no such file|file.?not.?found"), ErrorCode.FILE_NOT_FOUND),
    (
        _any_of(r"connect|network|unreachable|\bdns\b|name resolution|overloaded|unavailable|bad gateway"),
        ErrorCode.NETWORK_ERROR,
    ),
    (_any_of(r"\bpars(e|ing)|decode|(invalid|malformed) json|expecting value"), ErrorCode.PARSE_ERROR),
    (_any_of(r"invalid|bad.?request|validation|unsupported|not support"), ErrorCode.INVALID_INPUT),
]
_CODE_BY_TYPE: list[tuple[type[BaseException] | tuple[type[BaseException], ...], ErrorCode]] = [
    (TimeoutError, ErrorCode.TIMEOUT),
    (FileNotFoundError, ErrorCode.FILE_NOT_FOUND),
    (PermissionError, ErrorCode.PERMISSION_DENIED),
    (ConnectionError, ErrorCode.NETWORK_ERROR),
    ((JSONDecodeError, UnicodeDecodeError, msgspec.DecodeError), ErrorCode.PARSE_ERROR),
]


def _code_of_message(message: str) -> ErrorCode | None:
    """Return the code for the HTTP status that a message mentions, or else for its words."""
    status_match = _STATUS_IN_TEXT.search(message)
    if status_match:
        return code_of_status(int(status_match[1]), message)
    for pattern, code in _CODE_BY_WORDS:
        if pattern.search(message):
            return code
    return None


def _code_of_exception(error: BaseException) -> ErrorCode | None:
    """Return the code for an exception. Its type decides first, then its HTTP status, its class names and its text."""
    for exception_type, code in _CODE_BY_TYPE:
        if isinstance(error, exception_type):
            return code
    # HTTP clients and SDKs share no base class, but they agree on these attributes and on their class names.
    for source in (error, getattr(error, "response", None)):
        status = getattr(source, "status_code", None) or getattr(source, "status", None)
        if isinstance(status, int) and status >= 400:
            return code_of_status(status, str(error))
    class_names = " ".join(base.__name__ for base in type(error).__mro__)
    return _code_of_message(class_names) or _code_of_message(str(error))
