"""This revision creates the tables of jobs and their events, and of sessions and their turns."""

from alembic import op
from sqlalchemy import Column, Double, ForeignKey, Integer, String, Text, UniqueConstraint

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "jobs",
        Column("id", String, primary_key=True),
        Column("kind", String, nullable=False),
        Column("executor", String, nullable=False),
        Column("status", String, nullable=False),
        Column("workspace", Text, nullable=False),
        Column("request", Text, nullable=False),
        Column("state", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_index("jobs_by_age", "jobs", ["created_at"])
    op.create_index("jobs_by_status", "jobs", ["status"])
    op.create_table(
        "job_events",
        Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("key", String, nullable=False),
        Column("kind", String, nullable=False),
        Column("data", Text, nullable=False),
        UniqueConstraint("job_id", "key", name="job_events_once"),
    )
    op.create_table(
        "sessions",
        Column("id", String, primary_key=True),
        Column("workspace", Text, primary_key=True),
        Column("updated_at", Double, nullable=False),
    )
    op.create_table(
        "session_turns",
        Column("job_id", String, primary_key=True),
        Column("session_id", String, nullable=False),
        Column("workspace", Text, nullable=False),
        Column("messages", Text, nullable=False),
        Column("ended_at", Double, nullable=False),
    )
    op.create_index("session_turns_in_order", "session_turns", ["session_id", "ended_at"])
