"""The questions of a deep probe."""

import base64
import struct
import zlib
from collections.abc import Callable

from msgspec.structs import replace

from adapters import jsontext
from adapters.base import Adapter
from adapters.errors import ErrorCode, GatewayError
from adapters.reply import Choice, collect
from adapters.request import ChatRequest, ImagePart, Json, ResponseFormat, TextPart, Tool, ToolChoice, UserMessage

_CITY: Json = {
    "type": "object",
    "properties": {"city": {"type": "string"}},
    "required": ["city"],
    "additionalProperties": False,
}
_ROOM_TO_REASON = 2000


async def probe_abilities(router: Adapter, plain: ChatRequest) -> dict[str, bool | None]:
    """None where a passing failure leaves it open."""

    async def can(is_right: Callable[[Choice], bool], text: str, *images: ImagePart, **fields: object) -> bool | None:
        message = UserMessage(content=[TextPart(text), *images] if images else text)
        for limit in (48, _ROOM_TO_REASON):
            try:
                reply = await collect(router.send(replace(plain, messages=[message], max_tokens=limit, **fields)))
            except GatewayError as error:
                return None if error.retryable and error.code is not ErrorCode.PARSE_ERROR else False
            if (choice := reply.choices[0]).finish_reason != "length" or choice.text():
                break
        return is_right(choice)

    weather = [Tool("get_weather", "Get the weather in a city.", _CITY)]
    return {
        "streaming": await can(
            lambda choice: bool(choice.text()), "Say OK.", options=replace(plain.options, stream=True)
        ),
        "tools": await can(
            _has_call, "What is the weather in Oslo?", tools=weather, tool_choice=ToolChoice("required")
        ),
        "json_schema": await can(_fits, "Name a city.", response_format=ResponseFormat(_CITY, "place", strict=True)),
        "vision": await can(
            lambda choice: "red" in choice.text().lower(), "Name this colour.", ImagePart(_red_square())
        ),
    }


def _has_call(choice: Choice) -> bool:
    return any(call.name == "get_weather" for call in choice.tool_calls())


def _fits(choice: Choice) -> bool:
    try:
        return isinstance(jsontext.decode(choice.text())["city"], str)
    except (ValueError, KeyError, TypeError):
        return False


def _red_square() -> str:
    rows = zlib.compress((b"\0" + b"\xff\0\0" * 64) * 64)
    chunks = (b"IHDR" + struct.pack(">IIBBBBB", 64, 64, 8, 2, 0, 0, 0), b"IDAT" + rows, b"IEND")
    png = b"".join(struct.pack(">I", len(one) - 4) + one + struct.pack(">I", zlib.crc32(one)) for one in chunks)
    return "data:image/png;base64," + base64.b64encode(b"\x89PNG\r\n\x1a\n" + png).decode()
