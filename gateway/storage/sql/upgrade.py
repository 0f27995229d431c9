"""This module runs Alembic's migrations. Alembic is slow to import, so import this module only to run them."""

import threading
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from gateway.storage.sql.schema import Schema, newer_format_error

# Alembic keeps the migration that is running in global variables, so two threads cannot migrate at once.
_alembic_lock = threading.Lock()


def upgrade(connection: Connection, database: Path | str, schema: Schema | None = None) -> None:
    """Run the revisions that the database lacks: those of `schema`, or by default those of the main database.

    The caller must be in a transaction that keeps other processes out. `database` is the name to use in errors.
    """
    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", "gateway.storage.sql:migrations")
    if schema:
        config.set_main_option("path_separator", "newline")
        config.set_main_option("version_locations", schema.revisions)
        config.attributes["version_table"] = schema.version_table
    with _alembic_lock:
        try:
            command.upgrade(config, "head")
        except CommandError:
            # The database names a revision that this version of Hobgate does not have.
            raise newer_format_error(database) from None
