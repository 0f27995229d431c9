"""Prompts, rubrics and evaluations by name. Saving adds a version. Each function is one transaction's work."""

import time
from typing import Any

from sqlalchemy import Connection, Row, delete, func, insert, select, tuple_

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.storage.sql.tables import documents

_MOST_NAMES, _MOST_VERSIONS = 10_000, 1000


def save(db: Connection, kind: str, name: str, body: Json) -> Json:
    """What is the same as the last version is that version."""
    last = next(iter(versions(db, kind, name, 1)), None)
    if last and all(last.get(field) == value for field, value in body.items()):
        return last
    names = select(func.count(documents.c.name.distinct())).where(documents.c.kind == kind)
    if not last and (db.scalar(names) or 0) >= _MOST_NAMES:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"There is room for {_MOST_NAMES:,} {kind}s.", status=409)
    row: Json = {"kind": kind, "name": name, "version": last["version"] + 1 if last else 1, "created_at": time.time()}
    db.execute(insert(documents), row | {"body": jsontext.to_text(body)})
    db.execute(delete(documents).where(*_named(kind, name), documents.c.version <= row["version"] - _MOST_VERSIONS))
    return versions(db, kind, name, 1)[0]


def find(db: Connection, kind: str, reference: str) -> Json:
    """By `NAME` for the last version, or `NAME@VERSION`."""
    name, _, version = reference.partition("@")
    for found in versions(db, kind, name, None if version else 1):
        if version in ("", str(found["version"])):
            return found
    raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no {kind} '{reference[:100]}'. GET /{kind}s lists them.")


def versions(db: Connection, kind: str, name: str, limit: int | None = None) -> list[Json]:
    """The newest first."""
    query = select(documents).where(*_named(kind, name)).order_by(documents.c.version.desc()).limit(limit)
    return list(map(_shown, db.execute(query)))


def latest(db: Connection, kind: str) -> list[Json]:
    last = select(documents.c.name, func.max(documents.c.version)).where(documents.c.kind == kind)
    is_last = tuple_(documents.c.name, documents.c.version).in_(last.group_by(documents.c.name))
    query = select(documents).where(documents.c.kind == kind, is_last).order_by(documents.c.name)
    return list(map(_shown, db.execute(query)))


def remove(db: Connection, kind: str, name: str) -> None:
    """With all its versions."""
    db.execute(delete(documents).where(*_named(kind, find(db, kind, name.replace("@", " "))["name"])))


def _named(kind: str, name: str) -> tuple[Any, Any]:
    return documents.c.kind == kind, documents.c.name == name


def _shown(row: Row[Any]) -> Json:
    return {"name": row.name, "version": row.version, "created_at": row.created_at, **jsontext.decode(row.body)}
