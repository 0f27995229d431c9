"""Fitting a request to its target: what is dropped, and what is refused."""

from collections.abc import Collection

from msgspec.structs import replace

from adapters.errors import GatewayError, invalid_input
from adapters.profile import Profile
from adapters.request import ChatRequest, ImagePart, Json, OpaquePart, OpaqueTool, ToolMessage

# Unknown fields can be left out, but for these: without them the reply is not what was asked for.
_ESSENTIAL_FIELDS = ("functions", "function_call", "response_format", "audio", "web_search_options")
METADATA_FIELDS = ("user", "metadata", "safety_identifier", "prompt_cache_key")
"""Unknown fields that a provider only files a request under. They never change the answer."""
_SAID_ANOTHER_WAY = (*METADATA_FIELDS, "thinking", "output_config", "reasoning", "anthropic-beta")
_DROPPABLE = (
    *("temperature", "top_p", "seed", "stop", "presence_penalty", "frequency_penalty"),
    *("reasoning_effort", "max_tokens", "parallel_tool_calls"),
)


def unsupported(request: ChatRequest, what: str, param: str) -> GatewayError:
    """The refusal of something that the target cannot honour."""
    return invalid_input(f"The model '{request.model}' cannot take {what}. Remove it, or use another model.", param)


def refuse_untranslatable(request: ChatRequest, *, images: bool = True, protocol: str = "") -> None:
    """Raise for anything that only the client's own protocol can carry, unless it is native to `protocol`."""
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
    """The client's fields that only another protocol has. Raises for a tool or content of that kind."""
    for message in request.messages:
        for part in message.content if isinstance(message.content, list) else ():
            # With `extra`, it has a form in Chat Completions too.
            if isinstance(part, OpaquePart) and part.native and protocol not in part.native and not part.extra:
                raise unsupported(request, f"content of type '{part.kind[:50]}'", "messages")
    for tool in request.tools:
        if isinstance(tool, OpaqueTool) and tool.native and protocol not in tool.native:
            raise unsupported(request, f"the hosted tool '{tool.kind}'", "tools")
    if not request.native:
        return []
    foreign = (name for owner, fields in request.native.items() if owner != protocol for name in fields)
    return [name for name in foreign if name not in _SAID_ANOTHER_WAY]


def refuse_alternatives(request: ChatRequest) -> None:
    """For a protocol that gives one answer, and no probabilities."""
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    if request.logprobs:
        raise unsupported(request, "`logprobs`", "logprobs")


def fit_to_profile(request: ChatRequest, profile: Profile) -> tuple[ChatRequest, list[str]]:
    """The request as the model can take it, and the names of what was left out. The gateway applies this.

    So a backend finds `reasoning_effort` at a level that the model knows, and no parameter that it rejects.
    """
    forces_call = request.tool_choice is not None and request.tool_choice.mode == "required"
    if forces_call and profile.forced_tools == "never":
        raise unsupported(request, "a `tool_choice` that forces a call", "tool_choice")
    if not profile.images and any(isinstance(p, ImagePart) for message in request.messages for p in message.parts):
        raise unsupported(request, "an image", "messages")
    if not profile.schemas and request.response_format and request.response_format.schema is not None:
        raise unsupported(request, "a `response_format` with a schema", "response_format")
    effort, dropped = request.reasoning_effort, list[str]()
    if forces_call and profile.forced_tools == "without_reasoning" and profile.reasons(effort):
        dropped += ["reasoning_effort"] if effort else []
        effort = "none"
    rejected = profile.drop + (profile.drop_while_reasoning if profile.reasons(effort) else ())
    if not profile.temperature_with_top_p and request.temperature is not None and "temperature" not in rejected:
        rejected += ("top_p",)
    if not rejected and effort is None:
        return request, dropped
    given = [name for name in dict.fromkeys(rejected) if _is_given(request, name)]
    changes: Json = {
        "reasoning_effort": effort and profile.nearest_effort(effort),
        "extra": {name: value for name, value in request.extra.items() if name not in given},
        **{name: None for name in given if name in _DROPPABLE},
    }
    return replace(request, **changes), dropped + [name for name in given if name not in METADATA_FIELDS]


def _is_given(request: ChatRequest, name: str) -> bool:
    return getattr(request, name) is not None if name in _DROPPABLE else name in request.extra


def dropped_fields(request: ChatRequest, *, lacks: Collection[str] = (), reads: Collection[str] = ()) -> list[str]:
    """What a protocol leaves out: the parameters it `lacks`, and unknown fields but those it `reads`."""
    given = [name for name in lacks if getattr(request, name) is not None]
    of_messages = {f"messages.{name}" for m in request.messages for name, value in m.extra.items() if value}
    return given + [name for name in (*request.extra, *sorted(of_messages)) if name not in (*reads, *METADATA_FIELDS)]
