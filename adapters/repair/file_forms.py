"""This module translates the less common forms in which a client sends a file, for a provider that has another."""

from msgspec.structs import replace

from adapters.repair.draft import Draft
from adapters.request import DocumentPart, ImagePart, Message, OpaquePart, Part
from adapters.translate.media import PDF, find_media_type, to_data_url


def translate_files(draft: Draft) -> None:
    if not _may_take_pdf_as_image(draft):
        draft.map_parts(ImagePart, _to_document_if_pdf)
    if draft.protocol == "responses":
        draft.map_parts(OpaquePart, _to_stored_file)
    elif draft.protocol == "gemini":
        draft.map_parts(OpaquePart, _to_audio_file)


def _may_take_pdf_as_image(draft: Draft) -> bool:
    """Return whether the server is one of Chat Completions that is not known to refuse a PDF in `image_url`."""
    profile = draft.profile
    if draft.traits.is_plugin:
        return True
    return draft.traits.takes_extra and profile.image_types is None and bool(profile.document_types)


def _to_document_if_pdf(image: ImagePart, message: Message) -> Part:
    """Read a PDF in `image_url`, which is how LiteLLM and Gemini's OpenAI-style route taught clients to send one."""
    if find_media_type(image.url) != PDF:
        return image
    return DocumentPart(image.url, extra=image.extra)


def _to_stored_file(part: OpaquePart, message: Message) -> Part:
    """Give a file's id the form of Responses. Some of OpenAI's models are reached only by that protocol."""
    match part:
        case OpaquePart(kind="file", extra={"file": {"file_id": str(file_id)}}) if not part.native:
            return replace(part, native={"responses": {"type": "input_file", "file_id": file_id}})
        case _:
            return part


def _to_audio_file(part: OpaquePart, message: Message) -> Part:
    match part:
        case OpaquePart(kind="input_audio", extra={"input_audio": {"data": str(data), "format": str(audio_format)}}):
            return DocumentPart(to_data_url(f"audio/{audio_format}", data))
        case _:
            return part
