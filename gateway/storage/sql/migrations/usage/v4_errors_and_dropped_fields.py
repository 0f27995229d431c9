"""This revision adds to the log why a request failed, what was dropped, and whether its tokens are estimates."""

from alembic import op
from sqlalchemy import Column, Integer, Text

revision = "4"
down_revision = "3"


def upgrade() -> None:
    op.add_column("requests", Column("error", Text))
    op.add_column("requests", Column("dropped", Text))
    op.add_column("requests", Column("tokens_estimated", Integer))
