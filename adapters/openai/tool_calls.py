"""Tells streamed tool calls apart, although servers repeat or omit their indexes and ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, ToolCallDelta, ToolCallStart
from adapters.request import Json, ToolKind

_CALL_FIELDS = {"index", "id", "type", "function", "custom"}


@dataclass(slots=True)
class _Call:
    id: str
    kind: ToolKind
    index: int | None = None
    """Our own number, given once the call's name is known."""
    pieces: list[str] = field(default_factory=list)

    def is_complete(self) -> bool:
        try:
            return isinstance(jsontext.decode("".join(self.pieces)), dict)
        except ValueError:
            return False


class ToolCallReader:
    def __init__(self, choice: int) -> None:
        self._choice = choice
        self._count = 0
        self._by_slot: dict[int | None, _Call] = {}
        self._by_slot_and_id: dict[tuple[int | None, str], _Call] = {}

    def read(self, fragment: Json, *, whole: bool) -> Iterator[Event]:
        kind: ToolKind = "custom" if fragment.get("custom") else "function"
        given = fragment.get(kind) or {}
        name = given.get("name")
        arguments = given.get("arguments" if kind == "function" else "input")
        text = arguments if isinstance(arguments, str) else "" if arguments is None else jsontext.to_text(arguments)
        slot, call_id = fragment.get("index"), str(fragment.get("id") or "")
        call = None if whole else self._continued(slot, call_id, bool(name), text)
        if call is None:
            call = self._by_slot[slot] = self._by_slot_and_id[slot, call_id] = _Call(call_id, kind)
        call.pieces.append(text)
        if call.index is None and name:
            call.index, text = self._count, "".join(call.pieces)
            self._count += 1
            extra = {key: value for key, value in fragment.items() if key not in _CALL_FIELDS and value}
            yield ToolCallStart(call.index, call.id or call_id, str(name), self._choice, call.kind, extra)
        if whole:
            self.end()
        if call.index is not None and text:
            yield ToolCallDelta(call.index, text, self._choice)

    def end(self) -> None:
        """Raise if a call that has arguments never got its name."""
        if any(call.index is None and any(call.pieces) for call in self._by_slot.values()):
            raise GatewayError(ErrorCode.PARSE_ERROR, "The provider sent a tool call without a name. Try again.")

    def _continued(self, slot: int | None, call_id: str, named: bool, text: str) -> _Call | None:
        """The call that a fragment adds to, or None if it opens another."""
        call = self._by_slot.get(slot)
        if call is None or call.index is None:
            return call
        if call_id and call_id != call.id:
            is_fresh_id_on_a_piece = not named and text and not call.is_complete()
            return self._by_slot_and_id.get((slot, call_id)) or (call if is_fresh_id_on_a_piece else None)
        opens_another = named and (text.lstrip().startswith("{") or not (text or call_id))
        return None if opens_another and call.is_complete() else call
