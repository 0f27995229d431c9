"""This revision adds the counts of hidden values to the request log."""

from alembic import op
from sqlalchemy import Column, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("requests", Column("hidden", Text))
