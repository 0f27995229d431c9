"""This module serves the web console's static files. They hold no data, so they need no key.

The files are served as they are, with no build step. `core` has the API and the state, `parts` has what the pages
share, and `vendor` has the libraries, which `.ci/vendor` fetches again. The pages use only the public routes.
"""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath

from fastapi import APIRouter, Request, Response

from adapters.errors import ErrorCode, GatewayError
from gateway.api.routes.ollama.greeting import GREETING, expects_greeting

router = APIRouter(include_in_schema=False)
MAX_QUOTED_NAME_CHARS = 100
_CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types dompurify"
)
_HEADERS = {
    "content-security-policy": _CONTENT_SECURITY_POLICY,
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# `mimetypes` is not used, because on Windows it follows the registry, where a script can be text/plain.
_MEDIA_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@router.get("/")
@router.head("/")
def read_console(request: Request) -> Response:
    """Return the console's one page, or Ollama's greeting to a client that is looking for Ollama."""
    response = Response(GREETING, media_type="text/plain") if expects_greeting(request) else read_file("index.html")
    response.headers["vary"] = "accept, user-agent"
    return response


@router.get("/console/{name:path}")
def read_file(name: str) -> Response:
    """Return one of the console's files. The name is only looked up in an index, so it cannot reach other files."""
    file = _index_console_files().get(name)
    if file is None:
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"The console has no file '{name[:MAX_QUOTED_NAME_CHARS]}'.")
    media_type = _MEDIA_TYPES.get(PurePosixPath(name).suffix, "text/plain")
    return Response(file.read_bytes(), headers=_HEADERS, media_type=media_type)


@cache
def _index_console_files() -> dict[str, Traversable]:
    return _index_folder(files("gateway.api") / "console", prefix="")


def _index_folder(folder: Traversable, prefix: str) -> dict[str, Traversable]:
    """Return every file below a folder, by its relative path with `prefix` in front."""
    index = {}
    for entry in folder.iterdir():
        if entry.is_dir():
            index.update(_index_folder(entry, f"{prefix}{entry.name}/"))
        else:
            index[prefix + entry.name] = entry
    return index
