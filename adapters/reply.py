"""A whole reply: an adapter's events, collected."""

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
)
from adapters.request import Json, ToolCall

# Fields that each piece repeats whole.
_REPEATED = ("id", "type", "name", "format", "channel", "severity")


@dataclass(slots=True)
class Choice:
    index: int
    finish_reason: FinishReason = "stop"
    events: list[Event] = field(default_factory=list)

    def text(self, kind: type[TextDelta | RefusalDelta | ReasoningDelta] = TextDelta) -> str:
        return "".join([event.text for event in self.events if isinstance(event, kind)])

    def logprobs(self, kind: type[TextDelta | RefusalDelta] = TextDelta) -> list[TokenLogprob] | None:
        runs = [e.logprobs for e in self.events if isinstance(e, kind) and e.logprobs is not None]
        return [token for run in runs for token in run] if runs else None

    def tool_calls(self) -> list[ToolCall]:
        calls: dict[int, tuple[ToolCallStart, list[str]]] = {}
        for event in self.events:
            if isinstance(event, ToolCallStart):
                calls[event.index] = (event, [])
            elif isinstance(event, ToolCallDelta):
                calls[event.index][1].append(event.arguments)
        return [ToolCall(c.id, c.name, "".join(pieces), c.kind, c.extra) for c, pieces in calls.values()]


@dataclass(slots=True)
class Reply:
    start: Start
    choices: list[Choice]
    usage: Usage | None
    extras: list[Extra]

    @classmethod
    def of(cls, events: Iterable[Event]) -> "Reply":
        start, usage, extras = Start(), None, []
        choices: dict[int, Choice] = {}
        for event in events:
            if isinstance(event, Start):
                start = event
            elif isinstance(event, Usage):
                usage = event
            elif isinstance(event, Extra):
                extras.append(event)
            elif not isinstance(event, Product):
                choice = choices.get(event.choice) or choices.setdefault(event.choice, Choice(event.choice))
                if isinstance(event, Finish):
                    choice.finish_reason = event.reason
                else:
                    choice.events.append(event)
        return cls(start, [choices[index] for index in sorted(choices)], usage, extras)

    def extra(self, protocol: str, level: str, choice: int = 0) -> Json:
        """The unknown fields at one level. Those of a choice or a message may have come in pieces."""
        fields: Json = {}
        for extra in self.extras:
            if (extra.protocol, extra.level, extra.choice) == (protocol, level, choice):
                fields = fields | extra.fields if level == "reply" else _join(fields, extra.fields)
        return fields


async def collect(events: Events) -> Reply:
    async with aclosing(events):
        return Reply.of([event async for event in events])


def compacted(events: Iterable[Event]) -> Iterator[Event]:
    """Each run of plain text as one delta."""

    def run_of(event: Event) -> tuple[type[TextDelta | ReasoningDelta], int] | None:
        if isinstance(event, ReasoningDelta) or (isinstance(event, TextDelta) and not event.logprobs):
            return type(event), event.choice
        return None

    for run, members in groupby(events, run_of):
        if run:
            kind, choice = run
            yield kind("".join(member.text for member in members if isinstance(member, kind)), choice)
        else:
            yield from members


def _join(earlier: Any, later: Any, name: str = "") -> Any:
    if isinstance(earlier, dict) and isinstance(later, dict):
        return earlier | {key: _join(earlier.get(key), value, key) for key, value in later.items()}
    if type(earlier) in (str, list) and type(earlier) is type(later) and name not in _REPEATED:
        return earlier + later
    return later
