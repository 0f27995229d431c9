"""This module reads and writes one owner's chats and images. It blocks, and it imports SQLAlchemy."""

import hashlib
import time
from dataclasses import dataclass
from typing import Any

import msgspec
from sqlalchemy import ColumnElement, Connection, Row, and_, delete, exists, func, insert, or_, select, update

from adapters.errors import ErrorCode, GatewayError
from gateway.chats.chat import Content, Save
from gateway.chats.tables import chats, image_uses, images

MAX_CHAT_BYTES = 8_000_000
MAX_CHATS_PER_OWNER = 5000
MAX_BYTES_PER_OWNER = 2_000_000_000
MAX_UNUSED_SECONDS = 24 * 3600
"""An empty chat, or an image that no chat has taken up, is deleted once it is this old."""
MAX_DERIVED_TITLE_CHARS = 60

_SUMMARY = (chats.c.id, chats.c.title, chats.c.turns, chats.c.revision, chats.c.updated_at)


@dataclass(frozen=True)
class ChatQueries:
    """This class holds the queries of one transaction. Each sees only the rows of `owner`."""

    connection: Connection
    owner: str

    def list_chats(self, search: str, limit: int, offset: int) -> dict[str, Any]:
        """Return a page of the chats that hold every word of `search`, the last changed first."""
        query = select(*_SUMMARY).where(chats.c.owner == self.owner, or_(~chats.c.is_empty, chats.c.is_named))
        for word in search.casefold().split():
            is_in_title = chats.c.folded_title.contains(word, autoescape=True)
            query = query.where(or_(is_in_title, chats.c.folded_text.contains(word, autoescape=True)))
        query = query.order_by(chats.c.updated_at.desc(), chats.c.id).limit(limit + 1).offset(offset)
        rows = self.connection.execute(query).all()
        return {"data": [row._asdict() for row in rows[:limit]], "has_more": len(rows) > limit}

    def read_chat(self, chat_id: str) -> dict[str, Any]:
        row = self._require_chat(chat_id, chats.c.content)
        return row._asdict() | {"content": msgspec.Raw(row.content)}

    def save_chat(self, chat_id: str, save: Save) -> dict[str, Any]:
        """Store the content, and return the chat's summary with the ids of the images that the store lacks."""
        stored = self._find_chat(chat_id, chats.c.is_named, chats.c.bytes)
        stored_revision = stored.revision if stored else ""
        if stored_revision not in (*save.replaces, save.revision):
            message = "The chat was changed or deleted elsewhere. Read it again, or save this under a new id."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409, param="replaces")

        values: dict[str, Any] = _describe_content(save.content) | {"revision": save.revision}
        if save.title:
            values |= _describe_title(save.title, is_named=True)
        elif not (stored and stored.is_named):
            values |= _describe_title(_derive_title(save.content), is_named=False)

        if stored:
            self._check_room(values["bytes"] - stored.bytes)
            self.connection.execute(update(chats).where(self._is_chat(chat_id)).values(values))
        else:
            self._delete_leftovers()
            self._check_chat_count()
            self._check_room(values["bytes"])
            self.connection.execute(insert(chats).values(owner=self.owner, id=chat_id, **values))
        image_ids = save.content.list_image_ids()
        self._replace_image_uses(chat_id, image_ids)
        return self._require_chat(chat_id)._asdict() | {"missing_images": self._list_missing_images(chat_id)}

    def rename_chat(self, chat_id: str, title: str) -> dict[str, Any]:
        """Change the title alone. The revision stays, so a tab that has the chat open can still save it."""
        values = _describe_title(title, is_named=True)
        self.connection.execute(update(chats).where(self._is_chat(chat_id)).values(values))
        return self._require_chat(chat_id)._asdict()

    def delete_chat(self, chat_id: str) -> None:
        """Delete the chat, and those of its images that no other chat uses."""
        self._require_chat(chat_id)
        self._replace_image_uses(chat_id, set())
        self.connection.execute(delete(chats).where(self._is_chat(chat_id)))

    def add_image(self, media_type: str, data: bytes) -> str:
        """Store the image once, and return its id, which is the hash of its bytes."""
        image_id = hashlib.sha256(data).hexdigest()
        self._delete_leftovers()
        if self.connection.scalar(select(images.c.id).where(self._is_image(image_id))) is None:
            self._check_room(len(data))
            values = {"media_type": media_type, "bytes": len(data), "added_at": time.time(), "data": data}
            self.connection.execute(insert(images).values(owner=self.owner, id=image_id, **values))
        return image_id

    def read_image(self, image_id: str) -> tuple[str, bytes]:
        """Return the image's media type and its bytes."""
        query = select(images.c.media_type, images.c.data).where(self._is_image(image_id))
        row = self.connection.execute(query).first()
        if row is None:
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no image '{image_id}' for this key.")
        return row.media_type, row.data

    def _is_chat(self, chat_id: str) -> ColumnElement[bool]:
        return and_(chats.c.owner == self.owner, chats.c.id == chat_id)

    def _is_image(self, image_id: str) -> ColumnElement[bool]:
        return and_(images.c.owner == self.owner, images.c.id == image_id)

    def _is_use_by(self, chat_id: str) -> ColumnElement[bool]:
        return and_(image_uses.c.owner == self.owner, image_uses.c.chat_id == chat_id)

    def _is_unused_image(self) -> ColumnElement[bool]:
        is_used = exists().where(image_uses.c.owner == self.owner, image_uses.c.image_id == images.c.id)
        return and_(images.c.owner == self.owner, ~is_used)

    def _find_chat(self, chat_id: str, *columns: ColumnElement[Any]) -> Row[Any] | None:
        return self.connection.execute(select(*_SUMMARY, *columns).where(self._is_chat(chat_id))).first()

    def _require_chat(self, chat_id: str, *columns: ColumnElement[Any]) -> Row[Any]:
        row = self._find_chat(chat_id, *columns)
        if row is None:
            raise GatewayError(ErrorCode.FILE_NOT_FOUND, f"There is no chat '{chat_id}' for this key.")
        return row

    def _replace_image_uses(self, chat_id: str, image_ids: set[str]) -> None:
        """Note which images the chat uses now, and delete those that it was the last to use."""
        earlier_ids = set(self.connection.scalars(select(image_uses.c.image_id).where(self._is_use_by(chat_id))))
        added = [{"owner": self.owner, "chat_id": chat_id, "image_id": one} for one in image_ids - earlier_ids]
        if added:
            self.connection.execute(insert(image_uses), added)
        dropped = earlier_ids - image_ids
        if dropped:
            is_dropped = image_uses.c.image_id.in_(dropped)
            self.connection.execute(delete(image_uses).where(self._is_use_by(chat_id), is_dropped))
            self.connection.execute(delete(images).where(images.c.id.in_(dropped), self._is_unused_image()))

    def _list_missing_images(self, chat_id: str) -> list[str]:
        is_stored = exists().where(images.c.owner == self.owner, images.c.id == image_uses.c.image_id)
        return list(self.connection.scalars(select(image_uses.c.image_id).where(self._is_use_by(chat_id), ~is_stored)))

    def _delete_leftovers(self) -> None:
        cutoff = time.time() - MAX_UNUSED_SECONDS
        is_leftover = and_(chats.c.is_empty, ~chats.c.is_named, chats.c.updated_at < cutoff)
        self.connection.execute(delete(chats).where(chats.c.owner == self.owner, is_leftover))
        self.connection.execute(delete(images).where(images.c.added_at < cutoff, self._is_unused_image()))

    def _check_chat_count(self) -> None:
        count = self.connection.execute(select(func.count()).where(chats.c.owner == self.owner)).scalar_one()
        if count >= MAX_CHATS_PER_OWNER:
            raise _full_error(f"This key has {MAX_CHATS_PER_OWNER:,} chats, which is the limit. Delete some.")

    def _check_room(self, added_bytes: int) -> None:
        if added_bytes <= 0:
            return
        total_bytes = added_bytes
        for table in (chats, images):
            total_bytes += (
                self.connection.scalar(select(func.sum(table.c.bytes)).where(table.c.owner == self.owner)) or 0
            )
        if total_bytes > MAX_BYTES_PER_OWNER:
            raise _full_error(f"This key's chats would pass {MAX_BYTES_PER_OWNER // 10**9} GB. Delete some.")


