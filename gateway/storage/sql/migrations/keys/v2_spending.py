"""This revision adds each key's spending by day, from which that of a budget's period is summed.

With it, keys gain an expiry, a period and a limit of tokens. An older version would ignore those, and so must not open
the database.
"""

from alembic import op
from sqlalchemy import Column, Float, Text

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.create_table(
        "spending",
        Column("key_id", Text, primary_key=True),
        Column("day", Text, primary_key=True),
        Column("amount", Float, nullable=False),
    )
