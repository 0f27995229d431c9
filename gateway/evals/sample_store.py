"""A measurement's samples and their results, as JSON. Each function is one transaction's work."""

import time

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from adapters.errors import invalid_input
from gateway.storage.sql.tables import batches, jobs, samples

MAX_SAMPLES = 1_000_000
_UNCLAIMED_SECONDS = 86400
_PAGE_CHARACTERS = 2_000_000
_OF_BATCH = samples.c.batch_id == bindparam("batch")
_FINISH = update(samples).where(_OF_BATCH, samples.c.number == bindparam("at"))


def open_batch(db: Connection, batch: str, caller: str) -> None:
    """Old batches go that have no job, because it was never made or is gone."""
    is_old = batches.c.created_at < time.time() - _UNCLAIMED_SECONDS
    db.execute(delete(batches).where(is_old, batches.c.id.not_in(select(jobs.c.id))))
    db.execute(insert(batches), {"id": batch, "caller": caller, "created_at": time.time()})


def is_unclaimed(db: Connection, batch: str, caller: str) -> bool:
    has_no_job = ~select(jobs.c.id).where(jobs.c.id == batch).exists()
    return bool(db.scalar(select(batches.c.id).where(batches.c.id == batch, batches.c.caller == caller, has_no_job)))


def discard(db: Connection, batch: str) -> None:
    db.execute(delete(batches).where(batches.c.id == batch))
    db.execute(delete(jobs).where(jobs.c.id == batch))


def count(db: Connection, batch: str) -> int:
    return db.scalar(select(func.coalesce(func.max(samples.c.number) + 1, 0)).where(_OF_BATCH), {"batch": batch}) or 0


def add(db: Connection, batch: str, pairs: list[tuple[str, str | None]]) -> None:
    """Each is a sample, with its result if it has one already."""
    first = count(db, batch)
    if first + len(pairs) > MAX_SAMPLES:
        raise invalid_input(f"One job takes up to {MAX_SAMPLES:,} samples. Run them in shards.")
    rows = [
        {"batch_id": batch, "number": n, "sample": one, "result": done} for n, (one, done) in enumerate(pairs, first)
    ]
    if rows:
        db.execute(insert(samples), rows)


def page(db: Connection, batch: str, after: int, *, finished: bool) -> list[tuple[int, str]]:
    """The next results, or else the next samples that have none, each with its number."""
    column, wanted = (
        (samples.c.result, samples.c.result.is_not(None))
        if finished
        else (samples.c.sample, samples.c.result.is_(None))
    )
    query = select(samples.c.number, column).where(_OF_BATCH, samples.c.number > after, wanted)
    found, size = [], 0
    with db.execute(query.order_by(samples.c.number).limit(200), {"batch": batch}) as rows:
        for number, text in rows:
            found.append((number, text))
            if (size := size + len(text)) > _PAGE_CHARACTERS:
                break
    return found


def one(db: Connection, batch: str, number: int) -> str:
    return str(db.scalar(select(samples.c.sample).where(_OF_BATCH, samples.c.number == number), {"batch": batch}))


def finish(db: Connection, batch: str, number: int, result: str, failed: bool) -> None:
    db.execute(_FINISH, {"batch": batch, "at": number, "result": result, "failed": failed})


def forget_failures(db: Connection, batch: str) -> None:
    db.execute(update(samples).where(_OF_BATCH, samples.c.failed).values(result=None, failed=None), {"batch": batch})
