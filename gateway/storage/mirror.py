"""Folders that every node of a cluster has a copy of. The files themselves are in PostgreSQL. Everything blocks."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from adapters.files import atomic_write
from gateway.storage.sql.plain import Schema
from gateway.storage.sql.postgres import PostgresTables

LARGEST_FILE = 64_000_000
_AS_IT_IS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)
_SCHEMA = Schema(
    "files",
    1,
    """CREATE TABLE files (
    space TEXT, name TEXT, digest TEXT NOT NULL, data BYTEA NOT NULL, saved_at FLOAT NOT NULL, PRIMARY KEY (space, name)
    )""",
)
_SAVE = """INSERT INTO files VALUES (?1, ?2, ?3, ?4, ?5)
ON CONFLICT (space, name) DO UPDATE SET digest = ?3, data = ?4, saved_at = ?5"""
_TRIM = """DELETE FROM files WHERE space = ?1
AND name IN (SELECT name FROM files WHERE space = ?1 ORDER BY saved_at DESC OFFSET ?2)"""


class Mirror:
    """A `space` is a folder's name in the database. Sandboxed code writes to some folders, so no link is followed."""

    def __init__(self, url: str) -> None:
        self._tables = PostgresTables(url, _SCHEMA)

    def pull(self, space: str, folder: Path, *, exactly: bool = False) -> None:
        """With `exactly`, files that the database lacks are removed."""
        with self._tables.transaction(reading=True) as db:
            theirs, ours = self._digests(space), _digests(folder)
            for name, _ in theirs.items() - ours.items():
                for data, saved_at in db.execute(
                    "SELECT data, saved_at FROM files WHERE space = ?1 AND name = ?2", (space, name)
                ):
                    _write(folder, name, data, saved_at)
            for name in ours.keys() - theirs.keys() if exactly else ():
                (folder / name).unlink(missing_ok=True)

    def push(self, space: str, folder: Path, most: int = 100_000) -> None:
        """The `most` newest files are kept."""
        if not (ours := _digests(folder)):
            return
        with self._tables.transaction() as db:
            for name, digest in ours.items() - self._digests(space).items():
                with open(os.open(folder / name, os.O_RDONLY | _AS_IT_IS), "rb") as file:  # noqa: PTH123
                    db.execute(_SAVE, (space, name, digest, file.read(LARGEST_FILE), time.time()))
            db.execute(_TRIM, (space, most))

    @contextmanager
    def editing(self, space: str, folder: Path) -> Iterator[None]:
        """The block finds the folder up to date, and no other node changes it meanwhile."""
        with self._tables.transaction() as db:
            self.pull(space, folder, exactly=True)
            yield
            gone = self._digests(space).keys() - _digests(folder).keys()
            db.executemany("DELETE FROM files WHERE space = ?1 AND name = ?2", [(space, name) for name in gone])
            self.push(space, folder)

    def drop(self, space: str) -> None:
        with self._tables.transaction() as db:
            db.execute("DELETE FROM files WHERE space = ?1", (space,))

    def _digests(self, space: str) -> dict[str, str]:
        with self._tables.transaction(reading=True) as db:
            return dict(list(db.execute("SELECT name, digest FROM files WHERE space = ?1", (space,))))


def _digests(folder: Path) -> dict[str, str]:
    found = {}
    for file in (Path(place, name) for place, _, names in os.walk(folder) for name in names):
        name = file.relative_to(folder).as_posix()
        is_plain = file.is_file() and not file.is_symlink() and name.isprintable() and file.name != ".lock"
        if is_plain and (status := file.stat()).st_size <= LARGEST_FILE:
            found[name] = _digest(file, status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino)
    return found


@lru_cache(maxsize=8192)
def _digest(file: Path, *stamp: int) -> str:
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def _write(folder: Path, name: str, data: bytes, saved_at: float) -> None:
    if (file := folder / name).parent.resolve().is_relative_to(folder.resolve()):
        # The draft lies outside the folder, where neither sandboxed code nor a push can find it.
        with atomic_write(file, draft_folder=folder.parent) as draft:
            draft.write_bytes(data)
            os.utime(draft, (saved_at, saved_at))
