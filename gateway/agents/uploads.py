"""Files that a user sends into the workspace."""

import re
from contextlib import suppress
from pathlib import PurePosixPath, PureWindowsPath

from adapters.errors import ErrorCode, GatewayError, invalid_input
from agent.policy import Policy
from agent.trace import ToolError

_FOLDER = "uploads"
_MOST_NAMESAKES = 1000


def save(policy: Policy, name: str, data: bytes) -> str:
    """The path within the workspace. A name that is taken gets a number. It blocks."""
    plain = re.sub(r"[^\w.()+-]+", "_", PureWindowsPath(name).name).rstrip(".")
    if not plain or len(plain.encode()) > 200:
        raise invalid_input("`name` must be a file's name of up to 200 bytes.", "name")
    first = PurePosixPath(_FOLDER, plain)
    try:
        policy.path(_FOLDER).mkdir(exist_ok=True)
        for number in range(1, _MOST_NAMESAKES + 1):
            path = str(first.with_stem(f"{first.stem}-{number}") if number > 1 else first)
            with suppress(FileExistsError), policy.path(path).open("xb") as file:
                file.write(data)
                return path
    except ToolError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, str(error), param="name") from None
    except OSError as error:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"{first} cannot be saved: {error.strerror}.", status=409) from None
    raise invalid_input(f"{_MOST_NAMESAKES:,} uploads have this name already.", "name")
