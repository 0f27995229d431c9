"""This revision creates the table of a cluster's files, or adopts the same table if version 0.1.0 made it."""

from alembic import op
from sqlalchemy import Column, Float, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "files",
        Column("space", Text, primary_key=True),
        Column("name", Text, primary_key=True),
        Column("digest", Text, nullable=False),
        Column("data", LargeBinary, nullable=False),
        Column("saved_at", Float, nullable=False),
        if_not_exists=True,
    )
