"""This module puts images and documents where the model can take them."""

from functools import partial

from msgspec.structs import replace

from adapters.repair.draft import Draft, with_parts
from adapters.request import (
    AssistantMessage,
    DocumentPart,
    ImagePart,
    Message,
    Part,
    SystemMessage,
    TextPart,
    ToolMessage,
    UserMessage,
)
from adapters.translate.fit import quote, unsupported
from adapters.translate.media import FROM_TOOL_NOTE, find_media_type, inline_file, is_link, to_data_url

_MOVED_NOTE = TextPart("(The files follow in the user's next message.)")


def drop_unreadable_images(draft: Draft) -> None:
    """For a model that cannot see, put a note in the place of a tool's image. Refuse an image from the user."""
    if not draft.profile.images:
        draft.map_parts(ImagePart, partial(_replace_image, draft))
        return
    if not draft.traits.takes_image_links:
        draft.map_parts(ImagePart, partial(_replace_if_link, draft))
    if draft.profile.image_types is not None:
        draft.map_parts(ImagePart, partial(_replace_if_other_type, draft))


def move_to_user_messages(draft: Draft) -> None:
    """Move the files of each message that may hold none to a user message, as soon after it as the order allows."""
    messages: list[Message] = []
    moved_parts: list[Part] = []
    previous_class: type | None = None
    for message in draft.request.messages:
        # Nothing may come between a call and its results, and the leading system messages stay together.
        is_in_group = isinstance(message, ToolMessage) or (type(message) is previous_class is SystemMessage)
        if moved_parts and not is_in_group:
            messages.append(UserMessage(content=moved_parts))
            moved_parts = []
        previous_class = type(message)
        if isinstance(message.content, list) and not _may_hold_files(draft, message):
            files = [part for part in message.content if isinstance(part, ImagePart | DocumentPart)]
            if files:
                moved_parts += [TextPart(f"These files belong to {_describe(message)}:"), *files]
                rest = [part for part in message.content if not isinstance(part, ImagePart | DocumentPart)]
                message = with_parts(message, [*rest] or [_MOVED_NOTE])
        messages.append(message)
    if moved_parts:
        messages.append(UserMessage(content=moved_parts))
    draft.update(messages=messages)


def _replace_image(draft: Draft, image: ImagePart, message: Message) -> Part:
    if not _is_from_tool(image, message) and not isinstance(message, AssistantMessage):
        raise unsupported(draft.request, "an image", "messages")
    draft.report("messages.image")
    return TextPart("(An image was here. It is left out, because you cannot see images.)")


def _replace_if_link(draft: Draft, image: ImagePart, message: Message) -> Part:
    """Return a note for a tool's image that is only an address, unless a client of the same protocol sent it."""
    if not is_link(image.url) or not _is_from_tool(image, message) or draft.protocol in image.native:
        return image
    draft.report("messages.image")
    return TextPart(f"(An image was here. It is left out, because it is only an address: {image.url})")


def _is_from_tool(image: ImagePart, message: Message) -> bool:
    return isinstance(message, ToolMessage) or FROM_TOOL_NOTE.keys() <= image.native.keys()


def _replace_if_other_type(draft: Draft, image: ImagePart, message: Message) -> Part:
    """Return a note for a tool's image that the provider would refuse, since the client could never take it back."""
    media_type = find_media_type(image.url)
    if not _is_from_tool(image, message) or media_type is None or media_type in (draft.profile.image_types or ()):
        return image
    file = inline_file(image, draft.request)
    if file.media_type in (draft.profile.image_types or ()):  # Only the label was wrong.
        return replace(image, url=to_data_url(*file))
    draft.report("messages.image")
    return TextPart(f"(An image was here. It is left out, because you cannot see the type '{quote(media_type)}'.)")


def _may_hold_files(draft: Draft, message: Message) -> bool:
    if isinstance(message, ToolMessage) and draft.profile.media_in_results is not None:
        return draft.profile.media_in_results
    return isinstance(message, draft.traits.media_roles)


def _describe(message: Message) -> str:
    if isinstance(message, ToolMessage):
        return f"the result of the tool call {message.call_id or message.name}"
    if isinstance(message, AssistantMessage):
        return "your last message"
    return "the instructions"
