"""This module calls a backend, and turns its failures into errors that a client may see."""

import logging
from collections.abc import Callable

from adapters import delivery
from adapters.base import Backend, Events
from adapters.errors import ErrorCode, GatewayError, classify_error, invalid_input
from adapters.kinds import KINDS, Request
from adapters.request import ChatRequest
from gateway.config.redaction import Redactor

log = logging.getLogger(__name__)


def call_backend(backend: Backend, request: Request) -> Events:
    """Call the backend's method for this kind of request, or raise `GatewayError` if it has none."""
    delivery.mark_sent()
    if isinstance(request, ChatRequest):
        return backend.chat(request)
    kind = KINDS[type(request)]
    method: Callable[[Request], Events] | None = getattr(backend, kind.method, None)
    if not method:
        raise invalid_input(kind.advice, "model")
    return method(request)


def to_public_error(error: Exception, redact: Redactor) -> GatewayError:
    """Return a backend's failure as a `GatewayError` with no key in it.

    The text of an unexpected exception could hold anything, so it goes only to the log.
    """
    if isinstance(error, GatewayError):
        public_error = error.reworded(redact(error.message))
        if error.param:
            public_error.param = redact(error.param)
        return public_error
    code = classify_error(error).code
    log.error("A backend raised an unexpected error", exc_info=error)
    if not code.retryable:
        code = ErrorCode.INTERNAL_ERROR
    return GatewayError(code, f"The adapter failed with {type(error).__name__}. The server's log has the details.")
