"""This module runs SQL on a SQLite file, or on a table that it loads into a database in memory."""

import sqlite3
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bridges.text.csv_export import write_csv
from bridges.work import Json, WorkError, new_artifact

MAX_SHOWN_ROWS = 50
MAX_EXPORTED_ROWS = 1_000_000
MAX_CELL_CHARACTERS = 500
MAX_LISTED_TABLES = 200
_READ_ACTIONS = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_READ_PRAGMAS = {
    "table_info",
    "table_xinfo",
    "table_list",
    "index_list",
    "index_info",
    "foreign_key_list",
    "data_version",
}
_LIST_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"


def query(source: Json, sql: str, write: bool, export: bool) -> Json:
    """Run one statement and return its first rows. With no statement, return the tables and their columns."""
    file = Path(source["file"])
    with file.open("rb") as stream:
        is_database = stream.read(16) == b"SQLite format 3\0"
    if write and not is_database:
        raise WorkError(f"{file.name} is no SQLite database, and can only be read.")
    notes: Json = {}
    if is_database:
        connection = _open_database(file, write)
    else:
        connection, notes = _load_into_memory(source)
    with closing(connection):
        schema = _read_schema(connection)
        if not sql.strip():
            return {"tables": schema, **notes}
        authorizer = _Authorizer(write)
        connection.set_authorizer(authorizer)
        try:
            with connection:
                return _read_result(connection.execute(sql), export) | notes
        except sqlite3.Error as error:
            if authorizer.has_refused or "readonly" in str(error):
                fix = "Other files cannot be reached." if write else "To change a SQLite database, set write=true."
                raise WorkError("This statement is not allowed.", fix, "policy_block") from None
            tables = "; ".join(f"{name}({', '.join(columns)})" for name, columns in schema.items())
            raise WorkError(f"SQLite says: {error}.", f"The tables are {tables[:1500]}.") from None


class _Authorizer:
    """SQLite asks this before each action. It allows reading, writing if that was asked for, and no other file."""

    def __init__(self, may_write: bool) -> None:
        self._may_write = may_write
        self.has_refused = False

    def __call__(self, action: int, name: str | None, *_: str | None) -> int:
        if self._allows(action, name):
            return sqlite3.SQLITE_OK
        self.has_refused = True
        return sqlite3.SQLITE_DENY

    def _allows(self, action: int, name: str | None) -> bool:
        if action == sqlite3.SQLITE_PRAGMA:
            return (name or "").lower() in _READ_PRAGMAS
        if action == sqlite3.SQLITE_UPDATE and name == "sqlite_master":
            return True  # A virtual table asks to update the schema when it is first read.
        if action == sqlite3.SQLITE_ATTACH:
            return False  # This also stops VACUUM INTO, which attaches its target.
        return action in _READ_ACTIONS or self._may_write


def _open_database(file: Path, write: bool) -> sqlite3.Connection:
    with file.open("rb") as stream:
        is_in_wal_mode = stream.read(19)[18:] == b"\x02"
    if write:
        mode = "mode=rw"
    elif is_in_wal_mode and not Path(f"{file}-wal").exists():
        # In WAL mode even a reader makes files beside the database. With no log there, the file holds all the data.
        mode = "immutable=1"
    else:
        mode = "mode=ro"
    return sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True, timeout=10)


def _load_into_memory(source: Json) -> tuple[sqlite3.Connection, Json]:
    """Return a database that has the table both as `data` and under the file's name, and the loader's notes."""
    from bridges.work.tables.loader import load_table
    from bridges.work.tables.views import cell_to_json

    table = load_table(**source)
    connection = sqlite3.connect(":memory:")
    dates = {str(name): values.map(cell_to_json) for name, values in table.frame.items() if values.dtype.kind == "M"}
    table.frame.assign(**dates).to_sql("data", connection, index=False)
    view_name = Path(source["file"]).stem.replace('"', "")
    if view_name.lower() != "data" and not view_name.startswith("sqlite_"):
        connection.execute(f'CREATE VIEW "{view_name}" AS SELECT * FROM data')
    return connection, table.notes


def _read_schema(connection: sqlite3.Connection) -> dict[str, list[str]]:
    """Return the names of the columns of each table and view."""
    schema = {}
    try:
        for (name,) in connection.execute(_LIST_TABLES).fetchall()[:MAX_LISTED_TABLES]:
            columns = connection.execute("SELECT name FROM pragma_table_info(?)", [name])
            schema[name] = [column for (column,) in columns]
    except sqlite3.Error as error:
        raise WorkError(f"The database cannot be read: {error}.") from None
    return schema


def _read_result(cursor: sqlite3.Cursor, export: bool) -> Json:
    """Return a statement's first rows, or the number of rows that it changed. `export` also saves them as CSV."""
    if not cursor.description:
        return {"changed_rows": max(cursor.rowcount, 0)}
    columns = [column[0] for column in cursor.description]
    rows = cursor.fetchmany(MAX_SHOWN_ROWS + 1)
    result: Json = {"columns": columns, "rows": [list(map(_shorten_cell, row)) for row in rows[:MAX_SHOWN_ROWS]]}
    if export:
        file = new_artifact("query.csv")
        write_csv(file, chain([columns], islice(chain(rows, cursor), MAX_EXPORTED_ROWS)))
        result["artifact"] = file.name
        if cursor.fetchone():
            result["note"] = "The file has the first million rows."
    elif len(rows) > MAX_SHOWN_ROWS:
        result["note"] = f"These are the first {MAX_SHOWN_ROWS} rows. export=true saves them all."
    cursor.close()
    return result


def _shorten_cell(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return f"({len(cell)} bytes)"
    if isinstance(cell, str) and len(cell) > MAX_CELL_CHARACTERS:
        return f"{cell[:MAX_CELL_CHARACTERS]}…"
    return cell
