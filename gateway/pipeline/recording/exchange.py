"""This module defines the file that holds one exchange, which is a request with its reply.

Later versions must still read this format, and the tests hold a released example of each kind.
"""

import json
import re
from pathlib import Path

import msgspec
from msgspec import Struct

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event
from adapters.profile import Profile
from adapters.request import Json

FORMAT = 1
MAX_FILE_MEGABYTES = 256
MAX_FILE_BYTES = MAX_FILE_MEGABYTES * 1024 * 1024
MAX_FILES = 50_000
"""One server writes at most this many recordings, and reads at most this many from a folder."""

_LINE_BREAK_BETWEEN_NUMBERS = re.compile(r"(?<=\d,)\n +(?=-?\d)")


class Failure(Struct, frozen=True, omit_defaults=True):
    """This struct is the recorded form of a `GatewayError`."""

    code: ErrorCode
    message: str
    status: int
    type: str
    param: str | None = None
    retry_after: float | None = None

    @classmethod
    def from_error(cls, error: GatewayError) -> "Failure":
        return cls(error.code, error.message, error.status, error.type, error.param, error.retry_after)

    def to_error(self) -> GatewayError:
        return GatewayError(**msgspec.structs.asdict(self))


class AgentEnvironment(Struct, frozen=True):
    """This struct holds the facts that shaped an agent's request, which a replay has no provider to ask for."""

    profile: Profile
    usable_models: list[str]
    checks_answer: bool = False
    """This is false in the recordings of version 0.1.0, whose agent took other steps since it checked no answer."""


class Exchange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """This struct is the content of one recording: a normalized request, its reply, and the error that ended it."""

    format: int
    repeat: int
    """Identical requests are numbered from 1, in the order in which they were made."""
    masks: list[str] = []
    request: Json
    reply: list[Event] = []
    error: Failure | None = None
    agent: AgentEnvironment | None = None


def format_document(document: Json) -> str:
    """Return the document as indented JSON. A list of numbers, such as an embedding, stays on one line."""
    text = json.dumps(document, indent=2, ensure_ascii=False)
    return _LINE_BREAK_BETWEEN_NUMBERS.sub(" ", text) + "\n"


def read_exchange(file: Path) -> Exchange:
    """Read a recording, or raise `ValueError` with the reason why it cannot be read. This function blocks."""
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is over {MAX_FILE_MEGABYTES} MB")
        document = jsontext.decode(file.read_bytes())
    except OSError as error:
        raise ValueError(error.strerror) from None
    file_format = document.get("format") if isinstance(document, dict) else None
    if isinstance(file_format, int) and file_format > FORMAT:
        raise ValueError(f"it has format {file_format}, from a newer Hobgate")
    return msgspec.convert(document, Exchange)
