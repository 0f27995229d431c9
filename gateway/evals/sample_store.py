"""This module stores a measurement's samples and their results as JSON. Each function is one transaction's work.

A batch is the samples of one job, and has the job's id. It exists before the job does, while it is being filled.
"""

import time
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, delete, func, insert, select, update

from adapters.errors import invalid_input
from gateway.storage.sql.tables import batches, jobs, samples

MAX_SAMPLES = 1_000_000
_MAX_UNCLAIMED_SECONDS = 24 * 60 * 60
_MAX_PAGE_ROWS = 200
_MAX_PAGE_CHARACTERS = 2_000_000
_IN_BATCH = samples.c.batch_id == bindparam("batch")
_UPDATE_SAMPLE = update(samples).where(_IN_BATCH, samples.c.number == bindparam("sample_number"))


class StoredJson(NamedTuple):
    """This is the JSON of one sample or one result, with its number in the batch."""

    number: int
    text: str


def create_batch(db: Connection, batch_id: str, caller: str) -> None:
    """Add an empty batch, and delete the old batches whose job was never made or has been removed."""
    is_old = batches.c.created_at < time.time() - _MAX_UNCLAIMED_SECONDS
    db.execute(delete(batches).where(is_old, batches.c.id.not_in(select(jobs.c.id))))
    db.execute(insert(batches), {"id": batch_id, "caller": caller, "created_at": time.time()})


def is_unclaimed(db: Connection, batch_id: str, caller: str) -> bool:
    """Return whether the batch exists, belongs to the caller, and has no job yet."""
    has_no_job = ~select(jobs.c.id).where(jobs.c.id == batch_id).exists()
    query = select(batches.c.id).where(batches.c.id == batch_id, batches.c.caller == caller, has_no_job)
    return bool(db.scalar(query))


def delete_batch(db: Connection, batch_id: str) -> None:
    """Delete a batch with its samples, and its job if it has one."""
    db.execute(delete(batches).where(batches.c.id == batch_id))
    db.execute(delete(jobs).where(jobs.c.id == batch_id))


def count_samples(db: Connection, batch_id: str) -> int:
    """Return the size of the batch. Its samples are numbered from 0 with no gaps, so the last number tells."""
    last_number = db.scalar(select(func.max(samples.c.number)).where(_IN_BATCH), {"batch": batch_id})
    return 0 if last_number is None else int(last_number) + 1


def add_samples(db: Connection, batch_id: str, pairs: list[tuple[str, str | None]]) -> None:
    """Append samples to the batch. Each pair is a sample, and its result if it already has one."""
    if not pairs:
        return
    first_number = count_samples(db, batch_id)
    if first_number + len(pairs) > MAX_SAMPLES:
        raise invalid_input(f"One job takes up to {MAX_SAMPLES:,} samples. Run them in shards.")
    rows = [
        {"batch_id": batch_id, "number": number, "sample": sample, "result": result}
        for number, (sample, result) in enumerate(pairs, first_number)
    ]
    db.execute(insert(samples), rows)


def read_page(db: Connection, batch_id: str, after: int, *, finished: bool) -> list[StoredJson]:
    """Return the results after that number if `finished` is set, and otherwise the samples that have no result."""
    if finished:
        query = select(samples.c.number, samples.c.result).where(samples.c.result.is_not(None))
    else:
        query = select(samples.c.number, samples.c.sample).where(samples.c.result.is_(None))
    query = query.where(_IN_BATCH, samples.c.number > after).order_by(samples.c.number).limit(_MAX_PAGE_ROWS)
    page = []
    characters = 0
    with db.execute(query, {"batch": batch_id}) as rows:
        for number, text in rows:
            page.append(StoredJson(number, text))
            characters += len(text)
            if characters > _MAX_PAGE_CHARACTERS:
                break
    return page


def read_sample(db: Connection, batch_id: str, number: int) -> str:
    query = select(samples.c.sample).where(_IN_BATCH, samples.c.number == number)
    return str(db.scalar(query, {"batch": batch_id}))


def save_result(db: Connection, batch_id: str, number: int, result: str, failed: bool) -> None:
    db.execute(_UPDATE_SAMPLE, {"batch": batch_id, "sample_number": number, "result": result, "failed": failed})


def clear_failed_results(db: Connection, batch_id: str) -> None:
    """Remove the results that ended in an error, so that their samples are tried again."""
    statement = update(samples).where(_IN_BATCH, samples.c.failed).values(result=None, failed=None)
    db.execute(statement, {"batch": batch_id})
