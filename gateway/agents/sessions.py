"""The history that an agent's runs share. A session belongs to one workspace, and to one owner."""

import time
from pathlib import Path
from typing import Any

import msgspec
from sqlalchemy import Connection, delete, insert, select, update

from adapters import jsontext
from adapters.request import Json, Message
from gateway.storage.sql.tables import session_turns, sessions

_MOST_SESSIONS = 10_000
_MOST_TURNS = 200
_MOST_LOADED_CHARACTERS = 64_000_000
_decode = msgspec.json.Decoder(list[Message]).decode


class Sessions:
    """Each method is one transaction's work, for `Database.run`."""

    def __init__(self, workspace: str) -> None:
        self._workspace = workspace

    @classmethod
    def of(cls, workspace: Path, owner: str) -> "Sessions":
        """An owner's are kept as if in a workspace of their own, so two owners can use one id."""
        return cls(f"{owner} {workspace}" if owner else str(workspace))

    def touch(self, db: Connection, session_id: str) -> None:
        """Make the session, or mark it as used. The longest unused go when there are too many."""
        if db.execute(update(sessions).where(*self._own(session_id)).values(updated_at=time.time())).rowcount:
            return
        db.execute(insert(sessions), {"id": session_id, "workspace": self._workspace, "updated_at": time.time()})
        for old in db.execute(select(sessions).order_by(sessions.c.updated_at.desc()).offset(_MOST_SESSIONS)).all():
            Sessions(old.workspace).remove(db, old.id)

    def find(self, db: Connection, session_id: str | None = None, limit: int = 1) -> list[Json]:
        conditions = self._own(session_id) if session_id else [sessions.c.workspace == self._workspace]
        query = select(sessions.c.id, sessions.c.updated_at).where(*conditions).order_by(sessions.c.updated_at.desc())
        return [row._asdict() for row in db.execute(query.limit(limit))]

    def history(self, db: Connection, session_id: str, before: float) -> list[Message]:
        query = select(session_turns.c.messages).where(*self._turns(session_id), session_turns.c.ended_at < before)
        turns, size = list[str](), 0
        for turn in db.scalars(query.order_by(session_turns.c.ended_at.desc())):
            if (size := size + len(turn)) > _MOST_LOADED_CHARACTERS:
                break
            turns.append(turn)
        return [message for turn in reversed(turns) for message in _decode(turn)]

    def add_turn(self, db: Connection, session_id: str, job_id: str, messages: list[Message]) -> None:
        """Nothing happens if the turn is there already, or the session was deleted meanwhile."""
        if not self.find(db, session_id) or db.scalar(select(session_turns.c.job_id).filter_by(job_id=job_id)):
            return
        turn = {"job_id": job_id, "session_id": session_id, "workspace": self._workspace, "ended_at": time.time()}
        db.execute(insert(session_turns), turn | {"messages": jsontext.to_text(messages)})
        newest = (
            select(session_turns.c.job_id).where(*self._turns(session_id)).order_by(session_turns.c.ended_at.desc())
        )
        db.execute(delete(session_turns).where(session_turns.c.job_id.in_(newest.offset(_MOST_TURNS))))

    def remove(self, db: Connection, session_id: str) -> bool:
        db.execute(delete(session_turns).where(*self._turns(session_id)))
        return bool(db.execute(delete(sessions).where(*self._own(session_id))).rowcount)

    def _own(self, session_id: str) -> list[Any]:
        return [sessions.c.id == session_id, sessions.c.workspace == self._workspace]

    def _turns(self, session_id: str) -> list[Any]:
        return [session_turns.c.session_id == session_id, session_turns.c.workspace == self._workspace]
