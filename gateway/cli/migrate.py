"""Copies one machine's state into a cluster's stores. The files stay as they are, but for a schema's upgrade."""

import asyncio
import re
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from sqlalchemy import Connection, column, func, insert, select, table

from adapters.errors import invalid_input
from adapters.files import replace_file
from gateway.accounts.keys import store as keys
from gateway.accounts.usage import store as usage
from gateway.agents import skills
from gateway.agents.knowledge import SharedKnowledgeStore
from gateway.config.settings import Settings
from gateway.dialects.openai_responses import store as responses
from gateway.jobs import store as jobs
from gateway.jobs.records import ENDED
from gateway.providers import recommendation
from gateway.storage.kv.disk import DiskStore
from gateway.storage.kv.factory import ExpiringStores
from gateway.storage.mirror import Mirror
from gateway.storage.sql import tables
from gateway.storage.sql.database import Database, retry_seconds, sqlite_engine
from gateway.storage.sql.plain import Schema, SqliteTables, insert_all
from gateway.storage.sql.postgres import PostgresTables

_ROWS_AT_ONCE = 200
_COPIED = [one for one in tables.metadata.sorted_tables if one is not tables.nodes]
_INDEX = {"files": "path stamp", "passages": "id path place text", "vectors": "id vector"}
_INTERRUPTED = {"code": "interrupted", "message": "It was moved to PostgreSQL before it ended."}


async def migrate(settings: Settings, url: str) -> Counter[str]:
    """How many of each thing were copied. The jobs go last, in one transaction, so a failed try can be repeated."""
    home, copied = settings.home, Counter[str]()
    _check_unused(home)
    retry_seconds.set(3600)  # A large copy takes longer than a request may.
    target = Database(url)
    if await target.run(lambda db: any(db.scalar(select(func.count()).select_from(one)) for one in _COPIED)):
        raise invalid_input("The database at HOBGATE_DATABASE_URL holds runs or sessions already. Use an empty one.")
    for schema in (keys.SCHEMA, usage.SCHEMA):
        copied.update(_copy_plain(SqliteTables(home, schema), PostgresTables(url, schema), schema))
    _copy_files(settings, Mirror(url))
    for file in home.glob("knowledge/*.db"):
        if re.fullmatch("[0-9a-f]{16}", file.stem):
            index = SharedKnowledgeStore(url, file.stem)
            copied["passages"] += await index.run(partial(_copy_index, file))
            index.close()
    if settings.redis_url:
        copied["responses"] = await _copy_responses(settings)
    if (file := home / "hobgate.db").exists():
        Database(file).close()
        copied.update(await target.run(partial(_copy_jobs, file)))
    target.close()
    return +copied


def _check_unused(home: Path) -> None:
    for lock in home.glob("jobs/*.lock"):
        try:
            with FileLock(lock, timeout=0):
                pass
        except Timeout:
            raise invalid_input(f"A Hobgate is using {home}. Stop it first.") from None


def _copy_plain(source: SqliteTables, target: PostgresTables, schema: Schema) -> dict[str, int]:
    counts = {}
    if source.path.exists():
        with source.transaction() as old, target.transaction() as new:
            for name in re.findall(r"CREATE TABLE (\w+)", schema.statements):
                rows = list(old.execute(f"SELECT * FROM {name}"))
                insert_all(new, f"INSERT INTO {name}", rows, "ON CONFLICT DO NOTHING")
                counts[name] = len(rows)
            if "requests" in counts:
                new.execute("SELECT setval(pg_get_serial_sequence('requests', 'number'), max(number)) FROM requests")
    return counts


def _copy_files(settings: Settings, mirror: Mirror) -> None:
    for folder in settings.home.glob("artifacts/*"):
        mirror.push(folder.name, folder)
    mirror.push(skills.SPACE, settings.home / "skills")
    if (file := settings.home / recommendation.FILE).exists():
        copy = settings.mirror_folder / recommendation.SPACE
        replace_file(copy / file.name, file.read_bytes())
        mirror.push(recommendation.SPACE, copy)


def _copy_index(file: Path, new: Connection) -> int:
    new.exec_driver_sql("TRUNCATE files, passages, vectors")
    shapes = [table(name, *map(column, columns.split())) for name, columns in _INDEX.items()]
    counts = _copy_rows(file, new, shapes)
    new.exec_driver_sql("SELECT setval(pg_get_serial_sequence('passages', 'id'), max(id)) FROM passages")
    new.exec_driver_sql("UPDATE changes SET count = count + 1")
    return counts["passages"]


def _copy_jobs(file: Path, new: Connection) -> Counter[str]:
    """DBOS's record of an unfinished job's steps stays behind, so the job cannot go on."""
    counts = _copy_rows(file, new, _COPIED)
    for job in jobs.find(new, tables.jobs.c.status.not_in(ENDED)):
        state = {"error": _INTERRUPTED, "approval": None, "question": None, "wait": None}
        jobs.append(new, job.id, "end", "status", {"status": "cancelled", "error": _INTERRUPTED}, state, "cancelled")
        counts["interrupted"] += 1
    return counts


def _copy_rows(file: Path, new: Connection, shapes: list[Any]) -> Counter[str]:
    counts, engine = Counter[str](), sqlite_engine(file)
    with engine.connect() as old:
        for shape in shapes:
            for rows in old.execute(select(shape)).mappings().partitions(_ROWS_AT_ONCE):
                new.execute(insert(shape), [{name: _storable(value) for name, value in row.items()} for row in rows])
                counts[shape.name] += len(rows)
    engine.dispose()
    return counts


def _storable(value: object) -> object:
    return value.replace("\0", " ") if isinstance(value, str) else value


async def _copy_responses(settings: Settings) -> int:
    old, stores, count = DiskStore(responses.STORE_SPEC, settings.home), ExpiringStores(settings), 0
    new = stores.make(responses.STORE_SPEC)
    for key in await old.keys():
        if value := await old.get(key):
            new.put(key, value)
            await new.flush()
            count += 1
    await asyncio.gather(old.aclose(), stores.aclose())
    if new.fault:
        raise invalid_input(new.fault)
    return count
