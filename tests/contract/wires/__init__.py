"""One module for each protocol. It plays the provider's part, so that one suite can run over all of them."""

from dataclasses import dataclass, field


@dataclass
class Heard:
    """What a request said, in terms common to the protocols."""

    streams: bool
    key: str
    """The API key, from whichever header carries it."""
    system: str = ""
    """All system and developer text."""
    texts: list = field(default_factory=list)
    """`(role, text)` for each piece of text, with the role `user` or `assistant`."""
    images: list = field(default_factory=list)
    """The base64 of each image."""
    calls: list = field(default_factory=list)
    """`(id, name, arguments as a dict)` for each call in the history."""
    results: list = field(default_factory=list)
    """`(id, text)` for each tool result."""
    callable: list = field(default_factory=list)
    """The names of the tools that the model is free to call."""
    forced: bool = False
    schema: dict | None = None
    reasons: bool = False
    """Whether reasoning was asked for."""
    max_tokens: int | None = None


class Wire:
    model = ""
    """A name that the `gateway` fixture routes to the fake provider, of a model that reasons and takes all."""
    can_force = True
    """Whether the protocol can force a call."""

    def reply(self, said, stream):
        """A `Reply` that says `said` (`tests.support.recorded.Said`). A stream has several pieces of each part.

        `said.usage` counts as OpenAI does: the prompt includes cached tokens, and the completion reasoning.
        """
        raise NotImplementedError

    def reported(self, usage):
        """What is left of `usage` on a wire that does not carry all four counts."""
        return usage

    def failure(self, status, message, headers=None):
        """A `Reply` with this HTTP status, in the provider's shape."""
        raise NotImplementedError

    def broken(self, text, error):
        """A stream that says `text` and then stops: with the provider's own overload error if `error`."""
        raise NotImplementedError

    def listing(self, names):
        """A `Reply`, or a function of the request, that lists `names`: over several pages, if the protocol has them."""
        raise NotImplementedError

    def hear(self, asked):
        """Check the request (`tests.support.provider.Asked`) against the vendor's own SDK types, and return `Heard`."""
        raise NotImplementedError
