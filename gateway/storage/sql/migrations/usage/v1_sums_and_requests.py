"""This revision creates the daily sums and the request log, or adopts the same tables if version 0.1.0 made them."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, Identity, Integer, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "sums",
        Column("day", Text, primary_key=True),
        Column("model", Text, primary_key=True),
        Column("key_id", Text, primary_key=True),
        Column("key", Text, primary_key=True),
        Column("figure", Text, primary_key=True),
        Column("amount", Float, nullable=False),
        if_not_exists=True,
    )
    op.create_table(
        "requests",
        # SQLite numbers the rows itself only if the primary key has the type INTEGER.
        Column("number", BigInteger().with_variant(Integer, "sqlite"), Identity(), primary_key=True),
        Column("id", Text),
        Column("time", Float),
        Column("key_id", Text),
        Column("key", Text),
        Column("kind", Text),
        Column("model", Text),
        Column("answered_by", Text),
        Column("code", Text),
        Column("cache", Text),
        Column("seconds", Float),
        Column("first_token_seconds", Float),
        Column("prompt_tokens", BigInteger),
        Column("completion_tokens", BigInteger),
        Column("cost", Float),
        Column("sent_to", Text),
        Column("prompt", Text),
        Column("reply", Text),
        if_not_exists=True,
    )
