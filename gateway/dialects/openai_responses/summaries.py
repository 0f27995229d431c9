"""This module puts a conversation's summary into a `compaction` item, and takes it out again.

The item's `encrypted_content` is only encoded. It holds nothing that the client has not seen, and needs no key and no
stored state, so any Hobgate can read it for any model.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode

from gateway.dialects.fields import Fields

_PREFIX = "hobgate.1."
_HEADING = "The conversation so far was replaced by this summary of it. Go on from where it ends."


def encode_summary(summary: str) -> str:
    """Return the `encrypted_content` that holds a summary."""
    return _PREFIX + urlsafe_b64encode(summary.encode()).decode()


def read_summary(item: Fields) -> str | None:
    """Return the text that a model reads for a `compaction` item, or None if a provider made the item."""
    content = item.require("encrypted_content", str)
    if not content.startswith(_PREFIX):
        return None
    try:
        summary = urlsafe_b64decode(content.removeprefix(_PREFIX)).decode()
    except ValueError:
        raise item.error("encrypted_content", "is damaged. Send the item back as it came") from None
    return f"{_HEADING}\n\n{summary}"
