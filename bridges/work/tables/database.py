"""SQL on a SQLite file, or on a table that is loaded into one."""

import sqlite3
from contextlib import closing
from itertools import chain, islice
from pathlib import Path
from typing import Any

from bridges.text.csv_export import write_csv
from bridges.work import Json, WorkError, new_artifact

_MOST_SHOWN, _MOST_EXPORTED, _LONGEST_CELL = 50, 1_000_000, 500
_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_PRAGMAS = {"table_info", "table_xinfo", "table_list", "index_list", "index_info", "foreign_key_list", "data_version"}
_TABLES = "SELECT name FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite_%'"


def query(source: Json, sql: str, write: bool, export: bool) -> Json:
    file = Path(source["file"])
    with file.open("rb") as stream:
        is_database = stream.read(16) == b"SQLite format 3\0"
    if write and not is_database:
        raise WorkError(f"{file.name} is no SQLite database, and can only be read.")
    connection, notes = (_opened(file, write), {}) if is_database else _loaded(source)
    with closing(connection):
        schema = _schema(connection)
        if not sql.strip():
            return {"tables": schema, **notes}
        refused: list[int] = []
        connection.set_authorizer(lambda action, name, *_: _verdict(action, name, write, refused))
        try:
            with connection:
                return _result(connection.execute(sql), export) | notes
        except sqlite3.Error as error:
            if refused or "readonly" in str(error):
                fix = "Other files cannot be reached." if write else "To change a SQLite database, set write=true."
                raise WorkError("This statement is not allowed.", fix, "policy_block") from None
            tables = "; ".join(f"{name}({', '.join(columns)})" for name, columns in schema.items())
            raise WorkError(f"SQLite says: {error}.", f"The tables are {tables[:1500]}.") from None


def _verdict(action: int, name: str | None, write: bool, refused: list[int]) -> int:
    if action == sqlite3.SQLITE_PRAGMA:
        is_allowed = (name or "").lower() in _PRAGMAS
    else:  # A virtual table asks to update the schema when it is first read. VACUUM INTO attaches its target.
        is_reading = action in _READING or (action == sqlite3.SQLITE_UPDATE and name == "sqlite_master")
        is_allowed = is_reading or (write and action != sqlite3.SQLITE_ATTACH)
    refused += [action] * (not is_allowed)
    return sqlite3.SQLITE_OK if is_allowed else sqlite3.SQLITE_DENY


def _opened(file: Path, write: bool) -> sqlite3.Connection:
    # In WAL mode even a reader makes files beside the database. With no log there, the file alone is all of it.
    with file.open("rb") as stream:
        is_at_rest = stream.read(19)[18:] == b"\x02" and not Path(f"{file}-wal").exists()
    mode = "mode=rw" if write else "immutable=1" if is_at_rest else "mode=ro"
    return sqlite3.connect(f"{file.as_uri()}?{mode}", uri=True, timeout=10)


def _loaded(source: Json) -> tuple[sqlite3.Connection, Json]:
    """As `data`, and under the file's name too."""
    from bridges.work.tables.loader import load_table
    from bridges.work.tables.views import cell_to_json

    table, connection = load_table(**source), sqlite3.connect(":memory:")
    dates = {str(name): values.map(cell_to_json) for name, values in table.frame.items() if values.dtype.kind == "M"}
    table.frame.assign(**dates).to_sql("data", connection, index=False)
    if (stem := Path(source["file"]).stem.replace('"', "")).lower() != "data" and not stem.startswith("sqlite_"):
        connection.execute(f'CREATE VIEW "{stem}" AS SELECT * FROM data')
    return connection, table.notes


def _schema(connection: sqlite3.Connection) -> dict[str, list[str]]:
    try:
        return {
            name: [column for (column,) in connection.execute("SELECT name FROM pragma_table_info(?)", [name])]
            for (name,) in connection.execute(_TABLES).fetchall()[:200]
        }
    except sqlite3.Error as error:
        raise WorkError(f"The database cannot be read: {error}.") from None


def _result(cursor: sqlite3.Cursor, export: bool) -> Json:
    if not cursor.description:
        return {"changed_rows": max(cursor.rowcount, 0)}
    columns, rows = [column[0] for column in cursor.description], cursor.fetchmany(_MOST_SHOWN + 1)
    result: Json = {"columns": columns, "rows": [list(map(_shown, row)) for row in rows[:_MOST_SHOWN]]}
    if export:
        write_csv(file := new_artifact("query.csv"), chain([columns], islice(chain(rows, cursor), _MOST_EXPORTED)))
        result |= {"artifact": file.name} | (
            {"note": "The file has the first million rows."} if cursor.fetchone() else {}
        )
    elif len(rows) > _MOST_SHOWN:
        result["note"] = f"These are the first {_MOST_SHOWN} rows. export=true saves them all."
    cursor.close()
    return result


def _shown(cell: Any) -> Any:
    if isinstance(cell, bytes):
        return f"({len(cell)} bytes)"
    return f"{cell[:_LONGEST_CELL]}…" if isinstance(cell, str) and len(cell) > _LONGEST_CELL else cell
