"""This module gives a recorded document the form of a Chat Completions `file` part.

Recordings that version 0.1.0 made hold it in that form, and must still match.
"""

from adapters.jsontext import without_nulls
from adapters.openai import FILE_HEADER_NOTE, PROTOCOL
from adapters.request import Json
from adapters.translate.media import with_file_header


def restore_file_parts(document: Json) -> None:
    """Replace each document that no other dialect's form has taken by an opaque part, in place."""
    for message in document.get("messages", ()):
        content = message.get("content")
        if isinstance(content, list):
            message["content"] = [_to_file_part(part) if part["type"] == "DocumentPart" else part for part in content]


def _to_file_part(part: Json) -> Json:
    native = part.get("native", {})
    file_data = part["url"]
    if PROTOCOL in native:
        file_data = with_file_header(file_data, native.pop(PROTOCOL)[FILE_HEADER_NOTE])
    extra = part.get("extra", {})
    file = extra.get("file", {}) | without_nulls({"filename": part.get("name"), "file_data": file_data})
    recorded = {"type": "OpaquePart", "kind": "file", "extra": extra | {"file": file}}
    return recorded | {"native": native} if native else recorded
