"""This module leads a Gemini client from `/v1/models`, which is OpenAI's list, to the same list in Gemini's shape."""

from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.api.headers import get_header


@dataclass(frozen=True)
class GeminiModelsPath:
    """This middleware changes the path before the key is checked, so that Gemini's key header and errors apply too."""

    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        if scope["method"] == "GET" and scope["path"].startswith("/v1/models") and _is_gemini_client(scope):
            scope["path"] = "/v1beta" + scope["path"].removeprefix("/v1")
        return self.app(scope, receive, send)


def _is_gemini_client(scope: Scope) -> bool:
    return get_header(scope, b"x-goog-api-key") is not None and get_header(scope, b"authorization") is None
