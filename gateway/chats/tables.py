"""This module defines the chats' tables. A change here needs a revision in `storage/sql/migrations/chats`."""

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, LargeBinary, MetaData, Table, Text

from gateway.storage.sql.schema import Schema

SCHEMA = Schema("chats", format=1, revisions="gateway.storage.sql:migrations/chats")

metadata = MetaData()

# The large columns come last, since SQLite reads through a row to reach a column.
chats = Table(
    "chats",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("revision", Text, nullable=False),
    Column("title", Text, nullable=False),
    Column("is_named", Boolean, nullable=False),  # Until the user names a chat, its title follows its first words.
    Column("is_empty", Boolean, nullable=False),
    Column("turns", Integer, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("folded_title", Text, nullable=False),
    Column("folded_text", Text, nullable=False),
    Column("content", Text, nullable=False),
    Index("chats_by_age", "owner", "updated_at"),
)

images = Table(
    "chat_images",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("id", Text, primary_key=True),
    Column("media_type", Text, nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("added_at", Double, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

image_uses = Table(
    "chat_image_uses",
    metadata,
    Column("owner", Text, primary_key=True),
    Column("chat_id", Text, primary_key=True),
    Column("image_id", Text, primary_key=True),
    Index("chat_image_uses_by_image", "owner", "image_id"),
)
