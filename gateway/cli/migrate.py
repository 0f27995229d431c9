"""This module copies one machine's state into a cluster's stores. The files change only if a schema is upgraded."""

import asyncio
import re
from collections import Counter
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, MetaData, TableClause, column, func, insert, select, table
from sqlalchemy.dialects import postgresql

from adapters.errors import invalid_input
from adapters.files import replace_file
from gateway.accounts.keys import store as key_store
from gateway.accounts.keys import tables as key_tables
from gateway.accounts.usage import store as usage_store
from gateway.accounts.usage import tables as usage_tables
from gateway.agents import skills
from gateway.agents.knowledge import SharedKnowledgeStore
from gateway.chats import tables as chat_tables
from gateway.config.settings import Settings
from gateway.dialects.openai_responses import store as responses
from gateway.jobs import store as jobs
from gateway.jobs.records import ENDED
from gateway.providers import recommendation
from gateway.storage.kv.disk import DiskStore
from gateway.storage.kv.factory import ExpiringStores
from gateway.storage.mirror import Mirror
from gateway.storage.presence import is_locked
from gateway.storage.sql import tables
from gateway.storage.sql.blocking import PostgresDatabase, SqliteDatabase
from gateway.storage.sql.database import Database, retry_seconds, sqlite_engine
from gateway.storage.sql.schema import Schema

_MAX_ROWS_PER_BATCH = 200
_MAX_CHAT_ROWS_PER_BATCH = 5
"""One of these rows can hold an image of 20 MB."""
_MAX_COPY_SECONDS = 3600
"""A large copy takes longer than a request may."""
_MAIN_TABLES = [main_table for main_table in tables.metadata.sorted_tables if main_table is not tables.nodes]
_INDEX_TABLES = [
    table("files", column("path"), column("stamp")),
    table("passages", column("id"), column("path"), column("place"), column("text")),
    table("vectors", column("id"), column("vector")),
]
_WORKSPACE_ID = re.compile("[0-9a-f]{16}")
_INTERRUPTED = {"code": "interrupted", "message": "It was moved to PostgreSQL before it ended."}


async def migrate(settings: Settings, url: str) -> Counter[str]:
    """Copy everything but the caches, and return how many of each thing were copied.

    The jobs go last, in one transaction, so an attempt that fails can be repeated.
    """
    home = settings.home
    _check_unused(home)
    retry_seconds.set(_MAX_COPY_SECONDS)
    target = Database(url)
    if await target.run(_has_rows):
        raise invalid_input("The database at HOBGATE_DATABASE_URL holds runs or sessions already. Use an empty one.")
    copied = Counter[str]()
    copied += _copy_schema(home, url, key_store.SCHEMA, key_tables.metadata)
    copied += _copy_schema(home, url, usage_store.SCHEMA, usage_tables.metadata)
    copied += _copy_schema(home, url, chat_tables.SCHEMA, chat_tables.metadata, _MAX_CHAT_ROWS_PER_BATCH)
    _copy_files(settings, Mirror(url))
    copied["passages"] = await _copy_search_indexes(settings, url)
    if settings.redis_url:
        copied["responses"] = await _copy_responses(settings)
    main_file = home / "hobgate.db"
    if main_file.exists():
        Database(main_file).close()  # Opening the file upgrades its schema.
        copied += await target.run(partial(_copy_main_tables, main_file))
    target.close()
    return Counter({name: count for name, count in copied.items() if count})


def _check_unused(home: Path) -> None:
    """Raise if a running Hobgate has jobs open in this home."""
    if any(is_locked(lock) for lock in home.glob("jobs/*.lock")):
        raise invalid_input(f"A Hobgate is using {home}. Stop it first.")


def _has_rows(connection: Connection) -> bool:
    return any(connection.scalar(select(func.count()).select_from(main_table)) for main_table in _MAIN_TABLES)


