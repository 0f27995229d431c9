"""This module stores jobs and their events. Each function is one transaction, for `Database.run`."""

import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, bindparam, delete, func, insert, select, update

from adapters import jsontext
from adapters.request import Json
from gateway.jobs.records import ENDED, OPEN, JobEvent, JobRecord
from gateway.storage.sql.tables import job_events, jobs

MAX_JOBS_PER_KIND = 10_000

# These statements are built once, since building them would be most of the cost of a job's step.
_IS_THE_JOB = jobs.c.id == bindparam("job")
_IS_EVENT_OF_JOB = job_events.c.job_id == bindparam("job")
_SELECT_JOB = select(jobs.c.status, jobs.c.state, jobs.c.executor).where(_IS_THE_JOB)
_UPDATE_JOB = update(jobs).where(_IS_THE_JOB)
_SELECT_EVENT_BY_KEY = select(job_events.c.data).where(_IS_EVENT_OF_JOB, job_events.c.key == bindparam("key"))
_SELECT_LAST_EVENT_NUMBER = select(func.coalesce(func.max(job_events.c.number), 0)).where(_IS_EVENT_OF_JOB)
_INSERT_EVENT = insert(job_events)


class JobStatus(NamedTuple):
    status: str
    executor: str


def create(db: Connection, job: JobRecord) -> list[str]:
    """Store a new job. Return the ids of the old, ended jobs of its kind that were removed to make room."""
    row = job._asdict() | {
        "request": jsontext.to_text(job.request),
        "state": jsontext.to_text(job.state),
        "created_at": time.time(),
    }
    db.execute(insert(jobs), row)

    is_same_kind = jobs.c.kind == job.kind
    newest_first = select(jobs.c.created_at).where(is_same_kind).order_by(jobs.c.created_at.desc())
    cutoff = newest_first.offset(MAX_JOBS_PER_KIND).limit(1).scalar_subquery()
    delete_oldest = delete(jobs).where(is_same_kind, jobs.c.created_at <= cutoff, jobs.c.status.in_(ENDED))
    return list(db.scalars(delete_oldest.returning(jobs.c.id)))


def find(db: Connection, *conditions: Any, limit: int | None = None) -> list[JobRecord]:
    """Return the jobs that meet the SQL conditions, the newest first."""
    query = select(jobs).where(*conditions).order_by(jobs.c.created_at.desc()).limit(limit)
    return [_to_record(row) for row in db.execute(query)]


def read_statuses(db: Connection, job_ids: list[str]) -> dict[str, JobStatus]:
    """Return the status and executor of each of these jobs that still exists."""
    rows = db.execute(select(jobs.c.id, jobs.c.status, jobs.c.executor).where(jobs.c.id.in_(job_ids)))
    return {row.id: JobStatus(row.status, row.executor) for row in rows}


def count_open(db: Connection, workspace: str) -> int:
    query = select(func.count()).where(jobs.c.status.in_(OPEN), jobs.c.workspace == workspace)
    return db.scalar(query) or 0


def update_state(db: Connection, job_id: str, state: Json, executor: str) -> None:
    """Change fields of the job's state, unless the job has passed to another executor."""
    job = db.execute(_SELECT_JOB, {"job": job_id}).one()
    if job.executor == executor:
        db.execute(_UPDATE_JOB, {"job": job_id, "state": _merge_state(job.state, state)})


def claim(db: Connection, job: JobRecord, executor: str) -> bool:
    """Give the job to `executor`. Return False, and do nothing, if its executor has changed since it was read."""
    statement = update(jobs).where(jobs.c.id == job.id, jobs.c.executor == job.executor).values(executor=executor)
    return bool(db.execute(statement).rowcount)


def reassign(db: Connection, job_id: str, executor: str, request_changes: Json) -> None:
    """Give the job to `executor`, with these changes to its request."""
    (job,) = find(db, jobs.c.id == job_id)
    request = jsontext.to_text(job.request | request_changes)
    db.execute(_UPDATE_JOB, {"job": job_id, "executor": executor, "request": request})


def drop_adopted_steps(db: Connection, job_id: str) -> None:
    """Remove the steps that an ended job was adopted with, since they can be large."""
    for job in find(db, jobs.c.id == job_id, jobs.c.status.in_(ENDED)):
        reassign(db, job.id, job.executor, {"adopted_steps": None})


def requeue(db: Connection, job_id: str, executor: str, request_changes: Json) -> bool:
    """Queue a cancelled or failed job again. Return False, and do nothing, if it has any other status."""
    (job,) = find(db, jobs.c.id == job_id)
    if job.status not in ("cancelled", "failed"):
        return False
    times_resumed = job.state.get("resumed", 0) + 1
    # The old events stay. Their keys get a prefix, since the next attempt will use the same keys again.
    prefix_keys = update(job_events).where(_IS_EVENT_OF_JOB).values(key=f"{times_resumed}/" + job_events.c.key)
    db.execute(prefix_keys, {"job": job_id})
    request = jsontext.to_text(job.request | request_changes)
    db.execute(_UPDATE_JOB, {"job": job_id, "status": "queued", "executor": executor, "request": request})
    append(db, job_id, "again", "status", {"status": "queued"}, {"resumed": times_resumed, "error": None})
    return True


def append(
    db: Connection,
    job_id: str,
    key: str,
    kind: str,
    data: Any,
    state: Json,
    status: str | None = None,
    executor: str | None = None,
) -> JobEvent | None:
    """Store an event, change the job's state and status with it, and return the event.

    Return None, and do nothing, if the job has ended, already has an event with this key, or no longer belongs to
    `executor`, where that is given.
    """
    job = db.execute(_SELECT_JOB, {"job": job_id}).one()
    if job.status in ENDED or executor not in (None, job.executor):
        return None
    if db.scalar(_SELECT_EVENT_BY_KEY, {"job": job_id, "key": key}):
        return None
    last_number = db.scalar(_SELECT_LAST_EVENT_NUMBER, {"job": job_id}) or 0
    event = JobEvent(int(last_number) + 1, kind, jsontext.to_text(data))
    db.execute(_INSERT_EVENT, {"job_id": job_id, "key": key, **event._asdict()})
    if state or status:
        changes = {"status": status or job.status, "state": _merge_state(job.state, state)}
        db.execute(_UPDATE_JOB, {"job": job_id, **changes})
    return event


def read_event(db: Connection, job_id: str, key: str) -> Any:
    """Return the data of the job's event with this key, or None if there is no such event."""
    data = db.scalar(_SELECT_EVENT_BY_KEY, {"job": job_id, "key": key})
    return jsontext.decode(data) if data else None


def list_events(
    db: Connection, job_id: str, after: int = 0, kind: str | None = None, limit: int | None = None
) -> list[JobEvent]:
    """Return the job's events whose numbers are above `after`, the oldest first."""
    query = select(job_events.c.number, job_events.c.kind, job_events.c.data)
    query = query.where(_IS_EVENT_OF_JOB, job_events.c.number > after)
    if kind:
        query = query.where(job_events.c.kind == kind)
    query = query.order_by(job_events.c.number).limit(limit)
    return [JobEvent(*row) for row in db.execute(query, {"job": job_id})]


def _merge_state(stored_json: str, changes: Json) -> str:
    return jsontext.to_text(jsontext.decode(stored_json) | changes)


def _to_record(row: Row[Any]) -> JobRecord:
    fields = row._asdict() | {"request": jsontext.decode(row.request), "state": jsontext.decode(row.state)}
    return JobRecord(**fields)
