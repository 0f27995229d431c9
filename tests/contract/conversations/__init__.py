"""Conversations as real clients send them, in terms that belong to no dialect. `clients/` writes them in each.

Every text and file holds a mark of its own, such as `mark12z`, by which a test finds it in the provider's request.
"""

from dataclasses import dataclass, field


@dataclass
class Text:
    mark: str
    text: str


@dataclass
class File:
    kind: str
    """`image`, `pdf` or `notes`, which is a text file."""
    media_type: str
    base64: str
    name: str
    mark: str
    """The mark is in the document's text."""

    @property
    def url(self):
        return f"data:{self.media_type};base64,{self.base64}"


@dataclass
class Call:
    id: str
    name: str
    mark: str
    is_broken: bool

    @property
    def arguments(self):
        return {"text": self.mark}

    @property
    def arguments_text(self):
        return f'{{"text": "{self.mark}' + ("" if self.is_broken else '"}')


@dataclass
class Message:
    role: str
    """`system`, `developer`, `user`, `assistant` or `tool`."""
    parts: list
    calls: list = field(default_factory=list)
    thinking: Text | None = None
    """Another vendor's model thought this, so it has no signature."""
    answers: Call | None = None
    is_error: bool = False

    @property
    def text(self):
        return "\n".join(part.text for part in self.parts if isinstance(part, Text))

    @property
    def files(self):
        return [part for part in self.parts if isinstance(part, File)]


@dataclass
class Tool:
    name: str
    mark: str
    """The mark is the tool's description."""
    schema: dict | None
    example: dict
    """These arguments fit the schema."""
    is_custom: bool = False
    """The tool takes free text."""


@dataclass
class Conversation:
    messages: list
    tools: list
    settings: dict
    """The parameters and flags, by their names in `generator.SETTINGS`."""
    stream: bool
