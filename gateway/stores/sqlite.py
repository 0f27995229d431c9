"""Small databases on the standard library. Every server needs them, and SQLAlchemy would slow each start."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from adapters.errors import ErrorCode, GatewayError


@contextmanager
def transaction(path: Path, schema: str, version: int) -> Iterator[sqlite3.Connection]:
    """Blocks. A new file gets `schema`, whose statements end in semicolons."""
    with explained(path):
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path, timeout=10)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("PRAGMA journal_mode=WAL")
            db.execute("PRAGMA synchronous=NORMAL")
            db.execute("BEGIN IMMEDIATE")
            if not has_schema(db, path, version):
                for statement in (*schema.split(";"), f"PRAGMA user_version={version}"):
                    db.execute(statement)
            yield db


def has_schema(db: sqlite3.Connection, path: Path, version: int) -> bool:
    found: int = db.execute("PRAGMA user_version").fetchone()[0]
    if found > version:
        raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {path} is from a newer Hobgate. Upgrade Hobgate.")
    return found > 0


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        cause = getattr(error, "strerror", None) or error
        raise GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {path} cannot be used: {cause}.") from error
