"""This revision creates the console's chats, their images, and the table that says which chat uses which image."""

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, LargeBinary, Text

revision = "1"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "chats",
        Column("owner", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("revision", Text, nullable=False),
        Column("title", Text, nullable=False),
        Column("is_named", Boolean, nullable=False),
        Column("is_empty", Boolean, nullable=False),
        Column("turns", Integer, nullable=False),
        Column("bytes", BigInteger, nullable=False),
        Column("updated_at", Double, nullable=False),
        Column("folded_title", Text, nullable=False),
        Column("folded_text", Text, nullable=False),
        Column("content", Text, nullable=False),
    )
    op.create_index("chats_by_age", "chats", ["owner", "updated_at"])
    op.create_table(
        "chat_images",
        Column("owner", Text, primary_key=True),
        Column("id", Text, primary_key=True),
        Column("media_type", Text, nullable=False),
        Column("bytes", BigInteger, nullable=False),
        Column("added_at", Double, nullable=False),
        Column("data", LargeBinary, nullable=False),
    )
    op.create_table(
        "chat_image_uses",
        Column("owner", Text, primary_key=True),
        Column("chat_id", Text, primary_key=True),
        Column("image_id", Text, primary_key=True),
    )
    op.create_index("chat_image_uses_by_image", "chat_image_uses", ["owner", "image_id"])
