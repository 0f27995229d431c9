"""This module puts the ids and arguments of tool calls into forms that every provider accepts."""

import hashlib
import re
import secrets

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.request import Json, ToolCall

_GENERATED_ID = re.compile("call_[0-9a-f]{24}")
# Nine letters and digits is the one form of id that no vendor refuses. Mistral takes no other.
_PORTABLE_ID_CHARACTERS = 9


def new_call_id() -> str:
    """Return a random id for a tool call."""
    return "call_" + secrets.token_hex(12)


def looks_generated(call_id: str) -> bool:
    """Return whether an id has the form that `new_call_id` gives. A provider's id may have that form too."""
    return _GENERATED_ID.fullmatch(call_id) is not None


def fit_call_id(call_id: str, pattern: str) -> str:
    """Return the id if it matches the pattern, or else a hash of it, so that a call and its result still agree."""
    if re.fullmatch(pattern, call_id):
        return call_id
    return hashlib.sha256(call_id.encode()).hexdigest()[:_PORTABLE_ID_CHARACTERS]


def arguments_object(call: ToolCall) -> Json:
    """Parse the arguments of an earlier call, for a protocol that takes only an object. Refuse any other arguments."""
    arguments = jsontext.decode_object(call.arguments)
    if arguments is None:
        raise invalid_input(
            f"The arguments of the earlier call to '{call.name}' are not a JSON object, and this model takes "
            "no other form. Mend or remove that call.",
            "messages",
        )
    return arguments
