"""This module leaves out the fields of Chat Completions that a server would refuse because it does not know them."""

from typing import TypeVar

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Message,
    OpaquePart,
    TextPart,
    Tool,
    ToolCall,
    ToolMessage,
)
from adapters.translate.fit import ESSENTIAL_FIELDS, METADATA_FIELDS

_Holder = TypeVar("_Holder", bound=Message | TextPart | ImagePart | DocumentPart | ToolCall | Tool)
# Mistral's own clients mark a prefill with this field.
_PREFILL_MARK = "prefix"


def drop_request_fields(draft: Draft) -> None:
    """Leave out the request's own fields that the provider refuses. One that the answer depends on is still sent."""
    profile = draft.profile
    extra = draft.request.extra
    refused = {name for name in extra if name in profile.refused_fields}
    if profile.accepted_fields is not None:
        refused |= extra.keys() - {*profile.accepted_fields, *ESSENTIAL_FIELDS}
    if not refused:
        return
    for name, value in extra.items():
        # No provider stores a reply for a client that does not ask, so nothing is lost with `store: false`.
        is_harmless = name in METADATA_FIELDS or (name == "store" and not value)
        if name in refused and not is_harmless:
            draft.report(name)
    draft.update(extra={name: value for name, value in extra.items() if name not in refused})


def drop_inner_fields(draft: Draft) -> None:
    """Leave out what other vendors added to the messages, their parts and calls, and the tools."""
    request = draft.request
    tools = [_without_extra(draft, "tools", tool) if isinstance(tool, Tool) else tool for tool in request.tools]
    draft.update(tools=tools, messages=[_fit_message(draft, message) for message in request.messages])


def _fit_message(draft: Draft, message: Message) -> Message:
    message = _without_extra(draft, "messages", message)
    if message.name and not draft.profile.speaker_names and not isinstance(message, ToolMessage):
        draft.report("messages.name")
        message = replace(message, name=None)
    if isinstance(message.content, list):
        # An opaque part's unknown fields are its content.
        parts = [
            part if isinstance(part, OpaquePart) else _without_extra(draft, "messages", part)
            for part in message.content
        ]
        message = replace(message, content=parts)
    if isinstance(message, AssistantMessage) and message.tool_calls:
        message = replace(message, tool_calls=[_without_extra(draft, "messages", call) for call in message.tool_calls])
    return message


def _without_extra(draft: Draft, place: str, holder: _Holder) -> _Holder:
    if not holder.extra:
        return holder
    kept = {}
    for name, value in holder.extra.items():
        if name == _PREFILL_MARK and name in (draft.profile.accepted_fields or ()):
            kept[name] = value
        elif value and name != "index":  # A client that collects a stream leaves each call's `index` in it.
            draft.report(f"{place}.{name}")
    return replace(holder, extra=kept)
