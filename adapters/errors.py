"""The ten codes, the one exception that carries them, and the way from any failure to a code."""

import re
from enum import StrEnum
from json import JSONDecodeError
from typing import NamedTuple

import msgspec

CONTEXT_LENGTH_EXCEEDED = "context_length_exceeded"


class ErrorCode(StrEnum):
    SUCCESS = "success"
    INVALID_INPUT = "invalid_input"
    PERMISSION_DENIED = "permission_denied"
    UNAVAILABLE_MODEL = "unavailable_model"
    FILE_NOT_FOUND = "file_not_found"
    RATE_LIMITED = "rate_limited"
    INTERNAL_ERROR = "internal_error"
    PARSE_ERROR = "parse_error"
    NETWORK_ERROR = "network_error"
    TIMEOUT = "timeout"

    @property
    def retryable(self) -> bool:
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
    """A failure fit to show a client. The message names the cause and what to do."""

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
        usual_status, usual_type = _STATUS_AND_TYPE[code]
        self.code = code
        self.message = message
        self.status = status or usual_status
        self.type = type or ("authentication_error" if status == 401 else usual_type)
        self.param = param
        self.retry_after = retry_after
        self.limits: dict[str, str] = {}
        """The provider's rate-limit headers."""
        self.provider_status: int | None = None
        """The HTTP status that the provider answered with, if this error stands for such an answer."""

    def __str__(self) -> str:
        return self.message

    @property
    def retryable(self) -> bool:
        return self.code.retryable

    def reworded(self, message: str) -> "GatewayError":
        """A copy with another message. One error can reach several requests, so none is changed in place."""
        copy = GatewayError(
            self.code, message, status=self.status, type=self.type, param=self.param, retry_after=self.retry_after
        )
        copy.limits = self.limits
        copy.provider_status = self.provider_status
        return copy


def invalid_input(message: str, param: str | None = None) -> GatewayError:
    return GatewayError(ErrorCode.INVALID_INPUT, message, param=param)


def missing_extra(feature: str, extra: str) -> GatewayError:
    commands = f"`uv sync --extra {extra}` in a clone, or install `hobgate[{extra}]`"
    return GatewayError(
        ErrorCode.UNAVAILABLE_MODEL, f"{feature} is not installed. Run {commands}, and restart Hobgate."
    )


class Classification(NamedTuple):
    code: ErrorCode
    retryable: bool


def classify_error(error: BaseException | str) -> Classification:
    """Map an exception or a message to a code, and say whether the same call may succeed if tried again."""
    if isinstance(error, GatewayError):
        return Classification(error.code, error.retryable)
    code = _code_of_message(error) if isinstance(error, str) else _code_of_exception(error)
    code = code or ErrorCode.INTERNAL_ERROR
    return Classification(code, code.retryable)


def code_of_status(status: int, message: str = "") -> ErrorCode:
    """The code for a provider's HTTP status. Some report a bad key or an unknown model as 400."""
    if status == 400:
        if _BAD_KEY.search(message):
            return ErrorCode.PERMISSION_DENIED
        if _UNKNOWN_MODEL.search(message):
            return ErrorCode.UNAVAILABLE_MODEL
    if status in _CODE_BY_STATUS:
        return _CODE_BY_STATUS[status]
    return ErrorCode.INVALID_INPUT if 400 <= status < 500 else ErrorCode.NETWORK_ERROR


def is_context_overflow(message: str) -> bool:
    return _CONTEXT_OVERFLOW.search(message) is not None


def _any_of(*patterns: str) -> re.Pattern[str]:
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
    r"input token count.{0,40}exceeds",
)
_STATUS_IN_TEXT = _any_of(r"(?:^|\b(?:http|status|code|error)\W{0,3})([45]\d\d)\b")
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
    if status := _STATUS_IN_TEXT.search(message):
        return code_of_status(int(status[1]), message)
    return next((code for pattern, code in _CODE_BY_WORDS if pattern.search(message)), None)


def _code_of_exception(error: BaseException) -> ErrorCode | None:
    for kind, code in _CODE_BY_TYPE:
        if isinstance(error, kind):
            return code
    # HTTP clients and SDKs share no base class, but they agree on these attributes and on their class names.
    for holder in (error, getattr(error, "response", None)):
        status = getattr(holder, "status_code", None) or getattr(holder, "status", None)
        if isinstance(status, int) and status >= 400:
            return code_of_status(status, str(error))
    class_names = " ".join(kind.__name__ for kind in type(error).__mro__)
    return _code_of_message(class_names) or _code_of_message(str(error))
