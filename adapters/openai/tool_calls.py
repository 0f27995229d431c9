"""This module tells streamed tool calls apart, although servers repeat or omit their indexes and ids."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from adapters import jsontext
from adapters.errors import ErrorCode, GatewayError
from adapters.events import Event, ToolCallDelta, ToolCallStart
from adapters.request import Json, ToolKind

_CALL_FIELDS = {"index", "id", "type", "function", "custom"}


@dataclass(slots=True)
class _Call:
    """This class holds what has been read so far of one tool call."""

    id: str
    kind: ToolKind
    index: int | None = None
    """This is the call's number in our events. It is None until the call's name is known."""
    argument_pieces: list[str] = field(default_factory=list)

    def is_complete(self) -> bool:
        """Return whether the arguments so far form a whole JSON object."""
        try:
            return isinstance(jsontext.decode("".join(self.argument_pieces)), dict)
        except ValueError:
            return False


class ToolCallReader:
    """This class reads the tool calls of one choice.

    A fragment is one item of a message's or a delta's `tool_calls`. Its slot is the `index` that the server gave it,
    which may be missing, or the same for several calls.
    """

    def __init__(self, choice: int) -> None:
        self._choice = choice
        self._next_index = 0
        self._latest_by_slot: dict[int | None, _Call] = {}
        self._by_slot_and_id: dict[tuple[int | None, str], _Call] = {}

    def read(self, fragment: Json, *, is_whole: bool) -> Iterator[Event]:
        """Yield the events of a fragment. In a reply that was not streamed (`is_whole`), each is a call of its own."""
        kind: ToolKind = "custom" if fragment.get("custom") else "function"
        details = fragment.get(kind) or {}
        name = details.get("name")
        arguments = details.get("arguments" if kind == "function" else "input")
        if isinstance(arguments, str):
            text = arguments
        elif arguments is None:
            text = ""
        else:
            text = jsontext.to_text(arguments)
        slot = fragment.get("index")
        call_id = str(fragment.get("id") or "")

        call = None if is_whole else self._find_continued_call(slot, call_id, bool(name), text)
        if call is None:
            call = _Call(call_id, kind)
            self._latest_by_slot[slot] = call
            self._by_slot_and_id[slot, call_id] = call
        call.argument_pieces.append(text)
        if call.index is None and name:
            call.index = self._next_index
            self._next_index += 1
            # Any arguments that came before the name were held back, and go out now.
            text = "".join(call.argument_pieces)
            extra = {key: value for key, value in fragment.items() if key not in _CALL_FIELDS and value}
            yield ToolCallStart(call.index, call.id or call_id, str(name), self._choice, call.kind, extra)
        if is_whole:
            self.check_names()
        if call.index is not None and text:
            yield ToolCallDelta(call.index, text, self._choice)

    def check_names(self) -> None:
        """Raise `GatewayError` if a call that has arguments never got its name."""
        for call in self._latest_by_slot.values():
            if call.index is None and any(call.argument_pieces):
                raise GatewayError(ErrorCode.PARSE_ERROR, "The provider sent a tool call without a name. Try again.")

    def _find_continued_call(self, slot: int | None, call_id: str, has_name: bool, text: str) -> _Call | None:
        """Return the call that a fragment adds to, or None if the fragment opens a new call."""
        latest = self._latest_by_slot.get(slot)
        if latest is None or latest.index is None:
            return latest
        if call_id and call_id != latest.id:
            earlier = self._by_slot_and_id.get((slot, call_id))
            if earlier is not None:
                return earlier
            # Some servers put a fresh id on every piece of one call's arguments.
            if not has_name and text and not latest.is_complete():
                return latest
            return None
        if not has_name:
            return latest
        # Some servers repeat the name in every fragment, so a name alone does not open a new call.
        opens_object = text.lstrip().startswith("{")
        has_only_name = not text and not call_id
        if (opens_object or has_only_name) and latest.is_complete():
            return None
        return latest
