"""This module visits every text of a request. It reads each field that is not known to be a protocol's own.

A field that is added to a request, or that only the client knows, is therefore hidden with no change here.
"""

import json
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from adapters import jsontext
from adapters.gemini import PROTOCOL as GEMINI_PROTOCOL
from adapters.gemini.native import JSON_RESPONSE_NOTE
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Json,
    Native,
    OpaqueTool,
    Sealed,
    TextPart,
    Tool,
    ToolCall,
    ToolChoice,
    ToolMessage,
)
from adapters.responses.layout import TextSlot, TurnLayout, get_fields, get_layout, to_native
from adapters.translate.media import is_link
from gateway.privacy.documents import to_text_url
from gateway.privacy.fields import FIXED_TOOL_NAMES, REASONING_FIELD, Content, classify_value, is_keyword, is_signed

T = TypeVar("T")
AnyStruct = TypeVar("AnyStruct", bound=Struct)

MAX_LABELLED_CHARACTERS = 1024
MIN_SCANNED_NUMBER = 100_000
"""A smaller number in a call's arguments is too short to be a card, a phone number or a PIN worth hiding."""

# These fields of Hobgate's own classes hold words of a protocol, or ids that the provider made.
_UNREAD_ATTRIBUTES = frozenset(
    {
        *("model", "options", "id", "call_id", "kind", "role", "mode", "protocol", "format", "detail", "header"),
        *("reasoning_effort", "tool_mode", "voice", "language"),
    }
)
_ENCODED_FILE = re.compile(r"(?:data:[\w/+.;=-]{0,200},)?[A-Za-z0-9+/_-]{256,}+=*")


class Text(NamedTuple):
    """This tuple holds one string of a request, with what its place says about it."""

    content: str
    label: str = ""
    """This is the name of the JSON field that holds the string. A password is often known by nothing else."""
    is_identifier: bool = False
    """True means that this is the name of a tool or of a field, which is no place to look for people's names."""
    is_reasoning: bool = False
    """True means that this is a model's reasoning, which its client may have been given with placeholders in it."""


