"""Tool-call ids and arguments in forms that every provider accepts."""

import hashlib
import re
import secrets

from adapters import jsontext
from adapters.errors import invalid_input
from adapters.request import Json, ToolCall

_OUR_ID = re.compile("call_[0-9a-f]{24}")


def new_call_id() -> str:
    return "call_" + secrets.token_hex(12)


def looks_generated(call_id: str) -> bool:
    return _OUR_ID.fullmatch(call_id) is not None


def fit_call_id(call_id: str, pattern: str) -> str:
    """The id itself if it matches, else a stand-in that is the same for a call and for its result."""
    if re.fullmatch(pattern, call_id):
        return call_id
    # Nine letters and digits is the one form that no vendor refuses (Mistral takes no other).
    return hashlib.sha256(call_id.encode()).hexdigest()[:9]


def arguments_object(call: ToolCall) -> Json:
    """The arguments of a call in the history, for a protocol that wants them as an object."""
    if (arguments := jsontext.decode_object(call.arguments)) is None:
        raise invalid_input(
            f"The arguments of the earlier call to '{call.name}' are not a JSON object, and this model takes "
            "no other form. Mend or remove that call.",
            "messages",
        )
    return arguments