def _copy_schema(
    home: Path, url: str, schema: Schema, metadata: MetaData, batch_rows: int = _MAX_ROWS_PER_BATCH
) -> Counter[str]:
    """Copy the tables of keys, usage or chats, skipping rows that an earlier attempt copied, and count their rows."""
    counts = Counter[str]()
    if not schema.file_in(home).exists():
        return counts
    with SqliteDatabase(home, schema).transaction() as source, PostgresDatabase(url, schema).transaction() as target:
        for copied_table in metadata.sorted_tables:
            statement = postgresql.insert(copied_table).on_conflict_do_nothing()
            for rows in source.execute(select(copied_table)).mappings().partitions(batch_rows):
                target.execute(statement, [dict(row) for row in rows])
                counts[copied_table.name] += len(rows)
            if copied_table.autoincrement_column is not None:
                _advance_sequence(target, copied_table.name, copied_table.autoincrement_column.name)
    return counts


def _advance_sequence(target: Connection, table_name: str, column_name: str) -> None:
    """Make PostgreSQL number new rows after the copied ones, which came with numbers of their own."""
    sequence = f"pg_get_serial_sequence('{table_name}', '{column_name}')"
    target.exec_driver_sql(f"SELECT setval({sequence}, max({column_name})) FROM {table_name}")


def _copy_files(settings: Settings, mirror: Mirror) -> None:
    """Copy the runs' artifacts, the skills and the recommended models."""
    for folder in settings.home.glob("artifacts/*"):
        mirror.push(folder.name, folder)
    mirror.push(skills.SPACE, settings.home / "skills")
    recommendation_file = settings.home / recommendation.FILE
    if recommendation_file.exists():
        # The mirror takes whole folders, so this file needs one to itself.
        folder = settings.mirror_folder / recommendation.SPACE
        replace_file(folder / recommendation_file.name, recommendation_file.read_bytes())
        mirror.push(recommendation.SPACE, folder)


async def _copy_search_indexes(settings: Settings, url: str) -> int:
    """Copy the search index of every workspace, and return the number of passages."""
    passages = 0
    for file in settings.home.glob("knowledge/*.db"):
        if _WORKSPACE_ID.fullmatch(file.stem):
            index = SharedKnowledgeStore(url, file.stem)
            passages += await index.run(partial(_copy_search_index, file))
            index.close()
    return passages


def _copy_search_index(file: Path, target: Connection) -> int:
    target.exec_driver_sql("TRUNCATE files, passages, vectors")
    counts = _copy_tables(file, target, _INDEX_TABLES)
    _advance_sequence(target, "passages", "id")
    target.exec_driver_sql("UPDATE changes SET count = count + 1")
    return counts["passages"]


def _copy_main_tables(file: Path, target: Connection) -> Counter[str]:
    """Copy the jobs, sessions and evaluations, and cancel the unfinished jobs.

    DBOS's record of an unfinished job's steps stays behind, so such a job could not go on.
    """
    counts = _copy_tables(file, target, _MAIN_TABLES)
    event = {"status": "cancelled", "error": _INTERRUPTED}
    state = {"error": _INTERRUPTED, "approval": None, "question": None, "wait": None}
    for job in jobs.find(target, tables.jobs.c.status.not_in(ENDED)):
        jobs.append(target, job.id, "end", "status", event, state, "cancelled")
        counts["interrupted"] += 1
    return counts


def _copy_tables(file: Path, target: Connection, copied_tables: Sequence[TableClause]) -> Counter[str]:
    """Copy these tables from a SQLite file, and count each table's rows."""
    counts = Counter[str]()
    engine = sqlite_engine(file)
    with engine.connect() as source:
        for copied_table in copied_tables:
            for rows in source.execute(select(copied_table)).mappings().partitions(_MAX_ROWS_PER_BATCH):
                storable_rows = [{name: _replace_nul(value) for name, value in row.items()} for row in rows]
                target.execute(insert(copied_table), storable_rows)
                counts[copied_table.name] += len(rows)
    engine.dispose()
    return counts


def _replace_nul(value: object) -> object:
    """Replace NUL with a space, since PostgreSQL's text cannot hold it."""
    return value.replace("\0", " ") if isinstance(value, str) else value


async def _copy_responses(settings: Settings) -> int:
    """Copy the stored responses to Valkey, and return their number."""
    source = DiskStore(responses.STORE_SPEC, settings.home)
    stores = ExpiringStores(settings)
    target = stores.make(responses.STORE_SPEC)
    count = 0
    for key in await source.keys():
        value = await source.get(key)
        if value:
            target.put(key, value)
            await target.flush()
            count += 1
    await asyncio.gather(source.aclose(), stores.aclose())
    if target.fault:
        raise invalid_input(target.fault)
    return count
