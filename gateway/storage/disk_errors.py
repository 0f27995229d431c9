"""This module names the cause of a failure to use the disk. SQLite reports most of them only as "disk I/O error"."""

import errno
import os
import sqlite3
import tempfile
from pathlib import Path

_DISK_FULL = "the disk is full"
_TRIAL_WRITE_BYTES = 64 * 1024
_VAGUE_SQLITE_ERRORS = ("SQLITE_IOERR", "SQLITE_CANTOPEN")


def describe_cause(error: BaseException, folder: Path) -> str:
    """Return the cause of a failure in `folder`, as part of a sentence. This can write a small file there."""
    full_disk = describe_full_disk(error, folder)
    if full_disk:
        return full_disk
    return getattr(error, "strerror", None) or str(error)


def describe_full_disk(error: BaseException | None, folder: Path | None = None) -> str | None:
    """Return words that say that the disk is full, if that caused `error` or one of its causes, or else None.

    If SQLite does not say why it failed, a trial write in `folder` finds out.
    """
    while error is not None:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            return _DISK_FULL
        if isinstance(error, OSError) and error.errno in (errno.EDQUOT, errno.EFBIG):
            return f"{_DISK_FULL}, or a limit on its use has been reached ({error.strerror})"
        if isinstance(error, sqlite3.Error):
            error_name = getattr(error, "sqlite_errorname", "")
            if error_name == "SQLITE_FULL":
                return _DISK_FULL
            if folder and error_name.startswith(_VAGUE_SQLITE_ERRORS):
                return describe_full_disk(_try_writing(folder))
        error = error.__cause__
    return None


def _try_writing(folder: Path) -> OSError | None:
    """Write a temporary file in the folder, and return the error if that fails."""
    try:
        with tempfile.TemporaryFile(dir=folder) as file:
            file.write(os.urandom(_TRIAL_WRITE_BYTES))  # A file system that compresses could find room for zeros.
    except OSError as error:
        return error
    return None
