"""This revision creates the table that says when each node of a cluster was last heard from."""

from alembic import op
from sqlalchemy import Column, Double, String

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.create_table("nodes", Column("id", String, primary_key=True), Column("seen_at", Double, nullable=False))
