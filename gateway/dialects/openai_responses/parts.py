"""This module reads the content of a Responses item: its texts, images and files."""

from adapters.request import DocumentPart, ImagePart, OpaquePart, Part, TextPart
from adapters.responses import PROTOCOL
from adapters.responses.layout import FileLayout, MessageLayout, get_fields, to_native
from adapters.translate.media import get_file_header, is_link, to_document_url
from gateway.dialects.fields import Fields


def read_content(item: Fields, name: str) -> tuple[str | list[Part], MessageLayout | None]:
    """Read a field that holds a string or a list of parts. A list of one plain text becomes a string and a note."""
    if not isinstance(item.peek(name), list):
        return item.take_either(name, str | list) or "", None
    parts = [read_part(part.copy()) for part in item.take_objects(name)]
    if not parts:
        return "", None
    if len(parts) == 1 and isinstance(parts[0], TextPart) and not any(get_fields(parts[0].native).values()):
        return parts[0].text, MessageLayout(only_part=get_fields(parts[0].native))
    return parts, MessageLayout()


def read_part(part: Fields) -> Part:
    """Read one part of an item. A part that has no counterpart in Hobgate is kept as it came, for a Responses API."""
    original = part.original()
    part_type = part.require("type", str)
    match part_type:
        case "input_text" | "output_text" | "text":
            text = part.require("text", str)
            return TextPart(text, native=to_native(part.remaining()))
        case "refusal":
            text = part.require("refusal", str)
            return TextPart(text, native=to_native(part.remaining()))
        case "input_image" if part.peek("image_url") is not None:
            url = part.require("image_url", str)
            detail = part.take("detail", str)
            return ImagePart(url, detail, native=to_native(part.remaining()))
        case "input_file" if part.peek("file_data"):
            name = part.take("filename", str)
            file_data = part.require("file_data", str)
            url = to_document_url(file_data, name)
            layout = None if url == file_data else FileLayout(get_file_header(file_data))
            return DocumentPart(url, name, native=to_native(part.remaining(), layout))
        case "input_file" if isinstance(part.peek("file_url"), str) and is_link(part.peek("file_url")):
            url = part.require("file_url", str)
            return DocumentPart(url, native=to_native(part.remaining()))
        case "input_file" if part.peek("file_url") is None:
            # A file's id means the same in Chat Completions.
            return OpaquePart("file", {"file": part.remaining()}, {PROTOCOL: original})
        case _:
            return OpaquePart(part_type, native={PROTOCOL: original})