def _describe_content(content: Content) -> dict[str, Any]:
    """Return the columns that follow from a chat's content."""
    encoded = msgspec.json.encode(content)
    if len(encoded) > MAX_CHAT_BYTES:
        raise _full_error(f"The chat has over {MAX_CHAT_BYTES // 10**6} MB of text. Remove some of its messages.")
    return {
        "content": encoded.decode(),
        "bytes": len(encoded),
        "turns": len(content.turns),
        "is_empty": content.is_empty(),
        "folded_text": _fold("\n".join(content.list_texts())),
        "updated_at": time.time(),
    }


def _describe_title(title: str, *, is_named: bool) -> dict[str, Any]:
    return {"title": title, "folded_title": _fold(title), "is_named": is_named}


def _fold(text: str) -> str:
    """Return the text as a search sees it. SQLite folds the case of ASCII alone, and stops matching at a NUL."""
    return text.casefold().replace("\0", " ")


def _derive_title(content: Content) -> str:
    for text in content.list_texts():
        words = text.split(maxsplit=MAX_DERIVED_TITLE_CHARS)
        if words:
            return _shorten(" ".join(words))
    return "Untitled chat"


def _shorten(title: str) -> str:
    """Cut a long title at the end of a word, unless that would lose half of it, as in a script without spaces."""
    if len(title) <= MAX_DERIVED_TITLE_CHARS:
        return title
    end = title.rfind(" ", MAX_DERIVED_TITLE_CHARS // 2, MAX_DERIVED_TITLE_CHARS)
    if end < 0:
        end = MAX_DERIVED_TITLE_CHARS - 1
    return title[:end] + "…"


def _full_error(message: str) -> GatewayError:
    return GatewayError(ErrorCode.INVALID_INPUT, message, status=413)
