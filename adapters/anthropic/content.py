"""This module writes a conversation as the `system` and `messages` of a Messages request."""

from base64 import b64decode

from adapters.anthropic import BLOCKS_NOTE, ENCLOSING_MESSAGE_FIELD, POSITION_NOTE, PROTOCOL
from adapters.errors import invalid_input
from adapters.jsontext import without_nulls
from adapters.request import ChatRequest, DocumentPart, ImagePart, Json, OpaquePart, Sealed, TextPart
from adapters.translate.fit import quote, unsupported
from adapters.translate.media import inline_file, is_link
from adapters.translate.turns import Call, Conversation, Item, Result, Turn

_IMAGE_TYPES = ("image/jpeg", "image/png", "image/gif", "image/webp")
_UNEXPLAINED_FAILURE = TextPart("(The tool gave no reason.)")


def write_messages(conversation: Conversation, request: ChatRequest) -> list[Json]:
    messages = [_write_message(turn, request) for turn in conversation.turns]
    # A system message may have been all white space, which leaves it with nothing but its role.
    return [message for message in messages if len(message) > 1]


def write_content(items: list[Item], fields: Json, request: ChatRequest) -> str | list[Json] | None:
    """Return the items as content blocks, or None if there are none. This takes any note on their form from `fields`.

    Content that a Messages client sent as a string is a string again.
    """
    was_list = fields.pop(BLOCKS_NOTE, False)
    if len(items) == 1 and not was_list and request.options.anthropic_version is not None:
        only_item = items[0]
        if isinstance(only_item, TextPart) and not only_item.native:
            return only_item.text
    return [_write_block(item, request) for item in items] or None


def _write_message(turn: Turn, request: ChatRequest) -> Json:
    fields = dict(turn.native.get(PROTOCOL, {}))
    items = turn.items
    results = [item for item in items if isinstance(item, Result)]
    for result in results:
        fields |= result.native.get(PROTOCOL, {}).get(ENCLOSING_MESSAGE_FIELD, {})
    if len(results) > 1:
        items = [*sorted(results, key=_get_position), *items[len(results) :]]
    message: Json = {"role": turn.role}
    content = write_content(items, fields, request)
    if content is not None:
        message["content"] = content
    return message | fields


def _get_position(result: Result) -> int:
    position: int = result.native.get(PROTOCOL, {}).get(POSITION_NOTE, 0)
    return position


def _write_block(item: Item, request: ChatRequest) -> Json:
    """Return an item as a content block, with any native fields that a client of this protocol gave it."""
    native = item.data.get("native", {}) if isinstance(item, Sealed) else item.native
    fields: Json = dict(native.get(PROTOCOL, {}))
    match item:
        case TextPart():
            return {"type": "text", "text": item.text, **fields}
        case Call():
            return {"type": "tool_use", "id": item.id, "name": item.name, "input": item.arguments, **fields}
        case Result():
            return _write_result(item, fields, request)
        case OpaquePart():
            return fields
        case ImagePart():
            source = fields.pop("source", {}) | _write_image_source(item, request)
            return {"type": "image", "source": source} | fields
        case DocumentPart():
            source = fields.pop("source", {}) | _write_document_source(item, request)
            return without_nulls({"type": "document", "source": source, "title": item.name}) | fields
        case Sealed():
            if item.data["redacted"]:
                return {"type": "redacted_thinking", "data": item.data["redacted"]} | fields
            return {"type": "thinking", "thinking": item.data["text"], "signature": item.data["signature"]} | fields


def _write_result(result: Result, fields: Json, request: ChatRequest) -> Json:
    fields.pop(POSITION_NOTE, None)
    fields.pop(ENCLOSING_MESSAGE_FIELD, None)
    items: list[Item] = list(result.parts)
    if result.is_error and not items:
        items = [_UNEXPLAINED_FAILURE]  # Anthropic refuses a failure with no content.
    block: Json = {"type": "tool_result", "tool_use_id": result.call.id}
    if items:
        block["content"] = write_content(items, fields, request)
    if result.is_error:
        block["is_error"] = True
    fields.pop(BLOCKS_NOTE, None)
    return block | fields


def _write_image_source(part: ImagePart, request: ChatRequest) -> Json:
    """Return an image's `source`, as a link or as data. Refuse data of a type that Anthropic does not read."""
    if is_link(part.url):
        return {"type": "url", "url": part.url}
    image = inline_file(part, request)
    if image.media_type not in _IMAGE_TYPES:
        media_type = quote(image.media_type)
        raise unsupported(request, f"an image of type '{media_type}', only JPEG, PNG, GIF or WebP", "messages")
    return {"type": "base64", "media_type": image.media_type, "data": image.base64}


def _write_document_source(part: DocumentPart, request: ChatRequest) -> Json:
    if is_link(part.url):
        return {"type": "url", "url": part.url}
    document = inline_file(part, request)
    if not document.media_type.startswith("text/"):
        return {"type": "base64", "media_type": document.media_type, "data": document.base64}
    try:
        text = b64decode(document.base64, validate=True).decode(errors="replace")
    except ValueError:
        raise invalid_input("A document's data is not valid base64.", "messages") from None
    return {"type": "text", "media_type": "text/plain", "data": text}
