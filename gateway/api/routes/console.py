"""The console's files. They hold no data, so they need no key."""

from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import PurePosixPath

from fastapi import APIRouter, Response

from adapters.errors import ErrorCode, GatewayError

router = APIRouter(include_in_schema=False)
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types dompurify"
)
_HEADERS = {
    "content-security-policy": _POLICY,
    "x-content-type-options": "nosniff",
    "x-dns-prefetch-control": "off",
    "referrer-policy": "no-referrer",
    "cache-control": "no-cache",
}
# Not from `mimetypes`, which on Windows follows the registry, where a script can be text/plain.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


@router.get("/")
@router.head("/")
def read_console() -> Response:
    return read_file("index.html")


@router.get("/console/{name:path}")
def read_file(name: str) -> Response:
    if not (file := _files().get(name)):
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"The console has no file '{name[:100]}'.")
    return Response(file.read_bytes(), 200, _HEADERS, _TYPES.get(PurePosixPath(name).suffix, "text/plain"))


@cache
def _files() -> dict[str, Traversable]:
    found, folders = {}, [("", files("gateway.api") / "console")]
    for prefix, folder in folders:
        for entry in folder.iterdir():
            if entry.is_dir():
                folders.append((f"{prefix}{entry.name}/", entry))
            else:
                found[prefix + entry.name] = entry
    return found
