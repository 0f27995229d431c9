"""This module saves the files that a user sends into the workspace."""

import re
from contextlib import suppress
from pathlib import PurePosixPath, PureWindowsPath

from adapters.errors import ErrorCode, GatewayError, invalid_input
from agent.policy import Policy
from agent.trace import ToolError

UPLOADS_FOLDER = "uploads"
MAX_NAME_BYTES = 200
MAX_FILES_PER_NAME = 1000


def save(policy: Policy, name: str, data: bytes) -> str:
    """Write a new file in the uploads folder, and return its path within the workspace. This call blocks.

    No file is replaced: a name that is taken gets a number, as in `notes-2.txt`.
    """
    preferred_path = PurePosixPath(UPLOADS_FOLDER, _sanitize_name(name))
    try:
        policy.path(UPLOADS_FOLDER).mkdir(exist_ok=True)
        for number in range(1, MAX_FILES_PER_NAME + 1):
            path = preferred_path
            if number > 1:
                path = preferred_path.with_stem(f"{preferred_path.stem}-{number}")
            with suppress(FileExistsError), policy.path(str(path)).open("xb") as file:
                file.write(data)
                return str(path)
    except ToolError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, str(error), param="name") from None
    except OSError as error:
        message = f"{preferred_path} cannot be saved: {error.strerror}."
        raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409) from None
    raise invalid_input(f"{MAX_FILES_PER_NAME:,} uploads have this name already.", "name")


def _sanitize_name(name: str) -> str:
    """Return the name without its folders, and with an underscore in place of any unusual characters."""
    # A Windows path treats both kinds of slash as separators.
    base_name = PureWindowsPath(name).name
    safe_name = re.sub(r"[^\w.()+-]+", "_", base_name).rstrip(".")
    if not safe_name or len(safe_name.encode()) > MAX_NAME_BYTES:
        raise invalid_input(f"`name` must be a file's name of up to {MAX_NAME_BYTES} bytes.", "name")
    return safe_name
