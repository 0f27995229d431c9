"""This revision sums usage by the request's user too, and adds that user, cached tokens and attempts to the log."""

from alembic import op
from sqlalchemy import BigInteger, Column, Float, PrimaryKeyConstraint, Text

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("requests", Column("user", Text))
    op.add_column("requests", Column("cached_tokens", BigInteger))
    op.add_column("requests", Column("cache_write_tokens", BigInteger))
    op.add_column("requests", Column("attempts", Text))

    # SQLite cannot change a primary key, so the sums move to a new table.
    op.create_table(
        "new_sums",
        Column("day", Text),
        Column("model", Text),
        Column("key_id", Text),
        Column("key", Text),
        Column("figure", Text),
        Column("amount", Float, nullable=False),
        Column("user", Text),
        PrimaryKeyConstraint("day", "model", "key_id", "key", "figure", "user", name="sums_by_user_pkey"),
    )
    op.execute("INSERT INTO new_sums SELECT day, model, key_id, key, figure, amount, '' FROM sums")
    op.drop_table("sums")
    op.rename_table("new_sums", "sums")
