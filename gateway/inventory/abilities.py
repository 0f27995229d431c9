"""This module tests what a model can do: stream, call a tool, follow a JSON schema, and see an image."""

import base64
import struct
import zlib
from collections.abc import Callable

from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Adapter
from adapters.errors import ErrorCode, GatewayError
from adapters.reply import Choice, collect
from adapters.request import (
    ChatRequest,
    ImagePart,
    Json,
    Message,
    ResponseFormat,
    TextPart,
    Tool,
    ToolChoice,
    UserMessage,
)

MAX_ANSWER_TOKENS = 48
MAX_REASONED_ANSWER_TOKENS = 2000
"""A model that spends all of the smaller limit on reasoning is asked again with this one."""

_CITY_SCHEMA: Json = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
_IMAGE_SIDE_PIXELS = 64


async def probe_abilities(router: Adapter, base: ChatRequest) -> dict[str, bool | None]:
    """Return whether the model of `base` has each ability. None means that a transient failure left it unknown."""
    streaming_request = replace(base, messages=_prompt("Say OK."), options=replace(base.options, stream=True))
    tool_request = replace(
        base,
        messages=_prompt("What is the weather in Oslo?"),
        tools=[Tool("get_weather", "Get the weather in a city.", _CITY_SCHEMA)],
        tool_choice=ToolChoice("required"),
    )
    schema_request = replace(
        base, messages=_prompt("Name a city."), response_format=ResponseFormat(_CITY_SCHEMA, "place", strict=True)
    )
    image_message = UserMessage(content=[TextPart("Name this colour."), ImagePart(_red_square_url())])
    vision_request = replace(base, messages=[image_message])
    return {
        "streaming": await _test_ability(router, streaming_request, _has_text),
        "tools": await _test_ability(router, tool_request, _calls_weather_tool),
        "json_schema": await _test_ability(router, schema_request, _matches_city_schema),
        "vision": await _test_ability(router, vision_request, _says_red),
    }


async def _test_ability(router: Adapter, request: ChatRequest, is_correct: Callable[[Choice], bool]) -> bool | None:
    """Return whether the model answers the request correctly, or None after a transient failure."""
    for max_tokens in (MAX_ANSWER_TOKENS, MAX_REASONED_ANSWER_TOKENS):
        try:
            reply = await collect(router.send(replace(request, max_tokens=max_tokens)))
        except GatewayError as error:
            if error.code.retryable and error.code is not ErrorCode.PARSE_ERROR:
                return None
            return False
        choice = reply.choices[0]
        ran_out_before_answering = choice.finish_reason == "length" and not choice.text()
        if not ran_out_before_answering:
            break
    return is_correct(choice)


def _prompt(text: str) -> list[Message]:
    return [UserMessage(content=text)]


def _has_text(choice: Choice) -> bool:
    return bool(choice.text())


def _calls_weather_tool(choice: Choice) -> bool:
    return any(call.name == "get_weather" for call in choice.tool_calls())


def _matches_city_schema(choice: Choice) -> bool:
    try:
        return isinstance(jsontext.decode(choice.text())["city"], str)
    except (ValueError, KeyError, TypeError):
        return False


def _says_red(choice: Choice) -> bool:
    return "red" in choice.text().lower()


def _red_square_url() -> str:
    """Return the data URL of a red PNG. It is built here, since the base install has no library for images."""
    signature = b"\x89PNG\r\n\x1a\n"
    # After the size come 8 bits a channel, colour type 2 (RGB), and default compression, filtering and interlacing.
    header = struct.pack(">IIBBBBB", _IMAGE_SIDE_PIXELS, _IMAGE_SIDE_PIXELS, 8, 2, 0, 0, 0)
    no_filter = b"\0"
    red_pixel = b"\xff\0\0"
    row = no_filter + red_pixel * _IMAGE_SIDE_PIXELS
    pixels = zlib.compress(row * _IMAGE_SIDE_PIXELS)
    png = signature + _png_chunk(b"IHDR", header) + _png_chunk(b"IDAT", pixels) + _png_chunk(b"IEND", b"")
    return "data:image/png;base64," + base64.b64encode(png).decode()


def _png_chunk(chunk_type: bytes, data: bytes) -> bytes:
    length = struct.pack(">I", len(data))
    checksum = struct.pack(">I", zlib.crc32(chunk_type + data))
    return length + chunk_type + data + checksum
