"""This module answers the routes of Ollama's that Hobgate lacks, with what to do instead."""

from http import HTTPStatus

from fastapi import APIRouter, Request

from adapters.errors import ErrorCode, GatewayError

router = APIRouter(include_in_schema=False)
_NO_MODELFILES = "Hobgate builds no models. Make this one in Ollama itself, and call it here as ollama:NAME."
_NO_ACCOUNT = "Hobgate has no account at ollama.com. Send this request to Ollama itself."
_ADVICE_BY_ROUTE = {
    "create": _NO_MODELFILES,
    "blobs": _NO_MODELFILES,
    "copy": "To give a model a second name, add it under [aliases] in hobgate.toml.",
    "delete": "To delete a local model, run `hobgate models rm NAME`.",
    "push": _NO_ACCOUNT,
    "me": _NO_ACCOUNT,
    "signout": _NO_ACCOUNT,
}


async def refuse(request: Request) -> None:
    route = request.url.path.removeprefix("/api/").partition("/")[0]
    message = f"Hobgate does not have Ollama's /api/{route}. {_ADVICE_BY_ROUTE[route]}"
    raise GatewayError(ErrorCode.INVALID_INPUT, message, status=HTTPStatus.NOT_IMPLEMENTED)


for _path in ("/create", "/blobs/{digest}", "/copy", "/delete", "/push", "/me", "/signout"):
    router.add_api_route(_path, refuse, methods=["POST", "DELETE"])
