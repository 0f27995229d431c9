"""This module puts the real values back into the events of a reply, wherever a chunk may split a placeholder."""

from bisect import bisect_left, bisect_right
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from adapters import jsontext
from adapters.events import (
    Audio,
    Citations,
    Event,
    Extra,
    Finish,
    NativeBlock,
    ReasoningDelta,
    TextDelta,
    ToolCallDelta,
    ToolCallStart,
    Usage,
    Vectors,
    WebSearch,
)
from adapters.request import Sealed
from gateway.privacy.fields import REASONING_FIELD
from gateway.privacy.pieces import (
    Piece,
    as_piece,
    continue_text,
    get_text,
    has_json_arguments,
    identify_text,
    with_text,
)
from gateway.privacy.placeholders import MAX_PLACEHOLDER_CHARACTERS, PATTERN, PREFIX


@dataclass
class _Stream:
    """This class holds the state of one text that arrives in pieces, such as an answer or a call's arguments."""

    first_piece: Piece
    is_json: bool
    held: str = ""
    """This is the end of the text so far, which may be the start of a placeholder."""
    read_characters: int = 0
    placeholder_ends: list[int] = field(default_factory=list)
    shifts: list[int] = field(default_factory=lambda: [0])
    """This list says how far the text has moved at first, and after each of `placeholder_ends`."""

    def to_restored_offset(self, offset: int) -> int:
        return offset + self.shifts[bisect_right(self.placeholder_ends, offset)]


