"""This module fits a request to the model and the protocol that will serve it.

A parameter that only tunes the answer is dropped, and reported to the client. A request is refused if it could not be
answered as asked without something that the model or the protocol lacks.
"""

from collections.abc import Collection

from msgspec.structs import replace

from adapters.errors import GatewayError, invalid_input
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, Json, OpaquePart, OpaqueTool, ToolMessage

METADATA_FIELDS = ("user", "metadata", "safety_identifier", "prompt_cache_key")
"""A provider only files a request under these fields. They never change the answer, so dropping one is not reported."""

# Other unknown fields can be dropped, but without these the reply is not what the client asked for.
_ESSENTIAL_FIELDS = ("functions", "function_call", "response_format", "audio", "web_search_options")
# These native fields either do not change the answer, or are also carried by the request's common fields.
_UNREPORTED_NATIVE_FIELDS = (*METADATA_FIELDS, "thinking", "output_config", "reasoning", "anthropic-beta")
# A profile can drop these fields of `ChatRequest`. Any other name in a profile refers to a field of `extra`.
_DROPPABLE_FIELDS = (
    "temperature",
    "top_p",
    "seed",
    "stop",
    "presence_penalty",
    "frequency_penalty",
    "reasoning_effort",
    "max_tokens",
    "parallel_tool_calls",
)
_MAX_QUOTED_TYPE_CHARACTERS = 50


def unsupported(request: ChatRequest, what: str, param: str) -> GatewayError:
    """Return the error that says that the request's model cannot take `what`, which is in the field `param`."""
    return invalid_input(f"The model '{request.model}' cannot take {what}. Remove it, or use another model.", param)


def refuse_untranslatable(request: ChatRequest, *, images: bool = True, protocol: str = "") -> None:
    """Raise for anything that only the client's own protocol can carry, unless it is native to `protocol`.

    With `images=False`, an image is refused too.
    """
    for name in _ESSENTIAL_FIELDS:
        if name in request.extra:
            raise unsupported(request, f"`{name}`", name)
    for tool in request.tools:
        if isinstance(tool, OpaqueTool) and protocol not in tool.native:
            raise unsupported(request, f"a tool of type '{tool.kind}'", "tools")
    for index, message in enumerate(request.messages):
        if isinstance(message, ToolMessage) and message.call_id is None:
            raise unsupported(request, "a message with the role 'function'", f"messages[{index}]")
        for name in ("function_call", "images"):
            if message.extra.get(name):
                raise unsupported(request, f"`{name}` in a message", f"messages[{index}].{name}")
        for part in message.parts:
            if isinstance(part, OpaquePart) and protocol not in part.native:
                raise unsupported(request, f"content of type '{part.kind}'", f"messages[{index}].content")
            if isinstance(part, ImagePart) and not images:
                raise unsupported(request, "an image", f"messages[{index}].content")


def foreign_fields(request: ChatRequest, protocol: str) -> list[str]:
    """Return the names of the request's fields that are native to a protocol other than `protocol`.

    Such fields are dropped. Content or a tool that is native to another protocol cannot be, so it is refused.
    """
    for message in request.messages:
        if not isinstance(message.content, list):
            continue
        for part in message.content:
            # A part with `extra` has a form in Chat Completions too, so the backend decides about it.
            if isinstance(part, OpaquePart) and part.native and protocol not in part.native and not part.extra:
                raise unsupported(request, f"content of type '{part.kind[:_MAX_QUOTED_TYPE_CHARACTERS]}'", "messages")
    for tool in request.tools:
        if isinstance(tool, OpaqueTool) and tool.native and protocol not in tool.native:
            raise unsupported(request, f"the hosted tool '{tool.kind}'", "tools")
    names: list[str] = []
    for native_protocol, fields in request.native.items():
        if native_protocol != protocol:
            names += [name for name in fields if name not in _UNREPORTED_NATIVE_FIELDS]
    return names


def refuse_alternatives(request: ChatRequest) -> None:
    """Raise if the request asks for several answers or for log probabilities, on behalf of a protocol with neither."""
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    if request.logprobs:
        raise unsupported(request, "`logprobs`", "logprobs")


def fit_to_profile(request: ChatRequest, profile: Profile) -> tuple[ChatRequest, list[str]]:
    """Return the request as the model can take it, and the names of the parameters that were dropped.

    The gateway calls this before any backend. A backend therefore finds `reasoning_effort` at a level that the model
    knows, and no parameter that the model rejects.
    """
    forces_call = request.tool_choice is not None and request.tool_choice.mode == "required"
    if forces_call and profile.forced_tools == "never":
        raise unsupported(request, "a `tool_choice` that forces a call", "tool_choice")
    if not profile.images and _has_image(request):
        raise unsupported(request, "an image", "messages")
    if not profile.schemas and request.response_format and request.response_format.schema is not None:
        raise unsupported(request, "a `response_format` with a schema", "response_format")

    effort = request.reasoning_effort
    dropped: list[str] = []
    if forces_call and profile.forced_tools == "without_reasoning" and profile.reasons(effort):
        if effort:
            dropped.append("reasoning_effort")
        effort = "none"

    rejected = profile.drop
    if profile.reasons(effort):
        rejected += profile.drop_while_reasoning
    if not profile.temperature_with_top_p and request.temperature is not None and "temperature" not in rejected:
        rejected += ("top_p",)
    if not rejected and effort is None:
        return request, dropped

    to_drop = [name for name in dict.fromkeys(rejected) if _is_set(request, name)]
    dropped += [name for name in to_drop if name not in METADATA_FIELDS]
    if effort:
        effort = profile.nearest_effort(effort)
    changes: Json = {
        "reasoning_effort": effort,
        "extra": {name: value for name, value in request.extra.items() if name not in to_drop},
    }
    changes |= {name: None for name in to_drop if name in _DROPPABLE_FIELDS}
    return replace(request, **changes), dropped


def _has_image(request: ChatRequest) -> bool:
    return any(isinstance(part, ImagePart) for message in request.messages for part in message.parts)


def _is_set(request: ChatRequest, name: str) -> bool:
    """Return whether the client sent the parameter of this name."""
    if name in _DROPPABLE_FIELDS:
        return getattr(request, name) is not None
    return name in request.extra


def dropped_fields(request: ChatRequest, *, lacks: Collection[str] = (), reads: Collection[str] = ()) -> list[str]:
    """Return the names of the parameters that the client sent and a protocol leaves out.

    `lacks` names the fields of `ChatRequest` that the protocol does not have. Every unknown field of the request or of
    its messages is left out too, except for those that `reads` names.
    """
    dropped = [name for name in lacks if getattr(request, name) is not None]
    message_fields = set()
    for message in request.messages:
        for name, value in message.extra.items():
            if value:
                message_fields.add(f"messages.{name}")
    for name in (*request.extra, *sorted(message_fields)):
        if name not in reads and name not in METADATA_FIELDS:
            dropped.append(name)
    return dropped
