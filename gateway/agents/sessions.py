"""A session is the history that several of the agent's runs share. It belongs to one workspace and one owner."""

import secrets
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json, Message
from gateway.accounts.keys.key import get_owner
from gateway.agents.stopped_runs import STOPPED_STATUSES, rebuild_messages
from gateway.jobs import store
from gateway.jobs.records import JobRecord
from gateway.storage.sql.database import Database
from gateway.storage.sql.tables import jobs, session_runs, session_turns, sessions

MAX_SESSIONS = 10_000
MAX_TURNS_PER_SESSION = 200
MAX_HISTORY_CHARACTERS = 64_000_000
MAX_TITLE_CHARACTERS = 200
MAX_SEARCHED_CHARACTERS = 2000
"""A search looks at this much of each task."""
_decode_messages = msgspec.json.Decoder(list[Message]).decode


def new_session_id() -> str:
    return f"session_{secrets.token_hex(12)}"


class Sessions:
    """This class stores the sessions of one workspace. Each method sees only those of its `caller`."""

    def __init__(self, database: Database, workspace: Path) -> None:
        self._database = database
        self._workspace = workspace

    async def create(self, caller: str) -> str:
        """Create an empty session, and return its id."""
        session_id = new_session_id()
        await self.touch(session_id, caller)
        return session_id

    async def touch(self, session_id: str, caller: str, *, is_evaluation: bool = False) -> None:
        """Create the session, or mark it as used now. An evaluation's session is not listed until a user adds to it."""
        scope = self._scope_for(caller)
        await self._database.run(lambda db: _touch(db, scope, session_id, is_evaluation))

    async def add_run(self, session_id: str, caller: str, run_id: str, task: str) -> None:
        """List a stored run in its session. The first run's task is the session's title."""
        scope = self._scope_for(caller)
        await self._database.run(lambda db: _add_run(db, scope, session_id, run_id, task))

    async def list_newest(self, caller: str, limit: int, offset: int = 0, search: str = "") -> list[Json]:
        """Return the user's own sessions, the last used first. `search` is an id, or a text in one of the tasks."""
        scope = self._scope_for(caller)
        run_of_session = _select_run_ids(scope, sessions.c.id).correlate(sessions)
        last_status = run_of_session.with_only_columns(jobs.c.status).order_by(jobs.c.created_at.desc()).limit(1)
        query = select(sessions.c.id, sessions.c.updated_at, sessions.c.title, last_status.label("status"))
        query = query.where(sessions.c.workspace == scope, ~sessions.c.is_evaluation)
        if search:
            text = _replace_nul(search).casefold()
            has_task = run_of_session.where(session_runs.c.search_text.contains(text, autoescape=True)).exists()
            query = query.where(has_task | (sessions.c.id == _replace_nul(search)))
        query = query.order_by(sessions.c.updated_at.desc(), sessions.c.id).offset(offset).limit(limit)
        return await self._database.run(lambda db: [row._asdict() for row in db.execute(query)])

    async def list_runs(self, session_id: str, caller: str) -> list[JobRecord]:
        """Return the session's last runs, the newest first."""
        is_in_session = jobs.c.id.in_(_select_run_ids(self._scope_for(caller), session_id))
        return await self._database.run(lambda db: store.find(db, is_in_session, limit=MAX_TURNS_PER_SESSION))

    async def get(self, session_id: str, caller: str) -> Json:
        """Return the session's `id` and `updated_at`, or raise `GatewayError`."""
        scope = self._scope_for(caller)
        session = await self._database.run(lambda db: _find(db, scope, session_id))
        if session is None:
            raise _unknown_session(session_id)
        return session

    async def read_history(self, session_id: str, caller: str, before: float) -> list[Message]:
        """Return the messages of the turns that ended before this time. A very long history loses its oldest turns."""
        scope = self._scope_for(caller)
        return await self._database.run(lambda db: _read_history(db, scope, session_id, before))

    async def add_turn(self, session_id: str, caller: str, run_id: str, messages: list[Message]) -> None:
        """Add a run's messages to the session, unless they are there already or the session has been deleted."""
        scope = self._scope_for(caller)
        await self._database.run(lambda db: _add_turn(db, scope, session_id, run_id, messages))

    async def delete(self, session_id: str, caller: str) -> None:
        """Delete the session with its history, or raise `GatewayError`."""
        scope = self._scope_for(caller)
        if not await self._database.run(lambda db: _delete(db, scope, session_id)):
            raise _unknown_session(session_id)

    def _scope_for(self, caller: str) -> str:
        """Return the value of the `workspace` column for this caller. It names the owner, so two can use one id."""
        owner = get_owner(caller)
        return f"{owner} {self._workspace}" if owner else str(self._workspace)


def _unknown_session(session_id: str) -> GatewayError:
    return GatewayError(ErrorCode.FILE_NOT_FOUND, f"This workspace has no session '{session_id[:100]}'.")


