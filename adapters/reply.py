"""This module collects an adapter's events into a whole reply."""

from collections.abc import Iterable, Iterator
from contextlib import aclosing
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any

from adapters.base import Events
from adapters.events import (
    Event,
    Extra,
    Finish,
    FinishReason,
    Product,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
    Vectors,
)
from adapters.request import Json, ToolCall

# Every chunk of a stream repeats these fields whole, so their values are replaced and not joined.
_REPEATED_FIELDS = ("id", "type", "name", "format", "channel", "severity")


@dataclass(slots=True)
class Choice:
    """This class holds one of a reply's alternative answers."""

    index: int
    finish_reason: FinishReason = "stop"
    events: list[Event] = field(default_factory=list)
    """This list holds the choice's deltas and `Sealed` events, in the order in which they came."""

    def text(self, kind: type[TextDelta | RefusalDelta | ReasoningDelta] = TextDelta) -> str:
        """Return the joined text of the deltas of one kind. By default that is the answer."""
        return "".join([event.text for event in self.events if isinstance(event, kind)])

    def logprobs(self, kind: type[TextDelta | RefusalDelta] = TextDelta) -> list[TokenLogprob] | None:
        """Return the log probabilities of the deltas of one kind, or None if none of those deltas had any."""
        tokens: list[TokenLogprob] | None = None
        for event in self.events:
            if isinstance(event, kind) and event.logprobs is not None:
                if tokens is None:
                    tokens = []
                tokens += event.logprobs
        return tokens

    def tool_calls(self) -> list[ToolCall]:
        """Return the tool calls in the order in which they began, each with its arguments joined."""
        calls: dict[int, tuple[ToolCallStart, list[str]]] = {}
        for event in self.events:
            if isinstance(event, ToolCallStart):
                calls[event.index] = (event, [])
            elif isinstance(event, ToolCallDelta):
                _, pieces = calls[event.index]
                pieces.append(event.arguments)
        return [
            ToolCall(start.id, start.name, "".join(pieces), start.kind, start.extra, start.native)
            for start, pieces in calls.values()
        ]


@dataclass(slots=True)
class Reply:
    """This class holds a whole reply to a chat request."""

    start: Start
    choices: list[Choice]
    """The choices are in the order of their indexes."""
    usage: Usage | None
    """The usage is None if the provider gave no counts."""
    extras: list[Extra]
    """This list holds the `Extra` events as they came. The method `extra` merges them."""

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Reply":
        """Return the reply that the events make up. Events that answer other kinds of request are ignored."""
        start = Start()
        usage = None
        extras = []
        choices: dict[int, Choice] = {}
        for event in events:
            if isinstance(event, Start):
                start = event
            elif isinstance(event, Usage):
                usage = event
            elif isinstance(event, Extra):
                extras.append(event)
            elif not isinstance(event, Product):
                choice = choices.get(event.choice)
                if choice is None:
                    choice = Choice(event.choice)
                    choices[event.choice] = choice
                if isinstance(event, Finish):
                    choice.finish_reason = event.reason
                else:
                    choice.events.append(event)
        return cls(start, [choices[index] for index in sorted(choices)], usage, extras)

    def extra(self, protocol: str, level: str, choice: int = 0) -> Json:
        """Return the unknown fields of one protocol at one `Extra.level`.

        The fields of a choice or a message may have been streamed in pieces, and are joined. At the level of the
        reply, a later value replaces an earlier one.
        """
        fields: Json = {}
        for extra in self.extras:
            if (extra.protocol, extra.level, extra.choice) != (protocol, level, choice):
                continue
            if level == "reply":
                fields |= extra.fields
            else:
                fields = _join_pieces(fields, extra.fields)
        return fields


async def collect(events: Events) -> Reply:
    """Read the events to their end, close their generator, and return the whole reply."""
    async with aclosing(events):
        return Reply.of([event async for event in events])


def collect_vectors(events: Iterable[Event]) -> list[list[float]]:
    """Return the embeddings in a reply's events, in the order of the inputs."""
    return [row for event in events if isinstance(event, Vectors) for row in event.rows]


def compacted(events: Iterable[Event]) -> Iterator[Event]:
    """Yield the events, with each run of text deltas or of reasoning deltas merged into one delta."""
    for key, run in groupby(events, _merge_key):
        if key:
            kind, choice = key
            yield kind("".join(event.text for event in run if isinstance(event, kind)), choice)
        else:
            yield from run


def _merge_key(event: Event) -> tuple[type[TextDelta | ReasoningDelta], int] | None:
    """Return a key that is equal for events that can be merged, or None for an event that must stay as it is."""
    if isinstance(event, ReasoningDelta) or (isinstance(event, TextDelta) and not event.logprobs):
        return type(event), event.choice
    return None


def _join_pieces(earlier: Any, later: Any, field_name: str = "") -> Any:
    """Return two streamed pieces of a JSON value as one.

    Objects are merged field by field, and strings and lists are concatenated. Otherwise the later piece wins.
    """
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {name: _join_pieces(earlier.get(name), value, name) for name, value in later.items()}
    if type(earlier) in (str, list) and type(earlier) is type(later) and field_name not in _REPEATED_FIELDS:
        return earlier + later
    return later
