"""This module carries the state of other vendors' models in `thoughtSignature`, which Gemini's clients send back.

Clients drop thought parts, and drop or change a call's id, but they keep the signature on a call. So that signature
holds the call's id, under which `RestoreReasoning` has stored the reasoning, and it holds Claude's signed thinking.
"""

import base64
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

# These nine bytes are twelve whole characters of base64, so a signature can be recognized without decoding it.
_PREFIX = base64.b64encode(b"hobgate1:").decode()


class ClaudeThinking(Struct, frozen=True):
    """This class holds the `Sealed.data` of one of Claude's thinking blocks."""

    text: str = ""
    signature: str = ""
    redacted: str = ""
    calls_before: Annotated[int, Meta(ge=0)] = 0
    parts_before: Annotated[int, Meta(ge=0)] = 0


class CarriedState(Struct, frozen=True, omit_defaults=True):
    """This class holds what one of Hobgate's own signatures carries."""

    call_id: str | None = None
    thinking: list[ClaudeThinking] = []


def pack(state: CarriedState) -> str:
    """Return the state as a signature, which must be base64."""
    return _PREFIX + base64.b64encode(msgspec.json.encode(state)).decode()


def unpack(signature: str) -> CarriedState | None:
    """Return the state in a signature, or None if the signature is Gemini's. A damaged one carries nothing."""
    if not signature.startswith(_PREFIX):
        return None
    try:
        return msgspec.json.decode(base64.b64decode(signature.removeprefix(_PREFIX)), type=CarriedState)
    except (ValueError, RecursionError):
        return CarriedState()
