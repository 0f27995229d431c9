"""This module takes out of a recorded Messages request what only gives that request its own form back.

None of it changes what the model is asked, and recordings that version 0.1.0 made do not have it.
"""

from adapters.anthropic import BLOCKS_NOTE, POSITION_NOTE, PROTOCOL
from adapters.request import Json


def remove_messages_form(document: Json) -> None:
    """Delete the dialect's notes, and the fields that repeat what a native field says, in place."""
    _remove_notes(document)
    for message in document["messages"]:
        _remove_notes(message)
        message.pop("is_error", None)
        for sealed in message.get("sealed", ()):
            sealed["data"].pop("parts_before", None)
        if isinstance(message.get("content"), list):
            for part in message["content"]:
                part.pop("as_text", None)


def _remove_notes(node: Json) -> None:
    fields = node.get("native", {}).get(PROTOCOL, {})
    fields.pop(BLOCKS_NOTE, None)
    fields.pop(POSITION_NOTE, None)
    if not fields:
        node.pop("native", None)
