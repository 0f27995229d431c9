"""This module writes errors in OpenAI's shape, which Hobgate's own routes use too."""

from adapters.errors import GatewayError
from adapters.request import Json
from gateway.dialects.overflow import client_message, openai_wording


def error_body(error: GatewayError) -> Json:
    """Return OpenAI's error object, with Hobgate's `retryable` added to it."""
    return {
        "error": {
            "message": client_message(error, openai_wording),
            "type": error.type,
            "param": error.param,
            "code": error.code.value,
            "retryable": error.retryable,
        }
    }
