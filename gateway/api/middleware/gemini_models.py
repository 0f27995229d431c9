"""This module leads a Gemini client from `/v1/models`, which is OpenAI's list, to the same list in Gemini's shape.

It does so too for the parts of Gemini's API that Hobgate lacks, so that their 404 has Gemini's shape.
"""

from collections.abc import Awaitable
from dataclasses import dataclass

from starlette.types import ASGIApp, Receive, Scope, Send

from gateway.api.headers import get_header

_UNSERVED_PREFIXES = ("/v1/files", "/v1/cachedContents", "/v1/batches", "/v1/tunedModels", "/v1/interactions")


@dataclass(frozen=True)
class GeminiModelsPath:
    """This middleware changes the path before the key is checked, so that Gemini's key header and errors apply too."""

    app: ASGIApp

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        reads_models = scope["method"] == "GET" and scope["path"].startswith("/v1/models")
        if (reads_models or scope["path"].startswith(_UNSERVED_PREFIXES)) and _is_gemini_client(scope):
            scope["path"] = "/v1beta" + scope["path"].removeprefix("/v1")
        return self.app(scope, receive, send)


def _is_gemini_client(scope: Scope) -> bool:
    return get_header(scope, b"x-goog-api-key") is not None and get_header(scope, b"authorization") is None
