"""This module defines a chat as it is sent and stored. A new field needs a default, so that stored chats still open."""

from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, field

MAX_TURNS = 1000
MAX_IMAGES_PER_MESSAGE = 10
MAX_COLUMNS = 3
MAX_TITLE_CHARS = 200
MAX_REPLACED_REVISIONS = 100
ID_PATTERN = "^[A-Za-z0-9_-]{1,64}$"

Title = Annotated[str, Meta(min_length=1, max_length=MAX_TITLE_CHARS)]
ImageIds = Annotated[list[Annotated[str, Meta(pattern="^[0-9a-f]{64}$")]], Meta(max_length=MAX_IMAGES_PER_MESSAGE)]


class Reply(Struct, omit_defaults=True):
    """A reply is one model's answer to a message, with the settings that it was asked with."""

    column: str
    model: str
    text: str
    reasoning: str = ""
    system: str = ""
    sampling: dict[str, int | float] = {}
    unfinished: bool = False
    """This is true if the reply was still arriving when the chat was saved."""
    set_aside: bool = False
    """This is true if another version of the reply is shown in its column."""
    without_images: bool = False
    """This is true if the model refused the images of earlier messages, and was asked again without them."""
    edited: bool = False
    edit: str | None = None
    """This is the text of an edit that the user has begun and not applied."""
    note: str | None = None
    error: str | None = None
    answered_by: str | None = None
    cache: str | None = None
    hidden: dict[str, int] = {}
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    cost: float | UnsetType | None = UNSET
    """This is None if the model's price is not known, and is left out if the cost was not looked up."""
    seconds: float | None = None
    first_token_seconds: float | None = None


class Turn(Struct):
    """A turn is a message of the user's, and every reply to it."""

    text: str
    images: ImageIds = []
    replies: list[Reply] = []
    edit: str | None = None


class Draft(Struct):
    """A draft is the message that the user has not sent yet."""

    text: str = ""
    images: ImageIds = []


class Column(Struct):
    """A column is one of the places side by side. It keeps its id when its model or its neighbours change."""

    id: str
    model: str


class Setup(Struct):
    """These settings apply to the chat's next message."""

    columns: Annotated[list[Column], Meta(min_length=1, max_length=MAX_COLUMNS)] = field(
        default_factory=lambda: [Column("first", "default")]
    )
    system: str = ""
    sampling: dict[str, int | float] = {}


class Content(Struct):
    """This is all that a chat holds, but for its title."""

    turns: Annotated[list[Turn], Meta(max_length=MAX_TURNS)] = []
    draft: Draft = field(default_factory=Draft)
    setup: Setup = field(default_factory=Setup)

    def list_image_ids(self) -> set[str]:
        return {image_id for turn in self.turns for image_id in turn.images}.union(self.draft.images)

    def list_texts(self) -> list[str]:
        """Return the texts that a search looks in, from the first message to the draft."""
        texts = []
        for turn in self.turns:
            texts.append(turn.text)
            texts.extend(reply.text for reply in turn.replies)
        return [*texts, self.draft.text]

    def is_empty(self) -> bool:
        return not (self.turns or self.draft.text or self.draft.images)


class Save(Struct):
    """A save replaces a chat's content, but only if its sender has seen what is stored."""

    content: Content
    revision: Annotated[str, Meta(pattern=ID_PATTERN)]
    """The sender chooses this name for the new content, so it knows the name even if the answer is lost."""
    replaces: Annotated[list[str], Meta(max_length=MAX_REPLACED_REVISIONS)] = field(default_factory=lambda: [""])
    """The stored revision must be one of these. A chat that does not exist has the empty revision."""
    title: Title | None = None


class Rename(Struct):
    title: Title
