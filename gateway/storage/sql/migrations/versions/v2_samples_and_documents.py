"""This revision creates the tables of evaluations' samples, and of versioned prompts and rubrics."""

from alembic import op
from sqlalchemy import Boolean, Column, Double, ForeignKey, Integer, String, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "batches",
        Column("id", String, primary_key=True),
        Column("caller", String, nullable=False),
        Column("created_at", Double, nullable=False),
    )
    op.create_table(
        "samples",
        Column("batch_id", String, ForeignKey("batches.id", ondelete="CASCADE"), primary_key=True),
        Column("number", Integer, primary_key=True),
        Column("sample", Text, nullable=False),
        Column("result", Text),
        Column("failed", Boolean),
    )
    op.create_table(
        "documents",
        Column("kind", String, primary_key=True),
        Column("name", String, primary_key=True),
        Column("version", Integer, primary_key=True),
        Column("body", Text, nullable=False),
        Column("created_at", Double, nullable=False),
    )
