"""This module takes out of a recorded Messages request what only gives that request its own form back.

Recordings that version 0.1.0 made have none of it, and must still match.
"""

from base64 import b64decode
from contextlib import suppress

from adapters.anthropic import BLOCKS_NOTE, ENCLOSING_MESSAGE_FIELD, POSITION_NOTE, PROTOCOL
from adapters.jsontext import without_nulls
from adapters.request import Json
from adapters.translate.media import is_link


def remove_messages_form(document: Json) -> None:
    """Delete the dialect's notes, and the fields that repeat what a native field says, in place."""
    _remove_native_fields(document, BLOCKS_NOTE, "tool_choice")
    output_config = document.get("native", {}).get(PROTOCOL, {}).get("output_config", {})
    if output_config.pop("format", None) and not output_config:
        _remove_native_fields(document, "output_config")
    for message in document["messages"]:
        if message["type"] == "ToolMessage":
            _remove_native_fields(message, BLOCKS_NOTE, POSITION_NOTE, ENCLOSING_MESSAGE_FIELD)
            message.pop("is_error", None)
        else:
            message.pop("native", None)
        for sealed in message.get("sealed", ()):
            sealed["data"].pop("native", None)
        if isinstance(message.get("content"), list):
            message["content"] = [_to_recorded_part(part) for part in message["content"]]


def _remove_native_fields(node: Json, *names: str) -> None:
    fields = node.get("native", {}).get(PROTOCOL, {})
    for name in names:
        fields.pop(name, None)
    if not fields:
        node.pop("native", None)


def _to_recorded_part(part: Json) -> Json:
    """Return a part in the form that it has in the recordings of version 0.1.0, where a document is opaque."""
    fields = part.get("native", {}).get(PROTOCOL, {})
    if part["type"] == "OpaquePart":
        return {"type": "OpaquePart", "kind": part["kind"], "native": {PROTOCOL: without_nulls(fields)}}
    if part["type"] == "ImagePart":
        _remove_native_fields(part, "source")
    if part["type"] != "DocumentPart":
        return part
    source = fields.get("source", {}) | _to_source(part["url"])
    native = {PROTOCOL: without_nulls(fields | {"type": "document", "source": source, "title": part.get("name")})}
    if source["type"] != "base64":
        return {"type": "OpaquePart", "kind": "document", "native": native}
    file = {"filename": part.get("name") or "document.pdf", "file_data": part["url"]}
    return {"type": "OpaquePart", "kind": "file", "extra": {"file": file}, "native": native}


def _to_source(url: str) -> Json:
    media_type, separator, data = url.removeprefix("data:").partition(";base64,")
    if is_link(url) or not separator:
        return {"type": "url", "url": url}
    if media_type == "text/plain":
        with suppress(ValueError):
            return {"type": "text", "media_type": media_type, "data": b64decode(data).decode()}
    return {"type": "base64", "media_type": media_type, "data": data}
