"""The files that tools make. Sandboxed code writes here too, so no link is followed. Every function blocks."""

import os
import stat
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json

MOST_LISTED = 500
MOST_DIRECT = 200


def listed(folder: Path, run_id: str) -> list[Json]:
    """The oldest first."""
    found = []
    for file, size in list(_files(folder).items())[-MOST_LISTED:]:
        name = file.relative_to(folder).as_posix().encode(errors="replace").decode()
        url = f"/agent/runs/{run_id}/artifacts/{quote(name)}"
        found.append({"name": name, "bytes": size, "url": url})
    return found


def locate(folder: Path, name: str) -> Path:
    if (file := folder / name) not in _files(folder):
        raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"The run has no artifact '{name[:100]}'.")
    return file


def prune(folder: Path) -> None:
    """For the folder that direct calls share."""
    for file in list(_files(folder))[:-MOST_DIRECT]:
        file.unlink(missing_ok=True)


def _files(folder: Path) -> dict[Path, int]:
    """Return the size of each plain file, the oldest first."""
    found = []
    for place, _, names in os.walk(folder):
        for name in names:
            file = Path(place, name)
            with suppress(FileNotFoundError):  # Another call has removed it since the folder was listed.
                found.append((file, file.lstat()))
    found.sort(key=lambda entry: entry[1].st_mtime)
    return {file: status.st_size for file, status in found if stat.S_ISREG(status.st_mode)}


def place(folder: Path, files: dict[str, bytes]) -> None:
    for name, data in files.items():
        folder.mkdir(parents=True, exist_ok=True)
        (folder / Path(name).name).write_bytes(data)
