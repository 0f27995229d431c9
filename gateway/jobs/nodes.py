"""Heartbeats, by PostgreSQL's clock. Each function is one transaction's work."""

from sqlalchemy import Connection, Double, cast, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from gateway.storage.sql.tables import nodes

_NOW = cast(func.extract("epoch", func.now()), Double)


def beat(db: Connection, node: str) -> None:
    db.execute(
        insert(nodes).values(id=node, seen_at=_NOW).on_conflict_do_update(index_elements=["id"], set_={"seen_at": _NOW})
    )


def alive(db: Connection, seconds: float) -> set[str]:
    return set(db.scalars(select(nodes.c.id).where(nodes.c.seen_at > _NOW - seconds)))


def leave(db: Connection, node: str) -> None:
    """Those that have long been dead go too."""
    db.execute(delete(nodes).where((nodes.c.id == node) | (nodes.c.seen_at < _NOW - 86400)))
