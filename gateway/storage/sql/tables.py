"""This module defines the main database's tables. A change here needs a revision in `migrations/versions`."""

from sqlalchemy import (
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    String,
    Table,
    Text,
    UniqueConstraint,
    false,
)

metadata = MetaData()

jobs = Table(
    "jobs",
    metadata,
    Column("id", String, primary_key=True),
    Column("kind", String, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("executor", String, nullable=False),
    Column("status", String, nullable=False),
    Column("request", Text, nullable=False),
    Column("state", Text, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("owner", String, nullable=False, server_default=""),
    Index("jobs_by_age", "created_at"),
    Index("jobs_by_status", "status"),
)

job_events = Table(
    "job_events",
    metadata,
    Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    # The key identifies an event, so that one which is replayed after a crash is not stored twice.
    Column("key", String, nullable=False),
    Column("kind", String, nullable=False),
    Column("data", Text, nullable=False),
    UniqueConstraint("job_id", "key", name="job_events_once"),
)

sessions = Table(
    "sessions",
    metadata,
    Column("id", String, primary_key=True),
    Column("workspace", Text, primary_key=True),
    Column("updated_at", Double, nullable=False),
    Column("title", Text, nullable=False, server_default=""),
    Column("is_evaluation", Boolean, nullable=False, server_default=false()),
)

session_runs = Table(
    "session_runs",
    metadata,
    Column("job_id", String, ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
    Column("session_id", String, nullable=False),
    Column("search_text", Text, nullable=False),  # This is the start of the run's task, with its case folded.
    Index("session_runs_by_session", "session_id"),
)

session_turns = Table(
    "session_turns",
    metadata,
    Column("job_id", String, primary_key=True),
    Column("session_id", String, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("ended_at", Double, nullable=False),
    Column("messages", Text, nullable=False),
    Index("session_turns_in_order", "session_id", "ended_at"),
)

batches = Table(
    "batches",
    metadata,
    Column("id", String, primary_key=True),  # The batch's job takes this id once all samples are stored.
    Column("caller", String, nullable=False),
    Column("created_at", Double, nullable=False),
)

samples = Table(
    "samples",
    metadata,
    Column("batch_id", String, ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True),
    Column("sample", Text, nullable=False),
    Column("result", Text),
    Column("failed", Boolean),  # This is true if the result is an error, and so worth another try.
)

documents = Table(
    "documents",
    metadata,
    Column("kind", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("version", Integer, primary_key=True),
    Column("body", Text, nullable=False),
    Column("created_at", Double, nullable=False),
)

nodes = Table(
    "nodes",
    metadata,
    Column("id", String, primary_key=True),
    Column("seen_at", Double, nullable=False),
)
