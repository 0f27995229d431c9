"""This module refuses the requests that Hobgate sends to itself when an Ollama provider has Hobgate's own address."""

from collections.abc import Awaitable
from dataclasses import dataclass
from http import HTTPStatus

from starlette.types import ASGIApp, Receive, Scope, Send

from adapters.errors import ErrorCode, GatewayError
from adapters.instance import INSTANCE_HEADER, OWN_ADDRESS_MESSAGE, get_instance_id
from gateway.api.headers import get_header
from gateway.api.replies import error_response

_HEADER_NAME = INSTANCE_HEADER.encode()


@dataclass(frozen=True)
class OwnRequestCheck:
    """This middleware knows such a request by its header, so neither the address's spelling nor a proxy matters."""

    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["path"].startswith("/api/") and get_header(scope, _HEADER_NAME) == get_instance_id():
            error = GatewayError(ErrorCode.UNAVAILABLE_MODEL, OWN_ADDRESS_MESSAGE, status=HTTPStatus.LOOP_DETECTED)
            return error_response(error, scope)(scope, receive, send)
        return self.app(scope, receive, send)
