"""A request's JSON body, whatever its content type says."""

import asyncio
import json
import re
from itertools import accumulate
from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.transport.deadline import Deadline

T = TypeVar("T")
MAX_DEPTH = 128
MAX_CONTAINERS = 100_000  # Each is a Python step later on, during which no other request is served.
UPLOAD_SECONDS = 120
_INLINE_BYTES = 1024 * 1024
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_STEPS = bytes.maketrans(b"[{]}", b"\x01\x01\xff\xff")


async def body_as(request: Request, kind: type[T]) -> T:
    """No body is an empty object, and null is absence."""
    body = await read_json_body(request.receive, empty=b"{}")
    try:
        return msgspec.convert(jsontext.without_nulls(body) if isinstance(body, dict) else body, kind)
    except msgspec.ValidationError as error:
        field = re.search(r"(?:`\$\.|field `)([^`]+)`$", str(error))
        raise invalid_input(f"{str(error).replace('`$.', '`')[:500]}.", field and field[1][:100]) from None


def openapi_body(kind: type) -> dict[str, Any]:
    """`openapi_extra` for a route that reads its body as `kind`."""
    top, parts = msgspec.json.schema_components([kind], ref_template="{name}")

    def inlined(node: Any) -> Any:
        if isinstance(node, dict):
            return inlined(parts[node["$ref"]]) if "$ref" in node else {key: inlined(one) for key, one in node.items()}
        return list(map(inlined, node)) if isinstance(node, list) else node

    return {"requestBody": {"content": {"application/json": {"schema": inlined(top[0])}}}}


async def read_json_body(receive: Receive, empty: bytes = b"") -> Any:
    body = await read_body(receive) or empty
    return parse_body(body) if len(body) <= _INLINE_BYTES else await asyncio.to_thread(parse_body, body)


async def read_body(receive: Receive) -> bytes:
    pieces = []
    try:
        with Deadline(UPLOAD_SECONDS):
            while (message := await receive())["type"] == "http.request":
                pieces.append(message.get("body", b""))
                if not message.get("more_body"):
                    break
            else:
                raise ClientDisconnect
    except TimeoutError:
        raise GatewayError(ErrorCode.TIMEOUT, f"The request body did not arrive in {UPLOAD_SECONDS} s.") from None
    return b"".join(pieces)


def described_body(example: dict[str, Any], **properties: Any) -> dict[str, Any]:
    """`openapi_extra` for a route that reads its own body. The fields of `example` are the required ones."""
    schema = {"type": "object", "required": list(example), "properties": properties}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}}


def parse_body(body: bytes) -> Any:
    try:
        if not body.startswith(b'{"'):
            body = body.decode(json.detect_encoding(body)).encode()
        _check_structure(body)
        return jsontext.decode(body)
    except UnicodeError as error:
        raise invalid_input(f"The request body is not UTF-8 text: {error}.") from None
    except ValueError as error:
        raise invalid_input(f"The request body is not valid JSON: {error}.") from None


def _check_structure(body: bytes) -> None:
    """Counts the brackets outside strings, with no Python step for each byte and before anything is built."""
    if body.count(b"{") + body.count(b"[") <= MAX_DEPTH:
        return
    if b"\\" in body:
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = body.translate(None, _NOT_STRUCTURE).replace(b'""', b"")
    steps = b"".join(marks.split(b'"')[::2]).translate(_STEPS)
    if MAX_DEPTH + 1 in accumulate(memoryview(steps[: 2 * MAX_CONTAINERS]).cast("b")):
        raise invalid_input(f"The request body is nested deeper than {MAX_DEPTH} levels.")
    if len(steps) > 2 * MAX_CONTAINERS:
        message = f"The request body has over {MAX_CONTAINERS:,} objects and arrays. Send fewer messages or tools."
        raise GatewayError(ErrorCode.INVALID_INPUT, message, status=413)
