"""This module takes out of a recorded Responses request what only gives that request its own form back.

Some of it varies by run, such as the ids of items, and recordings that version 0.1.0 made have none of it.
"""

from adapters.jsontext import without_nulls
from adapters.request import Json
from adapters.responses import PROTOCOL
from adapters.responses.layout import LAYOUT
from adapters.translate.media import is_link, with_file_header


def remove_responses_form(document: Json) -> None:
    """Delete the dialect's notes and the items' other fields, in place. Another dialect's request is left alone."""
    request_fields = document.get("native", {}).get(PROTOCOL, {})
    if request_fields.pop(LAYOUT, None) is None:
        return
    request_fields.pop("include", None)
    request_fields.pop("text", None)
    for tool in document.get("tools", ()):
        _remove_native_fields(tool)
    for message in document["messages"]:
        message.pop("sealed", None)
        for node in (message, *message.get("tool_calls", ())):
            _remove_native_fields(node)
        if isinstance(message.get("content"), list):
            message["content"] = _to_recorded_content(message["content"])
    document["messages"] = [message for message in document["messages"] if not _is_only_reasoning(message)]


def _remove_native_fields(node: Json) -> None:
    """Delete a node's native fields. An opaque node is nothing but those, and loses only the ones that are null."""
    native = node.pop("native", None)
    if native and node["type"].startswith("Opaque"):
        node["native"] = {PROTOCOL: without_nulls(native[PROTOCOL])}


def _to_recorded_content(parts: list[Json]) -> str | list[Json]:
    parts = [_to_opaque_part(part) if part["type"] == "DocumentPart" else part for part in parts]
    for part in parts:
        _remove_native_fields(part)
    if len(parts) == 1 and parts[0]["type"] == "TextPart":
        return str(parts[0]["text"])
    return parts


def _to_opaque_part(document: Json) -> Json:
    """Return a document in the form that it has in the recordings of version 0.1.0."""
    fields = document.get("native", {}).get(PROTOCOL, {})
    if is_link(document["url"]):
        original = fields | {"type": "input_file", "file_url": document["url"]}
        return {"type": "OpaquePart", "kind": "input_file", "native": {PROTOCOL: original}}
    file_data = document["url"]
    if LAYOUT in fields:
        file_data = with_file_header(file_data, fields.pop(LAYOUT)["header"])
    file = fields | without_nulls({"filename": document.get("name"), "file_data": file_data})
    original = file | {"type": "input_file"}
    return {"type": "OpaquePart", "kind": "file", "extra": {"file": file}, "native": {PROTOCOL: original}}


def _is_only_reasoning(message: Json) -> bool:
    return message["type"] == "AssistantMessage" and "content" not in message and "tool_calls" not in message
