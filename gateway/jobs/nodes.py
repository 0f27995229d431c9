"""This module stores the heartbeats of a cluster's nodes. Each function is one transaction, for `Database.run`."""

from sqlalchemy import Connection, Double, cast, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from gateway.storage.sql.tables import nodes

MAX_DEAD_NODE_AGE_SECONDS = 86400
_NOW = cast(func.extract("epoch", func.now()), Double)
"""All times come from PostgreSQL's clock, so the nodes' own clocks need not agree."""


def record_heartbeat(db: Connection, node_id: str) -> None:
    new_row = insert(nodes).values(id=node_id, seen_at=_NOW)
    db.execute(new_row.on_conflict_do_update(index_elements=["id"], set_={"seen_at": _NOW}))


def list_alive(db: Connection, timeout_seconds: float) -> set[str]:
    """Return the ids of the nodes whose last heartbeat is within the timeout."""
    return set(db.scalars(select(nodes.c.id).where(nodes.c.seen_at > _NOW - timeout_seconds)))


def remove(db: Connection, node_id: str) -> None:
    """Remove this node, and any that have long been dead."""
    is_long_dead = nodes.c.seen_at < _NOW - MAX_DEAD_NODE_AGE_SECONDS
    db.execute(delete(nodes).where((nodes.c.id == node_id) | is_long_dead))
