"""This module remembers what the settings were loaded from, so that they can be loaded again, here or in a worker."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from msgspec import Struct

from gateway.config.files import ConfigError, read_text


class SettingsSources(Struct, frozen=True):
    """This holds what a process was started with, which no reload changes."""

    flags: dict[str, Any]
    config: str | None
    env_file: str | None
    environ: dict[str, str]
    """This is a copy, since a server takes the keys out of its real environment."""


class FileVersion(NamedTuple):
    """This changes whenever a file is written, replaced, given other permissions, or reached through another link."""

    size: int
    inode: int
    modified_at_ns: int
    changed_at_ns: int


FileVersions: TypeAlias = dict[Path, FileVersion | None]
"""This holds each file's version. None stands for a file that is missing, or that is a pipe."""
FileTexts: TypeAlias = dict[str, str | None]
"""This holds each file's text by its path. None stands for an optional file that is missing."""


class Snapshot:
    """This class reads each settings file once, and keeps its text. A worker is given the texts, and reads no file."""

    def __init__(self, texts: FileTexts | None = None, *, previous: "Snapshot | None" = None) -> None:
        """`previous` is the snapshot of the settings in force, if this one is for a reload."""
        self.texts = dict(texts or {})
        self.versions: FileVersions = {}
        """This holds every file that was looked for on the disk, as it was just before."""
        self._is_reload = previous is not None
        self._piped_texts: dict[Path, str] = dict(previous._piped_texts) if previous else {}

    def exists(self, path: Path) -> bool:
        """Return whether an optional file is there. A broken link counts, so that reading it reports the mistake."""
        if str(path) in self.texts:
            return self.texts[str(path)] is not None
        self.versions[path] = _read_version(path)
        if os.path.lexists(path):
            return True
        self.texts[str(path)] = None
        return False

    def read(self, path: Path) -> str:
        """Return a file's text, or raise `ConfigError`."""
        text = self.texts.get(str(path))
        if text is None:
            self.versions[path] = _read_version(path)
            text = self._read_from_disk(path)
            self.texts[str(path)] = text
        return text

    def _read_from_disk(self, path: Path) -> str:
        """Read a pipe, as in `--env-file <(sops -d keys.env)`, only at the start. It would be empty or hang later."""
        if self.versions[path] is not None:
            return read_text(path)
        if path in self._piped_texts:
            return self._piped_texts[path]
        if self._is_reload and os.path.exists(path):  # noqa: PTH110 (Path's method can raise.)
            raise ConfigError(f"{path} cannot be read again, since it is not a regular file.")
        self._piped_texts[path] = read_text(path)
        return self._piped_texts[path]


def read_versions(paths: Iterable[Path]) -> FileVersions:
    """Return the files' present versions. This reads the disk."""
    return {path: _read_version(path) for path in paths}


def _read_version(path: Path) -> FileVersion | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return FileVersion(status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns)
