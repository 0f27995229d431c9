"""The file of one exchange. Its format is a promise, and the tests hold a released example of each kind."""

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
_MOST_BYTES = 256 * 1024 * 1024
_BETWEEN_NUMBERS = re.compile(r"(?<=\d,)\n +(?=-?\d)")


class Failure(Struct, frozen=True, omit_defaults=True):
    code: ErrorCode
    message: str
    status: int
    type: str
    param: str | None = None
    retry_after: float | None = None

    @classmethod
    def of(cls, error: GatewayError) -> "Failure":
        return cls(error.code, error.message, error.status, error.type, error.param, error.retry_after)

    def error(self) -> GatewayError:
        return GatewayError(**msgspec.structs.asdict(self))


class AgentEnvironment(Struct, frozen=True):
    """What shaped the agent's request, and cannot be looked up where no provider is set up."""

    profile: Profile
    usable_models: list[str]


class Exchange(Struct, frozen=True, kw_only=True, omit_defaults=True):
    format: int
    repeat: int
    """Counts identical requests from 1."""
    masks: list[str] = []
    request: Json
    reply: list[Event] = []
    error: Failure | None = None
    agent: AgentEnvironment | None = None


def as_text(document: Json) -> str:
    return _BETWEEN_NUMBERS.sub(" ", json.dumps(document, indent=2, ensure_ascii=False)) + "\n"


def read_exchange(file: Path) -> Exchange:
    """Raises `ValueError` with the cause."""
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise ValueError(f"it is over {_MOST_BYTES >> 20} MB")
        document = jsontext.decode(file.read_bytes())
    except OSError as error:
        raise ValueError(error.strerror) from None
    if isinstance(document, dict) and isinstance(found := document.get("format"), int) and found > FORMAT:
        raise ValueError(f"it has format {found}, from a newer Hobgate")
    return msgspec.convert(document, Exchange)
