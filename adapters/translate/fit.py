"""This module lets a protocol's writer refuse, or name as dropped, what the protocol has no form for.

`adapters.repair` has run before any writer, and has dealt with all that depends on the model.
"""

from collections.abc import Collection, Iterator

from adapters.errors import GatewayError, invalid_input
from adapters.kinds import TextRequest
from adapters.request import AssistantMessage, ChatRequest, ImagePart, Json, OpaquePart, OpaqueTool, ToolMessage

METADATA_FIELDS = ("user", "metadata", "safety_identifier", "prompt_cache_key")
"""A provider only files a request under these fields. They never change the answer, so dropping one is not reported."""
MAX_QUOTED_CHARACTERS = 50

ESSENTIAL_FIELDS = ("functions", "function_call", "response_format", "audio", "web_search_options")
"""Other unknown fields can be dropped, but without these the reply is not what the client asked for."""


def quote(text: str) -> str:
    """Return as much of a client's text as an error message should repeat."""
    return text[:MAX_QUOTED_CHARACTERS]


def unsupported(request: ChatRequest, what: str, param: str) -> GatewayError:
    """Return the error that says that the request's model cannot take `what`, which is in the field `param`."""
    return invalid_input(f"The model '{request.model}' cannot take {what}. Remove it, or use another model.", param)


def untranslatable(request: TextRequest, what: str, param: str) -> GatewayError:
    """Return the error for something that the model might take, but that Hobgate has no way to send to it."""
    message = f"Hobgate cannot send {what} to '{request.model}' at this provider. Remove it, or use another model."
    return invalid_input(message, param)


def refuse_untranslatable(request: ChatRequest, *, images: bool = True, protocol: str = "") -> None:
    """Raise for anything that only the client's own protocol can carry, unless it is native to `protocol`.

    With `images=False`, an image is refused too.
    """
    for name in ESSENTIAL_FIELDS:
        if name in request.extra:
            raise untranslatable(request, f"`{name}`", name)
    for tool in request.tools:
        if isinstance(tool, OpaqueTool) and protocol not in tool.native:
            raise untranslatable(request, f"a tool of type '{quote(tool.kind)}'", "tools")
    for index, message in enumerate(request.messages):
        if isinstance(message, ToolMessage) and message.call_id is None:
            raise untranslatable(request, "a message with the role 'function'", f"messages[{index}]")
        for name, value in message.extra.items():
            if value and name in ("function_call", "images"):
                raise untranslatable(request, f"a message's `{name}`", f"messages[{index}].{name}")
        if not isinstance(message.content, list):
            continue
        for part in message.content:
            if isinstance(part, OpaquePart) and protocol not in part.native:
                raise untranslatable(request, f"content of type '{quote(part.kind)}'", f"messages[{index}].content")
            if isinstance(part, ImagePart) and not images:
                raise untranslatable(request, "an image", f"messages[{index}].content")


def refuse_alternatives(request: ChatRequest) -> None:
    """Raise if the request asks for several answers or for log probabilities, on behalf of a protocol with neither."""
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    if request.logprobs:
        raise unsupported(request, "`logprobs`", "logprobs")


def dropped_fields(request: ChatRequest, *, lacks: Collection[str] = (), reads: Collection[str] = ()) -> list[str]:
    """Return the names of the parameters that the client sent and a protocol leaves out.

    `lacks` names the fields of `ChatRequest` that the protocol does not have. Every other field that only Chat
    Completions has is left out too, at any depth of the request, except for those that `reads` names.
    """
    dropped = [name for name in lacks if getattr(request, name) is not None]
    inner_names: set[str] = set()
    for prefix, fields in _list_inner_fields(request):
        for name, value in fields.items():
            if value:
                inner_names.add(f"{prefix}.{name}")
    for name in (*request.extra, *sorted(inner_names)):
        if name not in reads and name not in METADATA_FIELDS:
            dropped.append(name)
    return dropped


def _list_inner_fields(request: ChatRequest) -> Iterator[tuple[str, Json]]:
    """Yield the Chat Completions fields of each tool, message, part and call, after the name of their place."""
    for tool in request.tools:
        yield "tools", tool.extra
    if request.response_format:
        yield "response_format", request.response_format.extra
    for message in request.messages:
        if message.extra:
            yield "messages", message.extra
        if message.name and not isinstance(message, ToolMessage):
            yield "messages", {"name": message.name}
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                yield "messages", call.extra
        if isinstance(message.content, list):
            for part in message.content:
                if not isinstance(part, OpaquePart):
                    yield "messages", part.extra
                if isinstance(part, ImagePart) and part.detail != "auto":
                    yield "messages", {"detail": part.detail}