class Restorer:
    """This class restores one reply. It knows only the placeholders of that reply's own request."""

    def __init__(self, values: Mapping[str, str], *, answers_in_json: bool, restores_reasoning: bool) -> None:
        self._values = values
        self._placeholders = sorted(values)
        self._answers_in_json = answers_in_json
        self._restores_reasoning = restores_reasoning
        self._streams: dict[tuple[int, Hashable], _Stream] = {}
        """A stream is known by its choice, and by what `identify_text` gives for its pieces."""
        self._custom_calls: set[tuple[int, int]] = set()
        self._waiting: dict[tuple[int, Hashable], _Stream] = {}
        """These streams have text that is held back."""

    def restore(self, event: Event) -> Iterator[Event]:
        """Yield the events that take this one's place."""
        piece = as_piece(event)
        match event:
            case ReasoningDelta() if not self._restores_reasoning:
                yield from self._release(event.choice)
                yield event
            case _ if piece is not None:
                yield from self._restore_piece(piece)
            case Sealed() | Usage() | Vectors() | Audio():
                yield event
            case Finish():
                yield from self._release(event.choice, with_calls=True)
                yield event
            case Citations():
                yield from self._release(event.choice)
                yield self._restore_whole(self._move_citations(event))
            case ToolCallStart() | WebSearch() | NativeBlock() if _ends_text(event):
                yield from self._release(event.choice, with_calls=isinstance(event, NativeBlock))
                if isinstance(event, ToolCallStart) and event.kind == "custom":
                    self._custom_calls.add((event.choice, event.index))
                yield self._restore_whole(event)
            case _:
                yield self._restore_whole(event)

    def release_all(self) -> Iterator[Event]:
        """Yield all the text that is held back, for a reply that has broken off."""
        for choice in {choice for choice, _ in self._waiting}:
            yield from self._release(choice, with_calls=True)

    def _restore_piece(self, piece: Piece) -> Iterator[Event]:
        key = (piece.choice, identify_text(piece))
        if key not in self._streams:
            self._streams[key] = _Stream(piece, self._is_json(piece))
        stream = self._streams[key]
        text = get_text(piece)
        if text and self._waiting:
            yield from self._release(piece.choice, keep=stream)

        text = stream.held + text
        restored, end = self._restore_text(text, stream)
        stream.held = text[end:]
        stream.read_characters += end
        if stream.held:
            self._waiting[key] = stream
        else:
            self._waiting.pop(key, None)
        if isinstance(piece, Extra | NativeBlock):  # Such an event may have other fields, such as a function's name.
            yield with_text(self._restore_whole(with_text(piece, "")), restored)
        elif restored or not text or getattr(piece, "logprobs", None):
            yield with_text(piece, restored)

    def _is_json(self, piece: Piece) -> bool:
        if isinstance(piece, ToolCallDelta):
            return (piece.choice, piece.index) not in self._custom_calls
        if isinstance(piece, Extra | NativeBlock):
            return has_json_arguments(piece)
        return self._answers_in_json and isinstance(piece, TextDelta)

    def _restore_text(self, text: str, stream: _Stream) -> tuple[str, int]:
        """Restore as much of a text as is certain. Return that, and how many characters of the text it stands for."""
        pieces = []
        position = 0
        for match in PATTERN.finditer(text):
            if match[0] in self._values:
                value = self._get_value(match[0], is_json=stream.is_json)
                pieces += [text[position : match.start()], value]
                position = match.end()
                stream.placeholder_ends.append(stream.read_characters + position)
                stream.shifts.append(stream.shifts[-1] + len(value) - len(match[0]))
        end = self._find_possible_start(text, max(position, len(text) - MAX_PLACEHOLDER_CHARACTERS))
        return "".join([*pieces, text[position:end]]), end

    def _find_possible_start(self, text: str, earliest: int) -> int:
        """Return where the text ends in the beginning of one of the placeholders, or else its length."""
        start = text.find(PREFIX[0], earliest)
        while start >= 0:
            ending = text[start:]
            nearest = bisect_left(self._placeholders, ending)
            if nearest < len(self._placeholders) and self._placeholders[nearest].startswith(ending):
                return start
            start = text.find(PREFIX[0], start + 1)
        return len(text)

    def _get_value(self, placeholder: str, *, is_json: bool) -> str:
        """Return a placeholder's value, or the placeholder if it only looks like one."""
        value = self._values.get(placeholder, placeholder)
        return jsontext.to_text(value)[1:-1] if is_json else value

    def _release(self, choice: int, *, keep: _Stream | None = None, with_calls: bool = False) -> Iterator[Event]:
        """Yield the text that a choice's streams hold back, since it has turned out to be no placeholder.

        The arguments of several calls may arrive in turns, so those in JSON are released only `with_calls`.
        """
        for key, stream in list(self._waiting.items()):
            piece = stream.first_piece
            may_go_on = isinstance(piece, ToolCallDelta) and stream.is_json and not with_calls
            if piece.choice == choice and stream is not keep and not may_go_on:
                del self._waiting[key]
                yield continue_text(piece, stream.held)
                stream.read_characters += len(stream.held)
                stream.held = ""

    def _move_citations(self, event: Citations) -> Citations:
        """Return the citations with their offsets counted in the restored answer."""
        answer = self._streams.get((event.choice, TextDelta))
        if answer is None:
            return event
        move = answer.to_restored_offset
        citations = [replace(cited, start=move(cited.start), end=move(cited.end)) for cited in event.citations]
        return replace(event, citations=citations)

    def _restore_whole(self, value: Any, *, is_json: bool = False) -> Any:
        """Restore every string inside an event that is no piece of a text."""
        match value:
            case str():
                return PATTERN.sub(lambda match: self._get_value(match[0], is_json=is_json), value)
            case list():
                return [self._restore_whole(item) for item in value]
            case dict():
                return {self._restore_whole(name): self._restore_field(name, item) for name, item in value.items()}
            case Struct():
                fields = {name: self._restore_whole(getattr(value, name)) for name in value.__struct_fields__}
                return replace(value, **fields)
            case _:
                return value

    def _restore_field(self, name: str, value: Any) -> Any:
        if name == REASONING_FIELD:
            return value
        return self._restore_whole(value, is_json=name == "arguments")


def _ends_text(event: ToolCallStart | WebSearch | NativeBlock) -> bool:
    """Return False for a native event that can stand between two pieces of one text."""
    if isinstance(event, NativeBlock) and event.stage == "delta":
        return str(event.data.get("type")).endswith(".done")
    return True