class TextRewriter:
    """This class returns a request with each of its texts passed through a function.

    Whatever has no changed text in it is returned as the same object.
    """

    def __init__(self, rewrite: Callable[[Text], str], document_texts: Mapping[str, str]) -> None:
        """`document_texts` holds the text of each document that has one, by its `data:` URL."""
        self._rewrite = rewrite
        self._document_texts = document_texts

    def visit(self, value: T) -> T:
        """Rewrite a request, or any part of one."""
        result: Any = value
        match value:
            case str():
                result = self._rewrite(Text(value))
            case list() | tuple():
                result = _map_items(value, self.visit)
            case dict():
                result = self._visit_json(value, "", Content.PROTOCOL)
            case Sealed() if is_signed(value.data):
                pass  # The model wrote it, placeholders and all, and would refuse it with a changed byte.
            case AssistantMessage() if _is_merged_turn(value):
                result = self._visit_turn(value)
            case Struct():
                result = self._visit_struct(value)
            case _:
                pass
        return result  # type: ignore[no-any-return]

    def _visit_struct(self, struct: AnyStruct, *, unread: str = "") -> AnyStruct:
        changes = {}
        for name in struct.__struct_fields__:
            value = getattr(struct, name)
            if value and name not in _UNREAD_ATTRIBUTES and name != unread:
                rewritten = self._visit_attribute(struct, name, value)
                if rewritten is not value:
                    changes[name] = rewritten
        return replace(struct, **changes) if changes else struct

    def _visit_attribute(self, struct: Struct, name: str, value: Any) -> Any:
        match name, struct:
            case "name", Tool() | OpaqueTool() | ToolCall():
                return self._visit_tool_name(value)
            case "names", ToolChoice():
                return _map_items(value, self._visit_tool_name)
            case "arguments", ToolCall(kind="function"):
                return self._visit_json_text(value)
            case "content", ToolMessage() if JSON_RESPONSE_NOTE in struct.native.get(GEMINI_PROTOCOL, ()):
                return self._visit_json_text(value) if isinstance(value, str) else self.visit(value)
            case "reasoning", AssistantMessage():
                return self._visit_reasoning(value)
            case "native", _:
                return self._visit_native(value)
            case "slots", TurnLayout():
                return _map_items(value, lambda slot: self.visit(slot) if isinstance(slot, TextSlot) else slot)
            case "url", ImagePart():
                return value
            case "url", DocumentPart():
                return self._visit_document(value)
            case "parameters" | "schema", _:
                return self._visit_json(value, "", Content.SCHEMA)
            case _:
                return self.visit(value)

    def _visit_native(self, native: Native) -> Native:
        rewritten = {protocol: self.visit(fields) for protocol, fields in native.items()}
        return native if all(rewritten[protocol] is native[protocol] for protocol in native) else rewritten

    def _visit_reasoning(self, reasoning: T) -> T:
        def rewrite(text: Text) -> str:
            return self._rewrite(text._replace(is_reasoning=True))

        return TextRewriter(rewrite, self._document_texts).visit(reasoning)

    def _visit_tool_name(self, name: str) -> str:
        return name if name in FIXED_TOOL_NAMES else self._visit_identifier(name)

    def _visit_identifier(self, name: str) -> str:
        return self._rewrite(Text(name, is_identifier=True))

    def _visit_document(self, url: str) -> str:
        text = self._document_texts.get(url)
        if text is None:
            return url if is_link(url) or ";base64," in url else self._rewrite(Text(url))
        rewritten = self._rewrite(Text(text))
        return url if rewritten is text else to_text_url(url, rewritten)

    def _visit_json_text(self, text: str) -> str:
        """Rewrite the strings inside JSON, so that a value has the same placeholder whether or not it is escaped."""
        data = jsontext.decode_object(text)
        if data is None or _repeats_a_name(text):
            return self._rewrite(Text(text))
        rewritten = self._visit_json(data, "", Content.DATA)
        return text if rewritten is data else jsontext.to_text(rewritten)

    def _visit_json(self, value: Any, label: str, content: Content) -> Any:
        """Rewrite a JSON value, which stands in a field named `label`."""
        match value:
            case str() if content is Content.PROTOCOL and _ENCODED_FILE.fullmatch(value):
                return value
            case str():
                return self._visit_field(value, label)
            case int() if content is Content.DATA and abs(value) >= MIN_SCANNED_NUMBER:
                digits = str(value)
                rewritten = self._visit_field(digits, label)
                return value if rewritten is digits else rewritten
            case list() | tuple():
                return _map_items(value, lambda item: self._visit_json(item, label, content))
            case dict():
                return self._visit_object(value, content)
            case Struct():
                return self.visit(value)
            case _:
                return value

    def _visit_field(self, text: str, label: str) -> str:
        if len(text) > MAX_LABELLED_CHARACTERS or "\n" in text:
            return self._rewrite(Text(text))
        return self._rewrite(Text(text, label))

    def _visit_object(self, fields: Json, content: Content) -> Json:
        rewritten = {}
        has_changed = False
        for name, value in fields.items():
            new_name = name if is_keyword(name, content) else self._visit_identifier(name)
            new_value = self._visit_value(name, value, content)
            rewritten[new_name] = new_value
            if new_name is not name or new_value is not value:
                has_changed = True
        return rewritten if has_changed else fields

    def _visit_value(self, name: str, value: Any, content: Content) -> Any:
        """Rewrite the value of a field in some content."""
        value_content = classify_value(name, value, content)
        if value_content is None:
            return value
        if content is Content.PROTOCOL and name == REASONING_FIELD:
            return self._visit_reasoning(value)
        if content is Content.PROTOCOL and name == "arguments" and isinstance(value, str):
            return self._visit_json_text(value)
        return self._visit_json(value, name, value_content)

    def _visit_turn(self, message: AssistantMessage) -> AssistantMessage:
        """Rewrite each of the texts that a Responses client's items were merged into, and note their new places."""
        message = self._visit_struct(message, unread="content")
        layout = get_layout(message.native, TurnLayout)
        assert layout
        text = message.text
        slots = list(layout.slots)
        spans = [span for slot in slots if isinstance(slot, TextSlot) for span in slot.spans]
        offsets = sorted({0, len(text)}.union(*spans))
        new_text = ""
        new_offsets = {0: 0}
        for start, end in pairwise(offsets):
            new_text += self._rewrite(Text(text[start:end]))
            new_offsets[end] = len(new_text)
        for index, slot in enumerate(slots):
            if isinstance(slot, TextSlot):
                slots[index] = replace(
                    slot, spans=[(new_offsets[start], new_offsets[end]) for start, end in slot.spans]
                )
        content: Any = new_text or None
        if isinstance(message.content, list):
            other_parts = [self.visit(part) for part in message.content if not isinstance(part, TextPart)]
            content = [TextPart(new_text), *other_parts] if new_text else other_parts
        native = message.native | to_native(get_fields(message.native), TurnLayout(slots, len(new_text)))
        return replace(message, content=content, native=native)


def _is_merged_turn(message: AssistantMessage) -> bool:
    layout = get_layout(message.native, TurnLayout)
    return layout is not None and layout.text_length == len(message.text)


def _repeats_a_name(json_text: str) -> bool:
    """Return whether an object has two fields of one name. Parsing would lose the first, and so leave it unread."""
    repeats: list[bool] = []
    json.loads(json_text.encode(), object_pairs_hook=lambda pairs: repeats.append(len(dict(pairs)) < len(pairs)))
    return any(repeats)


def _map_items(items: Any, function: Callable[[Any], Any]) -> Any:
    """Return a list or a tuple with the function applied to each item, or the same object if no item changed."""
    rewritten = [function(item) for item in items]
    if all(new is old for new, old in zip(rewritten, items, strict=True)):
        return items
    return type(items)(rewritten)
