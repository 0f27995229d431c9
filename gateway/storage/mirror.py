"""This module keeps folders in PostgreSQL, so that every node of a cluster can have a copy. Everything in it blocks."""

import hashlib
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path

from sqlalchemy import Column, Connection, Float, LargeBinary, MetaData, Table, Text, delete, select
from sqlalchemy.dialects.postgresql import insert

from adapters.files import atomic_write
from gateway.storage.sql.blocking import PostgresDatabase
from gateway.storage.sql.schema import Schema

SCHEMA = Schema("files", format=1, revisions="gateway.storage.sql:migrations/files")
MAX_FILE_BYTES = 64_000_000
_DEFAULT_MAX_FILES = 100_000
_MAX_CACHED_DIGESTS = 8192
_READ_WITHOUT_FOLLOWING_LINKS = os.O_RDONLY | getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_BINARY", 0)

metadata = MetaData()

# A change to this table needs a revision in `gateway/storage/sql/migrations/files`.
files = Table(
    "files",
    metadata,
    Column("space", Text, primary_key=True),
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    Column("saved_at", Float, nullable=False),
)


class Mirror:
    """This class copies files between a local folder and the database, where the folder's name is its `space`.

    Sandboxed code writes to some of these folders, so no symbolic link is followed.
    """

    def __init__(self, url: str) -> None:
        self._database = PostgresDatabase(url, SCHEMA)

    def pull(self, space: str, folder: Path, *, exactly: bool = False) -> None:
        """Download the files that are new or changed. With `exactly`, also delete those that the database lacks."""
        with self._database.transaction(read_only=True) as connection:
            stored = _read_stored_digests(connection, space)
            local = _read_local_digests(folder)
            for name, digest in stored.items():
                if local.get(name) != digest:
                    _download(connection, space, folder, name)
            if exactly:
                for name in local.keys() - stored.keys():
                    (folder / name).unlink(missing_ok=True)

    def push(self, space: str, folder: Path, max_files: int = _DEFAULT_MAX_FILES) -> None:
        """Upload the files that are new or changed, and keep only the newest `max_files` in the database."""
        local = _read_local_digests(folder)
        if not local:
            return
        with self._database.transaction() as connection:
            stored = _read_stored_digests(connection, space)
            for name, digest in local.items():
                if stored.get(name) != digest:
                    _upload(connection, space, folder, name, digest)
            newest_first = select(files.c.name).where(files.c.space == space).order_by(files.c.saved_at.desc())
            surplus = newest_first.offset(max_files)
            connection.execute(delete(files).where(files.c.space == space, files.c.name.in_(surplus)))

    @contextmanager
    def editing(self, space: str, folder: Path) -> Iterator[None]:
        """Bring the folder up to date, let the block change it while no other node can, and store the result."""
        with self._database.transaction() as connection:
            self.pull(space, folder, exactly=True)
            yield
            deleted_names = _read_stored_digests(connection, space).keys() - _read_local_digests(folder).keys()
            for name in deleted_names:
                connection.execute(delete(files).where(files.c.space == space, files.c.name == name))
            self.push(space, folder)

    def drop(self, space: str) -> None:
        """Delete all of a folder's files from the database."""
        with self._database.transaction() as connection:
            connection.execute(delete(files).where(files.c.space == space))


def _read_stored_digests(connection: Connection, space: str) -> dict[str, str]:
    """Return the digest of each file in the database, by the file's relative path."""
    rows = connection.execute(select(files.c.name, files.c.digest).where(files.c.space == space))
    return {row.name: row.digest for row in rows}


def _read_local_digests(folder: Path) -> dict[str, str]:
    """Return the digest of each file in the folder that can be mirrored, by the file's relative path."""
    digests = {}
    for directory, _, file_names in os.walk(folder):
        for file_name in file_names:
            file = Path(directory, file_name)
            name = file.relative_to(folder).as_posix()
            if file.is_symlink() or not file.is_file() or not name.isprintable() or file_name == ".lock":
                continue
            status = file.stat()
            if status.st_size <= MAX_FILE_BYTES:
                version = (status.st_size, status.st_ctime_ns, status.st_mtime_ns, status.st_ino)
                digests[name] = _hash_file(file, version)
    return digests


@lru_cache(maxsize=_MAX_CACHED_DIGESTS)
def _hash_file(file: Path, version: tuple[int, ...]) -> str:
    """Return the file's SHA-256. `version` is only part of the cache's key, so that a changed file is read again."""
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _upload(connection: Connection, space: str, folder: Path, name: str, digest: str) -> None:
    with os.fdopen(os.open(folder / name, _READ_WITHOUT_FOLLOWING_LINKS), "rb") as stream:
        content = {"digest": digest, "data": stream.read(MAX_FILE_BYTES), "saved_at": time.time()}
    statement = insert(files).values(space=space, name=name, **content)
    new_values = {column: statement.excluded[column] for column in content}
    connection.execute(statement.on_conflict_do_update(index_elements=["space", "name"], set_=new_values))


def _download(connection: Connection, space: str, folder: Path, name: str) -> None:
    """Write one stored file into the folder, unless it has just been deleted or its path leads out of the folder."""
    query = select(files.c.data, files.c.saved_at).where(files.c.space == space, files.c.name == name)
    row = connection.execute(query).first()
    file = folder / name
    if row is None or not file.parent.resolve().is_relative_to(folder.resolve()):
        return
    # The draft lies outside the folder, where neither sandboxed code nor a push can find it.
    with atomic_write(file, draft_folder=folder.parent) as draft:
        draft.write_bytes(row.data)
        os.utime(draft, (row.saved_at, row.saved_at))
