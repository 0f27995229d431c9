"""A session is the history that several of the agent's runs share. It belongs to one workspace and one owner."""

import secrets
import time
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.request import Json, Message
from gateway.accounts.keys.key import get_owner
from gateway.storage.sql.database import Database
from gateway.storage.sql.tables import session_turns, sessions

MAX_SESSIONS = 10_000
MAX_TURNS_PER_SESSION = 200
MAX_HISTORY_CHARACTERS = 64_000_000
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

    async def touch(self, session_id: str, caller: str) -> None:
        """Create the session, or mark it as used now."""
        scope = self._scope_for(caller)
        await self._database.run(lambda db: _touch(db, scope, session_id))

    async def list_newest(self, caller: str, limit: int) -> list[Json]:
        """Return each session's `id` and `updated_at`, the last used first."""
        query = select(sessions.c.id, sessions.c.updated_at).where(sessions.c.workspace == self._scope_for(caller))
        query = query.order_by(sessions.c.updated_at.desc()).limit(limit)
        return await self._database.run(lambda db: [row._asdict() for row in db.execute(query)])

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


def _touch(db: Connection, scope: str, session_id: str) -> None:
    """Create or update the session. A new one pushes out the longest unused, once there are too many."""
    updated = db.execute(update(sessions).where(*_is_session(scope, session_id)).values(updated_at=time.time()))
    if updated.rowcount:
        return
    db.execute(insert(sessions), {"id": session_id, "workspace": scope, "updated_at": time.time()})
    past_the_limit = select(sessions).order_by(sessions.c.updated_at.desc()).offset(MAX_SESSIONS)
    for old_session in db.execute(past_the_limit).all():
        _delete(db, old_session.workspace, old_session.id)


def _find(db: Connection, scope: str, session_id: str) -> Json | None:
    row = db.execute(select(sessions.c.id, sessions.c.updated_at).where(*_is_session(scope, session_id))).first()
    return row._asdict() if row else None


def _read_history(db: Connection, scope: str, session_id: str, before: float) -> list[Message]:
    query = select(session_turns.c.messages).where(*_is_turn_of(scope, session_id), session_turns.c.ended_at < before)
    newest_turns = []
    total_characters = 0
    for turn in db.scalars(query.order_by(session_turns.c.ended_at.desc())):
        total_characters += len(turn)
        if total_characters > MAX_HISTORY_CHARACTERS:
            break
        newest_turns.append(turn)
    messages = []
    for turn in reversed(newest_turns):
        messages += _decode_messages(turn)
    return messages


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
    deleted = db.execute(delete(sessions).where(*_is_session(scope, session_id)))
    return bool(deleted.rowcount)


def _is_session(scope: str, session_id: str) -> list[Any]:
    """Return the SQL conditions that select one session."""
    return [sessions.c.id == session_id, sessions.c.workspace == scope]


def _is_turn_of(scope: str, session_id: str) -> list[Any]:
    """Return the SQL conditions that select one session's turns."""
    return [session_turns.c.session_id == session_id, session_turns.c.workspace == scope]
