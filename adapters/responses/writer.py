"""This module writes a `ChatRequest` as the body of a Responses request."""

from adapters.jsontext import without_nulls
from adapters.profile import Profile
from adapters.request import ChatRequest, Json, OpaqueTool, ResponseFormat, SystemMessage
from adapters.responses import ENCRYPTED_REASONING, LOGPROBS, PROTOCOL
from adapters.responses.items import ItemWriter
from adapters.responses.layout import RequestLayout, get_fields, get_layout
from adapters.responses.tools import ToolWriter
from adapters.translate.fit import METADATA_FIELDS, dropped_fields, refuse_untranslatable, unsupported

_UNSUPPORTED_FIELDS = ("seed", "stop", "presence_penalty", "frequency_penalty")
# These fields mean the same in Chat Completions and in Responses, so they are forwarded unchanged.
_PASSTHROUGH_FIELDS = (*METADATA_FIELDS, "store", "service_tier", "prompt_cache_retention")


def write_request(request: ChatRequest, profile: Profile) -> tuple[Json, list[str]]:
    """Return the request's body, and the names of the parameters that were left out of it."""
    refuse_untranslatable(request, protocol=PROTOCOL)
    if request.n > 1:
        raise unsupported(request, "`n` above 1", "n")
    dropped = dropped_fields(
        request, lacks=_UNSUPPORTED_FIELDS, reads=("verbosity", "messages.detail", *_PASSTHROUGH_FIELDS)
    )
    layout = get_layout(request.native, RequestLayout)
    own_fields = layout.fields if layout else {}
    body = own_fields | get_fields(request.native)
    if not request.options.stream:
        body.pop("stream_options", None)
    refuses_logprobs = "logprobs" in profile.drop_while_reasoning and profile.reasons(request.reasoning_effort)
    if refuses_logprobs and body.pop("top_logprobs", None):
        dropped.append("logprobs")
    tools = ToolWriter(request, profile, dropped)
    fields: Json = {
        "model": request.model,
        **_write_conversation(request, tools, ItemWriter(profile, dropped, keeps_forms=tools.keeps_forms)),
        "max_output_tokens": request.max_tokens,
        "temperature": request.temperature,
        "top_p": request.top_p,
        "top_logprobs": request.top_logprobs,
        "reasoning": _write_reasoning(request, profile, body.pop("reasoning", {})) or None,
        "text": _write_text_options(request, body.pop("text", {}), own_fields.get("text", {})) or None,
        "include": _write_include(request, profile, body.pop("include", [])) or None,
        "store": False,
        "stream": request.options.stream or None,
    }
    for name in _PASSTHROUGH_FIELDS:
        if name in request.extra:
            fields[name] = request.extra[name]
    return body | without_nulls(fields) | tools.write_fields(), dropped


def _write_conversation(request: ChatRequest, tools: ToolWriter, writer: ItemWriter) -> Json:
    """Return the fields `instructions` and `input`."""
    messages = request.messages
    instructions = None
    if _keeps_instructions(request):
        instructions = messages[0].text
        messages = messages[1:]
    tool_items = tools.list_items()[::-1]
    items: list[Json] = []
    for message in messages:
        for item in writer.write(message):
            while tool_items and tool_items[-1][0] <= len(items):
                items.append(tool_items.pop()[1])
            items.append(item)
    items += [item for _, item in reversed(tool_items)]
    return {"instructions": instructions, "input": items}


def _keeps_instructions(request: ChatRequest) -> bool:
    """Return whether the first message goes as `instructions`, as it came.

    OpenAI needs some input. For any JSON object it also needs the word "JSON" there, and not in the instructions.
    """
    layout = get_layout(request.native, RequestLayout)
    if not layout or not layout.has_instructions or not isinstance(request.messages[0], SystemMessage):
        return False
    first, *others = request.messages
    if not others or not isinstance(first.content, str):
        return False
    if request.response_format and request.response_format.schema is None:
        return any("json" in message.text.lower() for message in others)
    return True


def _write_reasoning(request: ChatRequest, profile: Profile, native: Json) -> Json:
    """Return the `reasoning` field, with the members that only a Responses client has."""
    effort = request.reasoning_effort
    if not effort:
        return native
    # Some accounts are refused summaries, so one is asked for only if another protocol's client asked for reasoning.
    if profile.reasons(effort) and not get_layout(request.native, RequestLayout):
        return {"effort": effort, "summary": "auto"}
    return native | {"effort": effort}


def _write_include(request: ChatRequest, profile: Profile, asked: list[str]) -> list[str]:
    """Return the `include` field. Nothing is stored at the provider, so its reasoning must come with the reply."""
    needed = []
    if profile.reasons(request.reasoning_effort):
        needed.append(ENCRYPTED_REASONING)
    if request.logprobs:
        needed.append(LOGPROBS)
    else:
        asked = [name for name in asked if name != LOGPROBS]  # A repair has dropped them, if they were asked for.
    if not get_layout(request.native, RequestLayout) and any(isinstance(tool, OpaqueTool) for tool in request.tools):
        needed.append("web_search_call.action.sources")  # A web search is the one hosted tool that is translated.
    return asked + [name for name in needed if name not in asked]


def _write_text_options(request: ChatRequest, native: Json, noted: Json) -> Json:
    """Return the `text` field. `noted` holds the format that a Responses client gave, without its schema."""
    own_format = noted.get("format", {})
    text_format = _write_format(request.response_format)
    if text_format and text_format["type"] == own_format.get("type"):
        text_format = own_format | text_format
    elif not text_format and own_format.get("type") == "text":
        text_format = own_format
    return without_nulls(native | {"format": text_format, "verbosity": request.extra.get("verbosity")})


def _write_format(response_format: ResponseFormat | None) -> Json | None:
    """Return the `text.format` field, or None if the request does not ask for JSON."""
    if response_format is None:
        return None
    if response_format.schema is None:
        return {"type": "json_object"}
    fields = {
        "type": "json_schema",
        "name": response_format.name or "response",
        "description": response_format.description,
        "schema": response_format.schema,
        "strict": bool(response_format.strict),
    }
    return without_nulls(fields)
