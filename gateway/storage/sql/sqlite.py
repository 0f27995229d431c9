"""This module sets up connections to SQLite, and turns its failures into errors that name the file and the cause."""

import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError
from gateway.storage.disk_errors import describe_cause

_MAX_WAL_SWITCH_SECONDS = 5
_WAL_SWITCH_PAUSE_SECONDS = 0.01


def enable_write_ahead_log(connection: sqlite3.Connection) -> None:
    """Make the connection use a write-ahead log, with which a commit survives the death of the process."""
    deadline = time.monotonic() + _MAX_WAL_SWITCH_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode=WAL")
            break
        except sqlite3.OperationalError as error:
            # If two processes switch a new file at once, SQLite fails one of them without waiting for the lock.
            if error.sqlite_errorname != "SQLITE_BUSY" or time.monotonic() >= deadline:
                raise
        time.sleep(_WAL_SWITCH_PAUSE_SECONDS)
    connection.execute("PRAGMA synchronous=NORMAL")


def to_gateway_error(error: BaseException, file: Path) -> GatewayError:
    """Build the error for a failure to use the file. It can block, to find out whether the disk is full."""
    cause = describe_cause(error, file.parent)
    return GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {file} cannot be used: {cause}.")


@contextmanager
def translate_errors(file: Path) -> Iterator[None]:
    """Raise any failure of SQLite or of the file system in the block as a `GatewayError`."""
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        raise to_gateway_error(error, file) from error
