"""This module names a versioned group of tables. It does not import SQLAlchemy, so a server can use it as it starts."""

from pathlib import Path
from typing import NamedTuple

from adapters.errors import ErrorCode, GatewayError


class Schema(NamedTuple):
    """A schema is a group of tables with its own Alembic revisions, and in SQLite with its own file."""

    name: str
    format: int
    """This is the number of the newest revision.

    An upgrade also writes it to SQLite's `user_version`, or to the `formats` table in PostgreSQL. Code that does not
    use Alembic, which includes version 0.1.0, reads it there to refuse a database that is too new.
    """
    revisions: str
    """This is the folder of the revisions, as `package:folder` or as an absolute path."""

    @property
    def version_table(self) -> str:
        """Return the name of Alembic's table. Each schema has its own, since they share a database in PostgreSQL."""
        return f"alembic_version_{self.name}"

    def file_in(self, home: Path) -> Path:
        """Return the path of the schema's SQLite file."""
        return home / f"{self.name}.db"

    def check_format(self, stored_format: int, database: Path | str) -> None:
        """Raise if a newer Hobgate wrote the database."""
        if stored_format > self.format:
            raise newer_format_error(database)


def newer_format_error(database: Path | str) -> GatewayError:
    """Build the error for a database that a newer Hobgate has upgraded."""
    return GatewayError(ErrorCode.INTERNAL_ERROR, f"The database {database} is from a newer Hobgate. Upgrade Hobgate.")
