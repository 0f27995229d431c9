"""This module counts, moves and deletes all the chats of one owner, so that no chat is stranded by a change of keys.

It blocks, and it imports SQLAlchemy.
"""

import secrets
from typing import NamedTuple

from sqlalchemy import Connection, delete, func, or_, select, update

from gateway.chats.tables import chats, image_uses, images

_NEW_ID_BYTES = 12
_IS_LISTED = or_(~chats.c.is_empty, chats.c.is_named)


class Holding(NamedTuple):
    """A holding is how much one owner has stored."""

    chats: int
    bytes: int


def list_holdings(connection: Connection) -> dict[str, Holding]:
    """Return what each owner has stored. The owner "" stands for every caller that has no stored key."""
    bytes_by_owner: dict[str, int] = {}
    for table in (chats, images):
        for owner, size in connection.execute(select(table.c.owner, func.sum(table.c.bytes)).group_by(table.c.owner)):
            bytes_by_owner[owner] = bytes_by_owner.get(owner, 0) + int(size)
    return {owner: Holding(count_chats(connection, owner), size) for owner, size in sorted(bytes_by_owner.items())}


def count_chats(connection: Connection, owner: str) -> int:
    """Return the number of chats that the console lists for the owner."""
    return connection.execute(select(func.count()).where(chats.c.owner == owner, _IS_LISTED)).scalar_one()


def move_chats(connection: Connection, source: str, target: str) -> int:
    """Give the chats and images of `source` to `target`, even past its limits, and return the number of chats.

    Nothing is overwritten: a chat whose id the target already uses gets a new one.
    """
    count = count_chats(connection, source)
    if source == target:
        return count
    target_chat_ids = select(chats.c.id).where(chats.c.owner == target)
    clashing_ids = select(chats.c.id).where(chats.c.owner == source, chats.c.id.in_(target_chat_ids))
    for old_id in connection.scalars(clashing_ids).all():
        new_id = secrets.token_hex(_NEW_ID_BYTES)
        connection.execute(update(chats).filter_by(owner=source, id=old_id).values(id=new_id))
        connection.execute(update(image_uses).filter_by(owner=source, chat_id=old_id).values(chat_id=new_id))
    # An image's id is the hash of its bytes, so the target's copy serves both.
    target_image_ids = select(images.c.id).where(images.c.owner == target).correlate(None)
    connection.execute(delete(images).where(images.c.owner == source, images.c.id.in_(target_image_ids)))
    for table in (chats, images, image_uses):
        connection.execute(update(table).filter_by(owner=source).values(owner=target))
    return count


def delete_chats(connection: Connection, owner: str) -> int:
    """Delete the owner's chats and images, and return the number of chats."""
    count = count_chats(connection, owner)
    for table in (chats, images, image_uses):
        connection.execute(delete(table).filter_by(owner=owner))
    return count
