"""This module reads the parts of Gemini's contents that are text, files, or known only to Gemini."""

from adapters.gemini import PROTOCOL
from adapters.gemini.native import MEDIA_TYPE_NOTE
from adapters.request import DocumentPart, ImagePart, Json, Native, OpaquePart, Part, TextPart
from adapters.translate.media import is_link, to_data_url
from gateway.dialects.fields import Fields
from gateway.dialects.gemini.spelling import to_standard_base64

# Chat Completions takes audio of these types, under these names.
_AUDIO_FORMATS = {"audio/wav": "wav", "audio/x-wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}
_FILES_API_ADDRESS = "https://generativelanguage.googleapis.com/"


def to_native(fields: Json) -> Native:
    """Mark fields as being for Gemini's API only."""
    return {PROTOCOL: fields} if fields else {}


def simplify_content(parts: list[Part]) -> str | list[Part]:
    """Return content as a string where that loses nothing, since some servers accept only a string."""
    match parts:
        case []:
            return ""
        case [TextPart(text=text, native=native)] if not native:
            return text
        case _:
            return parts


def read_part(part: Fields, signature: str | None = None) -> Part:
    """Read a part that is no function call or response. `signature` is Gemini's own, if the part had one."""
    signed: Json = {"thoughtSignature": signature} if signature else {}
    if part.peek("inlineData") is not None:
        return _read_inline_data(part, signed)
    if part.peek("fileData") is not None:
        return _read_file_data(part, signed)
    text = part.take("text", str)
    fields = part.remaining()
    if text is not None or not fields:
        return TextPart(text or "", native=to_native(fields | signed))
    kind = next((name for name, value in fields.items() if isinstance(value, dict)), "part")
    return OpaquePart(kind, native={PROTOCOL: fields | signed}, as_text=_write_stand_in(fields))


def _read_inline_data(part: Fields, signed: Json) -> Part:
    blob = part.require_object("inlineData")
    media_type = blob.require("mimeType", str)
    data = to_standard_base64(blob.require("data", str))
    if media_type.startswith(("audio/", "video/")):
        whole_blob = {"mimeType": media_type, "data": data} | blob.remaining()
        native = {PROTOCOL: {"inlineData": whole_blob} | part.remaining() | signed}
        if media_type in _AUDIO_FORMATS:
            audio = {"data": data, "format": _AUDIO_FORMATS[media_type]}
            return OpaquePart("input_audio", extra={"input_audio": audio}, native=native)
        return OpaquePart(media_type, native=native)
    url = to_data_url(media_type, data)
    name = blob.take("displayName", str)
    native = to_native(part.remaining() | signed)
    if media_type.startswith("image/"):
        return ImagePart(url, native=native)
    return DocumentPart(url, name, native=native)


def _read_file_data(part: Fields, signed: Json) -> Part:
    """Read a file that is given by its address. Other vendors can fetch an image, unless Google's Files API has it."""
    whole_part = part.remaining() | signed
    file = Fields(dict(part.require("fileData", dict)), "fileData")
    address = file.require("fileUri", str)
    media_type = file.take("mimeType", str) or ""
    if media_type.startswith("image/") and is_link(address) and not address.startswith(_FILES_API_ADDRESS):
        return ImagePart(address, native={PROTOCOL: part.remaining() | signed | {MEDIA_TYPE_NOTE: media_type}})
    return OpaquePart("fileData", native={PROTOCOL: whole_part})


def _write_stand_in(part: Json) -> str | None:
    """Return the text that another vendor's model reads in place of the work of one of Gemini's hosted tools."""
    match part:
        case {"executableCode": {"code": str(code)}}:
            return f"This code was run:\n```\n{code}\n```"
        case {"codeExecutionResult": dict(result)}:
            return f"The code ended with {result.get('outcome')}, and printed:\n{result.get('output') or ''}"
        case _:
            return None
