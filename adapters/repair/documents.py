"""This module sends a document as its text, to a model that cannot read the file itself."""

import asyncio
from base64 import b64decode
from fnmatch import fnmatchcase
from typing import NamedTuple

from adapters.repair.draft import Draft
from adapters.repair.pdf import read_pdf
from adapters.request import DocumentPart, Message, OpaquePart, Part, TextPart, ToolMessage
from adapters.translate.fit import quote, untranslatable
from adapters.translate.media import PDF, find_media_type, inline_file
from adapters.translate.native_fields import list_reportable_fields
from bridges.text.decoding import decode_text

PDF_AS_TEXT = "messages.document:pdf-sent-as-text"
"""`x-hobgate-dropped` has this name when a model gets only the text of a PDF, with no layout and no pictures."""
MAX_CONVERTED_DOCUMENTS = 100
# A profile lists this type for a server of Chat Completions that fetches a document's address. OpenAI does not.
_ADDRESS_TYPE = "text/uri-list"
_TEXT_TYPES = (
    "text/*",
    "*/json",
    "*+json",
    "*/xml",
    "*+xml",
    "*yaml",
    "*/toml",
    "*javascript",
    "*typescript",
    "*/sql",
    "*/x-sh",
)


class _Unreadable(NamedTuple):
    """This tuple stands for a document that has no text to give. The reason ends a sentence about the document."""

    reason: str


async def fit_documents(draft: Draft) -> None:
    """Replace each document that the model cannot read by its text."""
    documents: list[DocumentPart] = []
    for message in draft.request.messages:
        if isinstance(message.content, list):
            documents += [part for part in message.content if isinstance(part, DocumentPart)]
    if not documents:
        return

    to_convert = _choose_for_conversion(draft, documents)
    if len(to_convert) > MAX_CONVERTED_DOCUMENTS:
        raise untranslatable(draft.request, f"over {MAX_CONVERTED_DOCUMENTS} documents", "messages")
    texts_by_url = {document.url: await _read_text(draft, document) for document in to_convert}

    def fit_document(document: DocumentPart, message: Message) -> Part:
        if document.url in texts_by_url:
            return _to_text_part(draft, document, texts_by_url[document.url], message)
        return _to_file_part(document) if draft.traits.is_plugin else document

    draft.map_parts(DocumentPart, fit_document)


def _choose_for_conversion(draft: Draft, documents: list[DocumentPart]) -> list[DocumentPart]:
    """Return once each document that the model cannot read, or that is past the number that the protocol takes."""
    chosen: dict[str, DocumentPart] = {}
    sent_count = 0
    for document in documents:
        if sent_count == draft.traits.max_documents or not _is_taken(draft, document):
            chosen[document.url] = document
        else:
            sent_count += 1
    return list(chosen.values())


def _is_taken(draft: Draft, document: DocumentPart) -> bool:
    """Return whether the model can be sent the document itself."""
    is_empty = document.url.endswith(";base64,")  # Providers refuse a file that has no bytes.
    if is_empty or not draft.traits.takes_documents:
        return False
    media_type = find_media_type(document.url)
    if media_type is None and draft.traits.takes_extra:
        return _matches_any(_ADDRESS_TYPE, draft.profile.document_types)
    if media_type is None:
        return draft.traits.takes_document_links and bool(draft.profile.document_types)
    return _matches_any(media_type, draft.profile.document_types)


def _matches_any(media_type: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(media_type, pattern) for pattern in patterns)


async def _read_text(draft: Draft, document: DocumentPart) -> str | _Unreadable:
    media_type = find_media_type(document.url)
    if media_type is None:
        return _Unreadable("is only an address, and Hobgate fetches nothing for a prompt")
    if media_type != PDF and not _matches_any(media_type, _TEXT_TYPES):
        return _Unreadable(f"has the type '{quote(media_type)}', and only PDFs and text files can be sent as text")
    try:
        data = await asyncio.to_thread(_decode_file, draft, document)
        if media_type == PDF:
            return await read_pdf(data)
        return await asyncio.to_thread(decode_text, data)
    except ValueError as error:
        return _Unreadable(str(error))


def _decode_file(draft: Draft, document: DocumentPart) -> bytes:
    try:
        return b64decode(inline_file(document, draft.request).base64, validate=True)
    except ValueError:
        raise ValueError("is not valid base64") from None


def _to_text_part(draft: Draft, document: DocumentPart, text: str | _Unreadable, message: Message) -> TextPart:
    """Return the text that stands for a document. Refuse an unreadable document, unless a tool returned it."""
    subject = f"document '{quote(document.name)}'" if document.name else "document"
    if isinstance(text, _Unreadable):
        if not isinstance(message, ToolMessage):
            raise untranslatable(draft.request, f"the {subject}, which {text.reason},", "messages")
        draft.report("messages.document")
        return TextPart(f"(The tool returned a {subject} that cannot be shown, because it {text.reason}.)")
    if find_media_type(document.url) == PDF:
        draft.report(PDF_AS_TEXT)
    for name in list_reportable_fields(document.native.get(draft.protocol, {})):
        draft.report(f"messages.{name}")
    framed_text = f"Start of the {subject}:\n{text}\nEnd of the {subject}."
    return TextPart(framed_text, native=draft.keep_carried(document.native))


def _to_file_part(document: DocumentPart) -> OpaquePart:
    """Return a document as the `file` part of Chat Completions, which is the form in which plugins know it."""
    file = {"filename": document.name or "document.pdf", "file_data": document.url} | document.extra.get("file", {})
    return OpaquePart("file", document.extra | {"file": file})
