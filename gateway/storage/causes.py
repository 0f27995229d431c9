"""Names the cause of a failure to use the disk. SQLite reports most of them only as "disk I/O error"."""

import errno
import os
import sqlite3
import tempfile
from pathlib import Path

_FULL = "the disk is full"
_PROBE_BYTES = 64 * 1024
_VAGUE_IN_SQLITE = ("SQLITE_IOERR", "SQLITE_CANTOPEN")


def describe_cause(error: BaseException, folder: Path) -> str:
    """Return the cause of a failure in `folder`, as part of a sentence. This can write a small file there."""
    return describe_full_disk(error, folder) or getattr(error, "strerror", None) or str(error)


def describe_full_disk(error: BaseException | None, folder: Path | None = None) -> str | None:
    """Say that the disk is full if that caused `error`, or else return None.

    If SQLite does not say why it failed, a trial write in `folder` finds out.
    """
    while error is not None:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return _FULL
        if isinstance(error, OSError) and error.errno in (errno.EDQUOT, errno.EFBIG):
            return f"{_FULL}, or a limit on its use has been reached ({error.strerror})"
        if isinstance(error, sqlite3.Error):
            name = getattr(error, "sqlite_errorname", "")
            if name == "SQLITE_FULL":
                return _FULL
            if folder and name.startswith(_VAGUE_IN_SQLITE):
                return describe_full_disk(_failure_to_write_in(folder))
        error = error.__cause__
    return None


def _failure_to_write_in(folder: Path) -> OSError | None:
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_PROBE_BYTES))  # A file system that compresses could find room for zeros.
    except OSError as error:
        return error
    return None
