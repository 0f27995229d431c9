"""This revision creates the keys and their holds, or adopts the same tables if version 0.1.0 made them.

Later revisions must keep `keys.hash` and `keys.body`, which a server reads before it has run any migration.
"""

from alembic import op
from sqlalchemy import Column, Float, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "keys",
        Column("id", Text, primary_key=True),
        Column("hash", Text, nullable=False, unique=True),
        Column("body", Text, nullable=False),
        Column("spent", Float, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "holds",
        Column("id", Text, primary_key=True),
        Column("key_id", Text, nullable=False),
        Column("amount", Float, nullable=False),
        Column("ends_at", Float, nullable=False),
        if_not_exists=True,
    )
