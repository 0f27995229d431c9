"""This module writes a conversation's turns as the messages and content blocks of Converse."""

import re
import unicodedata

from adapters.bedrock.cache_points import CachePoints
from adapters.request import ChatRequest, DocumentPart, ImagePart, Json, OpaquePart, Sealed, TextPart
from adapters.translate.fit import quote, untranslatable
from adapters.translate.media import inline_file
from adapters.translate.turns import ACKNOWLEDGEMENT, Call, Item, Result, Turn

MAX_DOCUMENT_NAME_CHARACTERS = 180
"""Converse takes 200, and this leaves room for the number that tells equal names apart."""

_IMAGE_FORMATS = {"image/jpeg": "jpeg", "image/png": "png", "image/gif": "gif", "image/webp": "webp"}
_DOCUMENT_FORMATS = {
    "application/pdf": "pdf",
    "application/msword": "doc",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
    "application/vnd.ms-excel": "xls",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": "xlsx",
    "text/csv": "csv",
    "text/html": "html",
    "text/markdown": "md",
    "text/plain": "txt",
}
_DOCUMENT_NAME_WORD = re.compile(r"[A-Za-z0-9()\[\]-]+")
_DOCUMENT_NOTE = "(See the attached document.)"


class ContentWriter:
    """This class writes the messages of one request. No two of its documents may have the same name."""

    def __init__(self, request: ChatRequest, cache_points: CachePoints) -> None:
        self._request = request
        self._cache_points = cache_points
        self._document_names: set[str] = set()

    def write_messages(self, turns: list[Turn]) -> list[Json]:
        messages = []
        for turn in turns:
            items = turn.items
            results: list[Item] = [item for item in items if isinstance(item, Result)]
            # Claude and Mistral refuse a document beside a tool's result, so the rest of the turn comes a turn later.
            if results and DocumentPart in map(type, items):
                messages.append(self._write_message("user", results))
                messages.append(self._write_message("assistant", [TextPart(ACKNOWLEDGEMENT)]))
                items = items[len(results) :]
            messages.append(self._write_message(turn.role, items))
        return messages

    def _write_message(self, role: str, items: list[Item]) -> Json:
        content: list[Json] = []
        # Converse refuses a message that has a document and no text.
        if DocumentPart in map(type, items) and TextPart not in map(type, items):
            content.append({"text": _DOCUMENT_NOTE})
        for item in items:
            content.append(self._write_block(item))
            if isinstance(item, Result):  # A result cannot hold a cache point, so one on its parts comes after it.
                self._cache_points.add_if_marked(content, *(part.native for part in item.parts), item.native)
            elif not isinstance(item, Sealed):
                self._cache_points.add_if_marked(content, item.native)
        return {"role": role, "content": content}

    def _write_block(self, item: Item) -> Json:
        """Return an item as a content block. Refuse content that Converse cannot carry."""
        match item:
            case TextPart():
                return {"text": item.text}
            case ImagePart():
                return self._write_image(item)
            case DocumentPart():
                return self._write_document(item)
            case OpaquePart():
                raise untranslatable(self._request, f"content of type '{quote(item.kind)}'", "messages")
            case Call():
                return {"toolUse": {"toolUseId": item.id, "name": item.name, "input": item.arguments}}
            case Result():
                content = [self._write_block(part) for part in item.parts] or [{"text": "(no output)"}]
                result: Json = {"toolUseId": item.call.id, "content": content}
                if item.is_error:
                    result["status"] = "error"
                return {"toolResult": result}
            case Sealed():
                if item.data["redacted"]:
                    return {"reasoningContent": {"redactedContent": item.data["redacted"]}}
                thinking = {"text": item.data["text"], "signature": item.data["signature"]}
                return {"reasoningContent": {"reasoningText": thinking}}

    def _write_image(self, part: ImagePart) -> Json:
        image = inline_file(part, self._request)
        if image.media_type not in _IMAGE_FORMATS:
            what = f"an image of type '{quote(image.media_type)}', only JPEG, PNG, GIF or WebP,"
            raise untranslatable(self._request, what, "messages")
        return {"image": {"format": _IMAGE_FORMATS[image.media_type], "source": {"bytes": image.base64}}}

    def _write_document(self, part: DocumentPart) -> Json:
        file = inline_file(part, self._request)
        if file.media_type not in _DOCUMENT_FORMATS:
            raise untranslatable(self._request, f"a document of type '{quote(file.media_type)}'", "messages")
        name = self._choose_name(part.name or "")
        document_format = _DOCUMENT_FORMATS[file.media_type]
        return {"document": {"format": document_format, "name": name, "source": {"bytes": file.base64}}}

    def _choose_name(self, file_name: str) -> str:
        """Return an unused name with only the characters that Converse allows. It depends on no later document."""
        letters = unicodedata.normalize("NFKD", file_name[:MAX_DOCUMENT_NAME_CHARACTERS])
        unaccented = "".join(letter for letter in letters if not unicodedata.combining(letter))
        words = _DOCUMENT_NAME_WORD.findall(unaccented[:MAX_DOCUMENT_NAME_CHARACTERS])
        stem = " ".join(words) or "document"
        name = stem
        number = len(self._document_names)
        while name in self._document_names:
            number += 1
            name = f"{stem} ({number})"
        self._document_names.add(name)
        return name
