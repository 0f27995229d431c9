"""Fitting a request to a protocol other than the client's: what is dropped, and what is refused."""

from collections.abc import Collection

from adapters.errors import GatewayError, invalid_input
from adapters.request import ChatRequest, ImagePart, OpaquePart, OpaqueTool, ToolMessage

# Unknown fields can be left out, but for these: without them the reply is not what was asked for.
_ESSENTIAL_FIELDS = ("functions", "function_call", "response_format", "audio", "web_search_options")


def cannot(request: ChatRequest, what: str, param: str) -> GatewayError:
    """The refusal of something that the target cannot honour."""
    return invalid_input(f"The model '{request.model}' cannot take {what}. Remove it, or use another model.", param)


def refuse_untranslatable(request: ChatRequest, *, images: bool = True) -> None:
    """Raise for anything that only the client's own protocol can carry."""
    for name in _ESSENTIAL_FIELDS:
        if name in request.extra:
            raise cannot(request, f"`{name}`", name)
    for tool in request.tools:
        if isinstance(tool, OpaqueTool):
            raise cannot(request, f"a tool of type '{tool.kind}'", "tools")
    for index, message in enumerate(request.messages):
        if isinstance(message, ToolMessage) and message.call_id is None:
            raise cannot(request, "a message with the role 'function'", f"messages[{index}]")
        for part in message.parts:
            if isinstance(part, OpaquePart):
                raise cannot(request, f"content of type '{part.kind}'", f"messages[{index}].content")
            if isinstance(part, ImagePart) and not images:
                raise cannot(request, "an image", f"messages[{index}].content")


def dropped_fields(request: ChatRequest, *, lacks: Collection[str] = (), reads: Collection[str] = ()) -> list[str]:
    """What a protocol leaves out: the parameters it `lacks`, and unknown fields but those it `reads`."""
    given = [name for name in lacks if getattr(request, name) is not None]
    return given + [name for name in request.extra if name not in reads]
