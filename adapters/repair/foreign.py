"""This module deals with what only another protocol can carry: its fields, its hosted tools and its opaque parts."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.repair.protocols import find_traits
from adapters.request import (
    AssistantMessage,
    Message,
    Native,
    OpaquePart,
    OpaqueTool,
    Part,
    TextPart,
    Tool,
    ToolMessage,
)
from adapters.translate.fit import METADATA_FIELDS, quote, untranslatable
from adapters.translate.native_fields import NOTE_PREFIX, list_reportable_fields

# The request's common fields carry these members of a native field, so only its other members are lost.
_TRANSLATED_MEMBERS = {
    "thinking": ("type", "budget_tokens", "display"),
    "output_config": ("effort",),
    "reasoning": ("effort", "summary"),
    "generationConfig": (),
    "toolConfig": (),
}
# Without these native fields, the answer would not be the one that the client asked for.
_ESSENTIAL_FIELDS = ("cachedContent", "generationConfig.responseMimeType")


def name_request_fields(draft: Draft) -> None:
    """Name the request's fields that are native to another protocol."""
    for name in list_foreign_fields(draft.request.native, draft.protocol):
        if name in _ESSENTIAL_FIELDS:
            raise untranslatable(draft.request, f"this `{name}`", name)
        if not draft.carries(name):
            draft.report(name)


def list_foreign_fields(native: Native, own_protocol: str) -> Iterator[str]:
    """Yield the names of the native fields that a request of any kind loses when it is sent by `own_protocol`."""
    unreported_fields = METADATA_FIELDS + find_traits(own_protocol).foreign_fields
    for protocol, fields in native.items():
        if protocol == own_protocol:
            continue
        for name, value in fields.items():
            if name in _TRANSLATED_MEMBERS and isinstance(value, dict):
                for member in value:
                    if member not in _TRANSLATED_MEMBERS[name]:
                        yield f"{name}.{member}"
            elif name not in unreported_fields and not name.startswith(NOTE_PREFIX):
                yield name


def name_message_fields(draft: Draft) -> None:
    """Name the fields inside messages that are native to another protocol, and any reasoning that cannot be sent."""
    for message in draft.request.messages:
        if message.native:
            _name_inner_fields(draft, "messages", message.native)
        if isinstance(message.content, list):
            for part in message.content:
                if not isinstance(part, OpaquePart):
                    _name_inner_fields(draft, "messages", part.native)
        if isinstance(message, AssistantMessage):
            for call in message.tool_calls:
                if call.native:
                    _name_inner_fields(draft, "messages", call.native)
            if _loses_reasoning(draft, message):
                draft.report("messages.reasoning")


def drop_hosted_tools(draft: Draft) -> None:
    """Leave out the tools that only another protocol's provider runs. Refuse a request that must call one of them."""
    request = draft.request
    tools: list[Tool | OpaqueTool] = []
    missing_tools: list[OpaqueTool] = []
    for tool in request.tools:
        if isinstance(tool, Tool):
            _name_inner_fields(draft, "tools", tool.native)
            tools.append(tool)
        elif _can_carry(draft, tool) or (tool.kind == "custom" and tool.extra):
            tools.append(tool)
        else:
            missing_tools.append(tool)
            draft.report(f"tools.{tool.name or tool.kind}")
    if not missing_tools:
        return

    choice = request.tool_choice
    if choice:
        offered_names = {tool.name for tool in tools}
        names = [name for name in choice.names if name in offered_names]
        has_callable_tool = bool(names) if choice.names else bool(tools)
        if has_callable_tool:
            choice = replace(choice, names=names)
        elif choice.mode == "required":
            what = f"the hosted tool '{quote(missing_tools[0].kind)}', which `tool_choice` requires,"
            raise untranslatable(request, what, "tools")
        else:
            choice = replace(choice, mode="none", names=[])
    draft.update(tools=tools, tool_choice=choice if tools else None)


def replace_opaque_parts(draft: Draft) -> None:
    """Put text in the place of each part that only another protocol can carry, or leave the part out."""
    draft.map_parts(OpaquePart, partial(_replace_part, draft))


def _replace_part(draft: Draft, part: OpaquePart, message: Message) -> Part | None:
    if _can_carry(draft, part):
        return part
    if part.as_text:
        return TextPart(part.as_text, native=draft.keep_carried(part.native))
    draft.report(f"messages.{part.kind}")
    if part.as_text is not None or isinstance(message, AssistantMessage):
        return None
    if isinstance(message, ToolMessage):
        # A refusal would end the conversation for good, since the client cannot change what a tool returned.
        return TextPart(f"(The tool returned content of type '{quote(part.kind)}', which cannot be shown.)")
    raise untranslatable(draft.request, f"content of type '{quote(part.kind)}'", "messages")


def _can_carry(draft: Draft, item: OpaquePart | OpaqueTool) -> bool:
    """Return whether the protocol has a form for the item. One with no native fields is from Chat Completions."""
    if draft.protocol in item.native:
        return True
    return draft.traits.takes_extra and bool(item.extra or not item.native)


def _name_inner_fields(draft: Draft, prefix: str, native: Native) -> None:
    for protocol, fields in native.items():
        if protocol == draft.protocol:
            continue
        for name in list_reportable_fields(fields):
            if not draft.carries(name):
                draft.report(f"{prefix}.{name}")


def _loses_reasoning(draft: Draft, message: AssistantMessage) -> bool:
    """Return whether an earlier reply has reasoning, plain or signed, that the model will not be given."""
    if draft.traits.is_plugin:
        return False
    if any(sealed.protocol == draft.traits.sealed_protocol for sealed in message.sealed):
        return False
    if message.reasoning:
        return not draft.traits.takes_reasoning_text or draft.profile.reasoning_history == "drop"
    return bool(message.sealed)