def _touch(db: Connection, scope: str, session_id: str, is_evaluation: bool) -> None:
    """Create or update the session. Once there are too many, the longest unused go, those of evaluations first."""
    values = {"updated_at": time.time(), "is_evaluation": is_evaluation}
    updated = db.execute(update(sessions).where(*_is_session(scope, session_id)).values(values))
    if updated.rowcount:
        return
    db.execute(insert(sessions), {"id": session_id, "workspace": scope, **values})
    most_wanted_first = select(sessions).order_by(sessions.c.is_evaluation, sessions.c.updated_at.desc())
    for old_session in db.execute(most_wanted_first.offset(MAX_SESSIONS)).all():
        _delete(db, old_session.workspace, old_session.id)


def _add_run(db: Connection, scope: str, session_id: str, run_id: str, task: str) -> None:
    if not _find(db, scope, session_id):
        return
    start = _replace_nul(task[:MAX_SEARCHED_CHARACTERS])
    db.execute(insert(session_runs), {"job_id": run_id, "session_id": session_id, "search_text": start.casefold()})
    untitled = update(sessions).where(*_is_session(scope, session_id), sessions.c.title == "")
    db.execute(untitled.values(title=start[:MAX_TITLE_CHARACTERS]))


def _replace_nul(text: str) -> str:
    """Replace NUL with a space, since PostgreSQL's text cannot hold it."""
    return text.replace("\0", " ")


def _find(db: Connection, scope: str, session_id: str) -> Json | None:
    row = db.execute(select(sessions.c.id, sessions.c.updated_at).where(*_is_session(scope, session_id))).first()
    return row._asdict() if row else None


def _read_history(db: Connection, scope: str, session_id: str, before: float) -> list[Message]:
    newest_turns = []
    total_characters = 0
    for turn in _read_turns(db, scope, session_id, before):
        total_characters += len(turn)
        if total_characters > MAX_HISTORY_CHARACTERS:
            break
        newest_turns.append(turn)
    messages = []
    for turn in reversed(newest_turns):
        messages += _decode_messages(turn)
    return messages


def _read_turns(db: Connection, scope: str, session_id: str, before: float) -> Iterator[str]:
    """Yield the JSON of each turn's messages, the newest first. A run that stopped without storing its turn counts."""
    stored = select(session_turns.c.ended_at, session_turns.c.job_id).where(*_is_turn_of(scope, session_id))
    stopped = _select_run_ids(scope, session_id).with_only_columns(jobs.c.created_at, jobs.c.id)
    stopped = stopped.where(jobs.c.status.in_(STOPPED_STATUSES))
    # The time of a stored turn replaces that of its run.
    time_by_run = {run_id: moment for query in (stopped, stored) for moment, run_id in db.execute(query)}
    earlier_runs = [run_id for run_id, moment in time_by_run.items() if moment < before]
    earlier_runs.sort(key=time_by_run.__getitem__, reverse=True)
    for run_id in earlier_runs[:MAX_TURNS_PER_SESSION]:
        turn = db.scalar(select(session_turns.c.messages).filter_by(job_id=run_id))
        if turn:
            yield turn
            continue
        for job in store.find(db, jobs.c.id == run_id, jobs.c.status.in_(STOPPED_STATUSES)):
            yield jsontext.to_text(rebuild_messages(job, store.list_events(db, run_id)))


def _add_turn(db: Connection, scope: str, session_id: str, run_id: str, messages: list[Message]) -> None:
    if not _find(db, scope, session_id):
        return
    if db.scalar(select(session_turns.c.job_id).filter_by(job_id=run_id)):
        return
    turn = {
        "job_id": run_id,
        "session_id": session_id,
        "workspace": scope,
        "ended_at": time.time(),
        "messages": jsontext.to_text(messages),
    }
    db.execute(insert(session_turns), turn)
    turns = select(session_turns.c.job_id).where(*_is_turn_of(scope, session_id))
    past_the_limit = turns.order_by(session_turns.c.ended_at.desc()).offset(MAX_TURNS_PER_SESSION)
    db.execute(delete(session_turns).where(session_turns.c.job_id.in_(past_the_limit)))


def _delete(db: Connection, scope: str, session_id: str) -> bool:
    """Delete the session and its turns, and return whether it existed."""
    db.execute(delete(session_turns).where(*_is_turn_of(scope, session_id)))
    db.execute(delete(session_runs).where(session_runs.c.job_id.in_(_select_run_ids(scope, session_id))))
    deleted = db.execute(delete(sessions).where(*_is_session(scope, session_id)))
    return bool(deleted.rowcount)


def _select_run_ids(scope: str, session_id: str | ColumnElement[str]) -> Select[Any]:
    """Return the query for the ids of one session's runs, which is joined to their jobs."""
    scope_of_job = func.ltrim(jobs.c.owner + " " + jobs.c.workspace)
    query = select(session_runs.c.job_id).select_from(session_runs.join(jobs))
    return query.where(session_runs.c.session_id == session_id, scope_of_job == scope)


def _is_session(scope: str, session_id: str) -> list[Any]:
    """Return the SQL conditions that select one session."""
    return [sessions.c.id == session_id, sessions.c.workspace == scope]


def _is_turn_of(scope: str, session_id: str) -> list[Any]:
    """Return the SQL conditions that select one session's turns."""
    return [session_turns.c.session_id == session_id, session_turns.c.workspace == scope]
