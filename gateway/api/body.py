"""This module reads a request's body as JSON, whatever its content type says, and describes bodies for OpenAPI."""

import asyncio
import gc
import json
import re
from typing import Any, TypeVar

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.transport.deadline import Deadline

T = TypeVar("T")
MAX_DEPTH = 128
MAX_CONTAINERS = 100_000
"""Each object or array later costs a step in Python, during which the event loop serves no other request."""
MAX_UPLOAD_SECONDS = 120
MAX_INLINE_PARSE_BYTES = 1024 * 1024
"""A larger body is parsed in a thread, so that it does not hold up the event loop."""
MAX_ERROR_MESSAGE_CHARS = 500
MAX_ERROR_PARAM_CHARS = 100

# msgspec's errors end in the field's name, as in "... - at `$.models[0]`" or "... required field `name`".
_FIELD_IN_ERROR = re.compile(r"(?:`\$\.|field `)([^`]+)`$")
_ALL_BUT_QUOTES_AND_BRACKETS = bytes(set(range(256)) - set(b'"[]{}'))


async def read_body_as(
    request: Request, struct_type: type[T], *, required: bool = False, keeps_nulls: bool = False
) -> T:
    """Read the body of one of Hobgate's own routes as a msgspec struct.

    Unless the body is `required`, a missing one counts as an empty object. A top-level field that is null
    counts as absent, unless the route `keeps_nulls`.
    """
    body = await read_json_body(request.receive, empty=b"" if required else b"{}")
    if isinstance(body, dict) and not keeps_nulls:
        body = jsontext.without_nulls(body)
    try:
        return msgspec.convert(body, struct_type)
    except msgspec.ValidationError as error:
        field_match = _FIELD_IN_ERROR.search(str(error))
        param = field_match[1][:MAX_ERROR_PARAM_CHARS] if field_match else None
        message = str(error).replace("`$.", "`")[:MAX_ERROR_MESSAGE_CHARS]
        raise invalid_input(f"{message}.", param) from None


async def read_json_body(receive: Receive, empty: bytes = b"") -> Any:
    """Read and parse a request's body. If the request has no body, `empty` is parsed in its place."""
    body = await read_body(receive) or empty
    if len(body) > MAX_INLINE_PARSE_BYTES:
        return await asyncio.to_thread(parse_body, body)
    return parse_body(body)


async def read_body(receive: Receive) -> bytes:
    """Read all of a request's body. Raise an error if it takes too long, or if the client disconnects first."""
    chunks = []
    try:
        with Deadline(MAX_UPLOAD_SECONDS):
            has_more = True
            while has_more:
                message = await receive()
                if message["type"] != "http.request":
                    raise ClientDisconnect
                chunks.append(message.get("body", b""))
                has_more = message.get("more_body", False)
    except TimeoutError:
        raise GatewayError(ErrorCode.TIMEOUT, f"The request body did not arrive in {MAX_UPLOAD_SECONDS} s.") from None
    return b"".join(chunks)


def parse_body(body: bytes) -> Any:
    """Parse a JSON body, which may have a byte order mark or be in UTF-16, as tools on Windows write it."""
    try:
        is_plain_utf8 = body.startswith(b'{"')
        if not is_plain_utf8:
            body = body.decode(json.detect_encoding(body)).encode()
        bracket_count = body.count(b"{") + body.count(b"[")
        if bracket_count > MAX_CONTAINERS:
            _check_size(body)
        value = jsontext.decode(body)
        if bracket_count > MAX_DEPTH:
            _check_depth(value)
        return value
    except UnicodeError as error:
        raise invalid_input(f"The request body is not UTF-8 text: {error}.") from None
    except jsontext.NestedTooDeeply:
        raise _too_deep_error() from None
    except ValueError as error:
        raise invalid_input(f"The request body is not valid JSON: {error}.") from None


def openapi_body(struct_type: type, *, required: bool = False) -> dict[str, Any]:
    """Build the `openapi_extra` of a route that reads its body as a msgspec struct."""
    (schema,), definitions = msgspec.json.schema_components([struct_type], ref_template="{name}")
    content = {"application/json": {"schema": _inline_references(schema, definitions)}}
    return {"requestBody": {"required": required, "content": content}}


def openapi_body_from_fields(example: dict[str, Any], **properties: Any) -> dict[str, Any]:
    """Build the `openapi_extra` of a route whose JSON body has no struct. The fields of `example` are required."""
    schema = {"type": "object", "required": list(example), "properties": properties}
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema, "example": example}}}}


def _inline_references(node: Any, definitions: dict[str, Any]) -> Any:
    """Return a JSON schema in which each `$ref` is replaced by its definition."""
    if isinstance(node, list):
        return [_inline_references(item, definitions) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        return _inline_references(definitions[node["$ref"]], definitions)
    return {name: _inline_references(value, definitions) for name, value in node.items()}


def _check_depth(value: Any) -> None:
    """Refuse parsed JSON that is nested too deeply."""
    level = [value]
    for _ in range(MAX_DEPTH):
        level = gc.get_referents(*level)  # This lists the members of every object and array, with no loop in Python.
        if not level:
            return
    if any(isinstance(member, dict | list) for member in level):
        raise _too_deep_error()


def _too_deep_error() -> GatewayError:
    return invalid_input(f"The request body is nested deeper than {MAX_DEPTH} levels.")


def _check_size(body: bytes) -> None:
    """Refuse JSON that has too many objects and arrays, before any of it is built."""
    brackets = _extract_brackets(body)
    if b"[" * (MAX_DEPTH + 1) in brackets.replace(b"{", b"["):
        raise _too_deep_error()
    if len(brackets) > 2 * MAX_CONTAINERS:
        message = f"The request body has over {MAX_CONTAINERS:,} objects and arrays. Send fewer messages or tools."
        raise GatewayError(ErrorCode.INVALID_INPUT, message, status=413)


def _extract_brackets(body: bytes) -> bytes:
    """Return the brackets that lie outside a JSON text's strings. No step here loops over the bytes in Python."""
    if b"\\" in body:
        # Once the escaped backslashes and quotes are gone, every quote that is left opens or closes a string.
        body = body.replace(b"\\\\", b"").replace(b'\\"', b"")
    quotes_and_brackets = body.translate(None, _ALL_BUT_QUOTES_AND_BRACKETS)
    # Most strings hold no bracket. Removing their pairs of quotes keeps the list of sections short.
    sections = quotes_and_brackets.replace(b'""', b"").split(b'"')
    sections_outside_strings = sections[::2]
    return b"".join(sections_outside_strings)
