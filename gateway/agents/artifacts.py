"""Artifacts are the files that tools make. This module lists, finds, saves and removes them.

Sandboxed code writes to the same folders, so no link is followed. Every function blocks.
"""

import os
import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json

MAX_LISTED_FILES = 500
MAX_DIRECT_CALL_FILES = 200
"""All of an owner's direct calls of tools share one folder, which keeps this many files."""


def describe(folder: Path, run_id: str) -> list[Json]:
    """Return the name, size and URL of the folder's newest files, the oldest of them first."""
    files_with_sizes = list(_measure_files(folder).items())
    descriptions = []
    for file, size in files_with_sizes[-MAX_LISTED_FILES:]:
        # A file's name can hold bytes that are not UTF-8, which JSON cannot carry.
        name = file.relative_to(folder).as_posix().encode(errors="replace").decode()
        url = f"/agent/runs/{run_id}/artifacts/{quote(name)}"
        descriptions.append({"name": name, "bytes": size, "url": url})
    return descriptions


def locate(folder: Path, name: str) -> Path:
    """Return the path of an artifact, or raise `GatewayError` if the name is not that of a plain file in the folder."""
    file = folder / name
    if file not in _measure_files(folder):
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"The run has no artifact '{name[:100]}'.")
    return file


def save(folder: Path, files: dict[str, bytes]) -> None:
    """Write the files into the folder, each under the last part of its name."""
    for name, data in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / Path(name).name).write_bytes(data)


def remove_oldest(folder: Path, max_files: int) -> None:
    """Delete all but the newest `max_files` files of the folder."""
    oldest_first = list(_measure_files(folder))
    for file in oldest_first[:-max_files]:
        file.unlink(missing_ok=True)


def _measure_files(folder: Path) -> dict[Path, int]:
    """Return the size of each plain file beneath the folder, the oldest first."""
    statuses = {}
    for parent, _, names in os.walk(folder):
        for name in names:
            file = Path(parent, name)
            with suppress(FileNotFoundError):  # Another call has removed the file since the folder was listed.
                statuses[file] = file.lstat()
    plain_files = [file for file, status in statuses.items() if stat.S_ISREG(status.st_mode)]
    plain_files.sort(key=lambda file: statuses[file].st_mtime)
    return {file: statuses[file].st_size for file in plain_files}
