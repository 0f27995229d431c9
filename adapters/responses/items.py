"""This module writes a conversation as the input items of a Responses request."""

from collections import deque
from collections.abc import Iterator

from adapters import jsontext
from adapters.profile import Profile
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Json,
    Message,
    OpaquePart,
    Part,
    SystemMessage,
    TextPart,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from adapters.responses import PROTOCOL
from adapters.responses.layout import OUTPUT_TYPES, MessageLayout, TextSlot, TurnLayout, get_fields, get_layout
from adapters.translate.custom_tools import to_input
from adapters.translate.media import is_link

_TEXT_FIELDS = {"output_text": "text", "refusal": "refusal"}


class ItemWriter:
    """This class writes one request's messages as items.

    With `keeps_forms`, calls keep their namespaces and their types. Otherwise they are all calls to plain functions.
    """

    def __init__(self, profile: Profile, dropped: list[str], *, keeps_forms: bool) -> None:
        self._profile = profile
        self._dropped = dropped
        self._keeps_forms = keeps_forms
        self._output_types: dict[str | None, str] = {}
        """This table gives the type of the result of each call so far, by the call's id."""

    def write(self, message: Message) -> list[Json]:
        """Return the items for a message. An assistant's reasoning, text and tool calls are separate items."""
        match message:
            case AssistantMessage():
                return self._write_turn(message)
            case ToolMessage():
                return [self._write_result(message)]
            case SystemMessage():
                return [self._write_message(message, message.role if self._profile.developer_role else "system")]
            case UserMessage():
                return [self._write_message(message, "user")]

    def _write_message(self, message: Message, role: str) -> Json:
        layout = get_layout(message.native, MessageLayout)
        if layout and layout.item and self._keeps_forms:
            return layout.item
        fields = {} if layout and layout.item else get_fields(message.native)
        return fields | {"role": role, "content": _write_content(message)}

    def _write_result(self, message: ToolMessage) -> Json:
        output_type = self._output_types.get(message.call_id, "function_call_output")
        identity = {"type": output_type, "call_id": message.call_id}
        if output_type == "tool_search_output":
            layout = get_layout(message.native, MessageLayout)
            found = layout.item if layout and layout.item else {"execution": "client", "tools": []}
            return found | identity
        fields = get_fields(message.native) if self._keeps_forms else {}
        return fields | identity | {"output": _write_content(message)}

    def _write_turn(self, message: AssistantMessage) -> list[Json]:
        """Return an assistant's items in their noted order. Whatever a layer has added takes its usual place."""
        layout = get_layout(message.native, TurnLayout) or TurnLayout([], 0)
        queues = {
            "reasoning": deque(sealed.data for sealed in message.sealed if sealed.protocol == PROTOCOL),
            "opaque": deque(part.native[PROTOCOL] for part in message.parts if isinstance(part, OpaquePart)),
            "call": deque(map(self._write_call, message.tool_calls)),
        }
        items: list[Json] = []
        if "reasoning" not in layout.slots:
            items += queues.pop("reasoning")
        texts = deque(_write_texts(message.text, layout))
        if not any(isinstance(slot, TextSlot) for slot in layout.slots):
            items += texts
        for slot in layout.slots:
            queue = texts if isinstance(slot, TextSlot) else queues.get(slot)
            if queue:
                items.append(queue.popleft())
        for queue in queues.values():
            items += queue

        # OpenAI refuses reasoning that led to nothing, and an item whose id belongs with reasoning that is missing.
        while items and items[-1].get("type") == "reasoning":
            items.pop()
            self._dropped.append("messages.reasoning")
        if "summary" in layout.slots and "reasoning" not in layout.slots:
            return [_without_id(item) for item in items]
        return items

    def _write_call(self, call: ToolCall) -> Json:
        item = {"type": "function_call", "name": call.name} | get_fields(call.native)
        if not self._keeps_forms and item["type"] != "function_call":
            item = {"type": "function_call"}
        if not self._keeps_forms:
            item.pop("namespace", None)
            item["name"] = call.name
        item["call_id"] = call.id
        self._output_types[call.id] = OUTPUT_TYPES[item["type"]]
        if item["type"] == "custom_tool_call":
            return item | {"input": to_input(call.arguments)}
        if item["type"] == "tool_search_call":
            del item["name"]
            return item | {"execution": "client", "arguments": jsontext.decode_object(call.arguments) or {}}
        return item | {"arguments": call.arguments}


def without_reasoning(items: list[Json]) -> list[Json]:
    """Return a request's items without the reasoning, and without the ids that would make the provider look for it."""
    return [_without_id(item) for item in items if item.get("type") != "reasoning"]


def _without_id(item: Json) -> Json:
    """Return a message or a call without the id that ties it to its reasoning. Other items need theirs."""
    if item.get("role") != "assistant" and item.get("type") not in OUTPUT_TYPES:
        return item
    return {name: value for name, value in item.items() if name != "id"}


def _write_texts(text: str, layout: TurnLayout) -> Iterator[Json]:
    """Yield an assistant's `message` items. A text that a layer has rewritten can no longer be divided among them."""
    slots = [slot for slot in layout.slots if isinstance(slot, TextSlot)]
    if slots and len(text) == layout.text_length:
        for slot in slots:
            yield _fill_slot(slot, [text[start:end] for start, end in slot.spans])
    elif text:
        fields = slots[-1].fields if slots else {}
        yield _without_id(fields | {"role": "assistant", "content": text})


def _fill_slot(slot: TextSlot, texts: list[str]) -> Json:
    if slot.parts is None:
        return slot.fields | {"role": "assistant", "content": texts[0]}
    remaining_texts = iter(texts)
    parts = []
    for part in slot.parts:
        if part["type"] in _TEXT_FIELDS:
            part = part | {_TEXT_FIELDS[part["type"]]: next(remaining_texts)}
        parts.append(part)
    return slot.fields | {"role": "assistant", "content": parts}


def _write_content(message: Message) -> str | list[Json]:
    """Return a message's content as a Responses client sent it. Another client's texts become one string."""
    layout = get_layout(message.native, MessageLayout)
    if layout and layout.only_part is not None and isinstance(message.content, str):
        return [layout.only_part | {"type": "input_text", "text": message.content}]
    if isinstance(message.content, list) and layout:
        return [_write_part(part) for part in message.content]
    if all(isinstance(part, TextPart) for part in message.parts):
        return message.text
    return [_write_part(part) for part in message.parts]


def _write_part(part: Part) -> Json:
    fields = get_fields(part.native)
    match part:
        case TextPart():
            return fields | {"type": "input_text", "text": part.text}
        case ImagePart():
            return fields | {"type": "input_image", "image_url": part.url, "detail": part.detail or "auto"}
        case DocumentPart():
            if is_link(part.url):
                return fields | {"type": "input_file", "file_url": part.url}
            return fields | {"type": "input_file", "filename": part.name or "document.pdf", "file_data": part.url}
        case OpaquePart():
            return part.native[PROTOCOL]
