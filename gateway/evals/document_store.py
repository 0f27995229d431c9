"""This module stores documents: prompts, rubrics, saved tests, and the names of evaluations.

A document has a kind and a name, and each save adds a version. A reference is `NAME` for the latest version, or
`NAME@VERSION`.
"""

import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, and_, delete, func, insert, select, tuple_

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json
from gateway.storage.sql.database import Database
from gateway.storage.sql.tables import documents

_MAX_NAMES_PER_KIND = 10_000
_MAX_VERSIONS_PER_NAME = 1000


class DocumentStore:
    """This class reads and writes documents. Each call is one transaction."""

    def __init__(self, database: Database) -> None:
        self._database = database

    async def save(self, kind: str, name: str, body: Json) -> Json:
        """Store the body as the name's next version, unless it equals the latest one. Return that version."""
        return await self._database.run(lambda db: _save(db, kind, name, body))

    async def find(self, kind: str, reference: str) -> Json:
        """Return the version that the reference names, or raise `GatewayError` if there is none."""
        return await self._database.run(lambda db: _find(db, kind, reference))

    async def list_latest(self, kind: str) -> list[Json]:
        """Return the latest version of each document of the kind, in the order of their names."""
        return await self._database.run(lambda db: _list_latest(db, kind))

    async def list_versions(self, kind: str, reference: str) -> list[Json]:
        """Return every version of a document, the newest first, or raise `GatewayError` if there is none."""

        def find_versions(db: Connection) -> list[Json]:
            document = _find(db, kind, reference)
            return _list_versions(db, kind, document["name"])

        return await self._database.run(find_versions)

    async def delete(self, kind: str, name: str) -> None:
        """Delete every version of a document, or raise `GatewayError` if there is none."""
        await self._database.run(lambda db: _delete(db, kind, name))


def _save(db: Connection, kind: str, name: str, body: Json) -> Json:
    versions = _list_versions(db, kind, name, limit=1)
    if versions:
        latest = versions[0]
        if all(latest.get(field) == value for field, value in body.items()):
            return latest
        version = latest["version"] + 1
    else:
        _check_room_for_name(db, kind)
        version = 1
    row = {"kind": kind, "name": name, "version": version, "created_at": time.time(), "body": jsontext.to_text(body)}
    db.execute(insert(documents), row)
    is_too_old = documents.c.version <= version - _MAX_VERSIONS_PER_NAME
    db.execute(delete(documents).where(_has_name(kind, name), is_too_old))
    return _list_versions(db, kind, name, limit=1)[0]


def _check_room_for_name(db: Connection, kind: str) -> None:
    name_count = db.scalar(select(func.count(documents.c.name.distinct())).where(documents.c.kind == kind)) or 0
    if name_count >= _MAX_NAMES_PER_KIND:
        raise GatewayError(ErrorCode.INVALID_INPUT, f"There is room for {_MAX_NAMES_PER_KIND:,} {kind}s.", status=409)


def _find(db: Connection, kind: str, reference: str) -> Json:
    name, _, version = reference.partition("@")
    for document in _list_versions(db, kind, name, limit=None if version else 1):
        if not version or str(document["version"]) == version:
            return document
    raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no {kind} '{reference[:100]}'. GET /{kind}s lists them.")


def _list_versions(db: Connection, kind: str, name: str, limit: int | None = None) -> list[Json]:
    query = select(documents).where(_has_name(kind, name)).order_by(documents.c.version.desc()).limit(limit)
    return [_to_json(row) for row in db.execute(query)]


def _list_latest(db: Connection, kind: str) -> list[Json]:
    latest_versions = (
        select(documents.c.name, func.max(documents.c.version))
        .where(documents.c.kind == kind)
        .group_by(documents.c.name)
    )
    is_latest = tuple_(documents.c.name, documents.c.version).in_(latest_versions)
    query = select(documents).where(documents.c.kind == kind, is_latest).order_by(documents.c.name)
    return [_to_json(row) for row in db.execute(query)]


def _delete(db: Connection, kind: str, name: str) -> None:
    # No name has a space, so `NAME@VERSION` is not found. A client that means one version must not lose them all.
    document = _find(db, kind, name.replace("@", " "))
    db.execute(delete(documents).where(_has_name(kind, document["name"])))


def _has_name(kind: str, name: str) -> ColumnElement[bool]:
    return and_(documents.c.kind == kind, documents.c.name == name)


def _to_json(row: Row[Any]) -> Json:
    return {"name": row.name, "version": row.version, "created_at": row.created_at, **jsontext.decode(row.body)}
