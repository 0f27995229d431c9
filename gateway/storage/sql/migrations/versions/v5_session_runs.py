"""This revision gives each session a title and a list of its runs, and marks the sessions of evaluations."""

import json

from alembic import op
from sqlalchemy import Boolean, Column, ForeignKey, String, Text, false, text

revision = "5"
down_revision = "4"

_MAX_TITLE_CHARACTERS = 200
_MAX_SEARCHED_CHARACTERS = 2000
_LIST_RUNS = text("SELECT id FROM jobs WHERE kind = 'run' ORDER BY created_at DESC")
_READ_RUN = text("SELECT workspace, owner, request, state FROM jobs WHERE id = :id")
_DESCRIBE_SESSION = text(
    "UPDATE sessions SET title = :title, is_evaluation = :is_evaluation WHERE id = :session AND workspace = :scope"
)
_ADD_RUN = text("INSERT INTO session_runs (job_id, session_id, search_text) VALUES (:id, :session, :search_text)")


def upgrade() -> None:
    op.add_column("sessions", Column("title", Text, nullable=False, server_default=""))
    op.add_column("sessions", Column("is_evaluation", Boolean, nullable=False, server_default=false()))
    op.create_table(
        "session_runs",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("session_id", String, nullable=False),
        Column("search_text", Text, nullable=False),
    )
    op.create_index("session_runs_by_session", "session_runs", ["session_id"])
    _list_stored_runs()


def _list_stored_runs() -> None:
    """Add each run to its session. The oldest comes last, so its task is the title that stays."""
    db = op.get_bind()
    used_by_user = set()
    for run_id in db.scalars(_LIST_RUNS).all():
        run = db.execute(_READ_RUN, {"id": run_id}).one()
        state = json.loads(run.state)
        if "session_id" not in state:
            continue
        task = state.get("task", "").replace("\0", " ")
        scope = f"{run.owner} {run.workspace}" if run.owner else run.workspace
        session = (scope, state["session_id"])
        # Only an evaluation starts runs that are not learned from.
        if json.loads(run.request).get("learn", True):
            used_by_user.add(session)
        values = {
            "id": run_id,
            "scope": scope,
            "session": state["session_id"],
            "title": task[:_MAX_TITLE_CHARACTERS],
            "search_text": task[:_MAX_SEARCHED_CHARACTERS].casefold(),
            "is_evaluation": session not in used_by_user,
        }
        if db.execute(_DESCRIBE_SESSION, values).rowcount:
            db.execute(_ADD_RUN, values)
