"""This module defines the notes by which a Responses client's request gets its own form back.

The common vocabulary has only messages and functions. The dialect therefore merges items into messages, and flattens
namespaces and custom tools into functions. It leaves one of these notes in `native`, beside the fields that it does not
know, wherever a Responses provider needs more than the vocabulary says. Layers may have rewritten the typed fields
since, so a note never holds a message's text.
"""

from typing import Literal, TypeVar

from msgspec import Struct

from adapters.request import Json, Native, ToolChoice
from adapters.responses import PROTOCOL

LAYOUT = "_layout"
"""A note has this name among the native fields."""
OUTPUT_TYPES = {
    "function_call": "function_call_output",
    "custom_tool_call": "custom_tool_call_output",
    "tool_search_call": "tool_search_output",
}
"""This table maps the type of each call that a client runs to the type of its result."""
TOOL_SEARCH = "tool_search"
"""This is the type of the tool that finds other tools, and also the name of the function that stands for it."""


class Layout(Struct, frozen=True, omit_defaults=True):
    """This is the base of all notes."""


class RequestLayout(Layout, frozen=True):
    """This note is on every request of a Responses client, and on no other."""

    has_instructions: bool = False
    """True means that the first message was the request's `instructions`."""
    fields: Json = {}
    """These fields of the request mean nothing to another protocol, so their loss is not reported."""
    tool_items: list[tuple[int, Json]] = []
    """This list holds each `additional_tools` item, after its index in `input`."""
    original_choice: Json | None = None
    """This is the client's `tool_choice`, if it was an object."""
    choice: ToolChoice | None = None
    """This is what `original_choice` was read as, which shows whether a layer has changed it."""


class ToolLayout(Layout, frozen=True):
    """This note is on a tool that was anything but a function in the request's `tools`."""

    name: str | None = None
    """This is the tool's name inside its namespace."""
    description: str | None = None
    """This is the tool's own description, with no grammar and no namespace added."""
    namespace: Json | None = None
    """These are the namespace's fields, without its `tools`."""
    is_in_item: bool = False
    """True means that an input item declares the tool."""


class MessageLayout(Layout, frozen=True):
    """This note is on a message whose item had a list of parts, or was no message at all."""

    only_part: Json | None = None
    """The content was a list of one text part, which had these other fields."""
    item: Json | None = None
    """The message's text only stands in for this item, which has no counterpart in the vocabulary."""


class FileLayout(Layout, frozen=True):
    """This note is on a document whose `file_data` stated no useful media type, so that the dialect chose one."""

    header: str
    """This text stood before the base64. Recordings are matched by it."""


class TextSlot(Struct, frozen=True):
    """This class marks the place of one of an assistant's `message` items."""

    fields: Json
    parts: list[Json] | None
    """This list holds the parts without their texts. It is None if the content was a string."""
    spans: list[tuple[int, int]]
    """This list says where each text begins and ends in the message's joined text."""


Slot = TextSlot | Literal["reasoning", "summary", "call", "opaque"]
"""A `summary` is a reasoning item that no provider can take back, since it holds nothing else."""


class TurnLayout(Layout, frozen=True):
    """This note gives the order of the items that were merged into an assistant's message."""

    slots: list[Slot]
    text_length: int


L = TypeVar("L", bound=Layout)


def get_layout(native: Native, kind: type[L]) -> L | None:
    """Return the note of this kind among some native fields, or None if there is none."""
    layout = native.get(PROTOCOL, {}).get(LAYOUT)
    return layout if isinstance(layout, kind) else None


def get_fields(native: Native) -> Json:
    """Return a copy of the native fields that the client sent, without the note."""
    return {name: value for name, value in native.get(PROTOCOL, {}).items() if name != LAYOUT}


def to_native(fields: Json, layout: Layout | None = None) -> Native:
    """Return the `native` that holds the client's fields and a note. It is empty if there are neither."""
    if LAYOUT in fields:  # A client cannot make a note.
        fields = {name: value for name, value in fields.items() if name != LAYOUT}
    if layout:
        fields = fields | {LAYOUT: layout}
    return {PROTOCOL: fields} if fields else {}
