"""Jobs and their events. Each function is one transaction's work, for `Database.run`."""

import time
from typing import Any

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from adapters import jsontext
from adapters.request import Json
from gateway.jobs.records import ENDED, OPEN, JobEvent, JobRecord
from gateway.storage.sql.tables import job_events, jobs

_MOST_KEPT = 10_000
_OF_JOB = job_events.c.job_id == bindparam("job")
# Built once, since a step's cost is mostly that of building its statements.
_JOB = select(jobs.c.status, jobs.c.state, jobs.c.executor).where(jobs.c.id == bindparam("job"))
_KEYED = select(job_events.c.data).where(_OF_JOB, job_events.c.key == bindparam("key"))
_LAST = select(func.coalesce(func.max(job_events.c.number), 0)).where(_OF_JOB)
_ADD, _SET = insert(job_events), update(jobs).where(jobs.c.id == bindparam("job"))


def create(db: Connection, job: JobRecord) -> list[str]:
    """Returns the old jobs that were removed to make room."""
    texts = {"request": jsontext.to_text(job.request), "state": jsontext.to_text(job.state)}
    db.execute(insert(jobs), job._asdict() | texts | {"created_at": time.time()})
    alike = jobs.c.kind == job.kind
    newest = select(jobs.c.created_at).where(alike).order_by(jobs.c.created_at.desc())
    past_the_limit = newest.offset(_MOST_KEPT).limit(1).scalar_subquery()
    old = delete(jobs).where(alike, jobs.c.created_at <= past_the_limit, jobs.c.status.in_(ENDED))
    return list(db.scalars(old.returning(jobs.c.id)))


def find(db: Connection, *conditions: Any, limit: int | None = None) -> list[JobRecord]:
    """The newest first."""
    return list(
        map(_record, db.execute(select(jobs).where(*conditions).order_by(jobs.c.created_at.desc()).limit(limit)))
    )


def keyed(db: Connection, job_id: str, key: str) -> Any:
    """The data of the event with this key, or None."""
    data = db.scalar(_KEYED, {"job": job_id, "key": key})
    return data and jsontext.decode(data)


def append(
    db: Connection,
    job_id: str,
    key: str,
    kind: str,
    data: Any,
    state: Json,
    status: str | None = None,
    by: str | None = None,
) -> JobEvent | None:
    """Add an event, and change the job with it. Nothing happens if the key is known, or the job has ended.

    Nor does it if `by` is given, and the job has passed to another executor.
    """
    job = db.execute(_JOB, {"job": job_id}).one()
    if job.status in ENDED or by not in (None, job.executor) or db.scalar(_KEYED, {"job": job_id, "key": key}):
        return None
    event = JobEvent(int(db.scalar(_LAST, {"job": job_id}) or 0) + 1, kind, jsontext.to_text(data))
    db.execute(_ADD, {"job_id": job_id, "key": key, **event._asdict()})
    if state or status:
        changed = jsontext.to_text(jsontext.decode(job.state) | state)
        db.execute(_SET, {"job": job_id, "status": status or job.status, "state": changed})
    return event


def change(db: Connection, job_id: str, state: Json, by: str) -> None:
    if (job := db.execute(_JOB, {"job": job_id}).one()).executor == by:
        db.execute(_SET, {"job": job_id, "state": jsontext.to_text(jsontext.decode(job.state) | state)})


def take(db: Connection, job: JobRecord, executor: str) -> bool:
    """False if its executor has changed since it was read."""
    unchanged = jobs.c.id == job.id, jobs.c.executor == job.executor
    return bool(db.execute(update(jobs).where(*unchanged).values(executor=executor)).rowcount)


def reassign(db: Connection, job_id: str, executor: str, request: Json) -> None:
    """Give the job to `executor`, with these changes to its request."""
    (job,) = find(db, jobs.c.id == job_id)
    db.execute(_SET, {"job": job_id, "executor": executor, "request": jsontext.to_text(job.request | request)})


def drop_adopted_steps(db: Connection, job_id: str) -> None:
    """Remove the steps that an ended job was adopted with, since they can be large."""
    for job in find(db, jobs.c.id == job_id, jobs.c.status.in_(ENDED)):
        reassign(db, job.id, job.executor, {"adopted_steps": None})


def states(db: Connection, ids: list[str]) -> dict[str, tuple[str, str]]:
    """Each job's status and executor."""
    rows = db.execute(select(jobs.c.id, jobs.c.status, jobs.c.executor).where(jobs.c.id.in_(ids)))
    return {row.id: (row.status, row.executor) for row in rows}


def count_open(db: Connection, workspace: str) -> int:
    is_open = jobs.c.status.in_(OPEN)
    return db.scalar(select(func.count()).where(is_open, jobs.c.workspace == workspace)) or 0


def reopen(db: Connection, job_id: str, executor: str, request: Json) -> bool:
    """Its events stay, under keys that the next attempt will not use."""
    (job,) = find(db, jobs.c.id == job_id)
    if job.status not in ("cancelled", "failed"):
        return False
    resumed = job.state.get("resumed", 0) + 1
    db.execute(update(job_events).where(_OF_JOB).values(key=f"{resumed}/" + job_events.c.key), {"job": job_id})
    changes = {"status": "queued", "executor": executor, "request": jsontext.to_text(job.request | request)}
    db.execute(_SET, {"job": job_id, **changes})
    append(db, job_id, "again", "status", {"status": "queued"}, {"resumed": resumed, "error": None})
    return True


def events(
    db: Connection, job_id: str, after: int = 0, kind: str | None = None, limit: int | None = None
) -> list[JobEvent]:
    query = select(job_events.c.number, job_events.c.kind, job_events.c.data).where(
        _OF_JOB, job_events.c.number > after
    )
    query = query.where(job_events.c.kind == kind) if kind else query
    return [JobEvent(*row) for row in db.execute(query.order_by(job_events.c.number).limit(limit), {"job": job_id})]


def _record(row: Row[Any]) -> JobRecord:
    return JobRecord(**row._asdict() | {"request": jsontext.decode(row.request), "state": jsontext.decode(row.state)})
