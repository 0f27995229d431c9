"""Numbered content blocks as events."""

from collections.abc import Iterator

from adapters.events import Event, ReasoningDelta, TextDelta, ToolCallDelta, ToolCallStart
from adapters.request import Sealed

PROTOCOL = "claude"


class BlockReader:
    """Gathers signed thinking, and hands it over ahead of the block that follows it."""

    def __init__(self) -> None:
        self._calls: dict[int, int] = {}
        self._thinking: dict[int, dict[str, list[str]]] = {}

    def read_thinking(
        self, block: int, text: str | None = None, signature: str | None = None, redacted: str | None = None
    ) -> Iterator[Event]:
        if block not in self._thinking:
            yield from self.flush_thinking()
        pieces = self._thinking.setdefault(block, {"text": [], "signature": [], "redacted": []})
        for name, piece in (("text", text), ("signature", signature), ("redacted", redacted)):
            pieces[name].append(piece or "")
        if text:
            yield ReasoningDelta(str(text))

    def read_text(self, text: str) -> Iterator[Event]:
        yield from self.flush_thinking()
        yield TextDelta(str(text))

    def start_call(self, block: int, call_id: str, name: str) -> Iterator[Event]:
        yield from self.flush_thinking()
        self._calls[block] = len(self._calls)
        yield ToolCallStart(self._calls[block], str(call_id), str(name))

    def read_arguments(self, block: int, text: str | None) -> Iterator[Event]:
        """Those of a tool that the provider runs itself are left out."""
        if text and block in self._calls:
            yield ToolCallDelta(self._calls[block], str(text))

    def flush_thinking(self) -> Iterator[Event]:
        for pieces in self._thinking.values():
            whole = {name: "".join(texts) for name, texts in pieces.items()}
            if whole["signature"] or whole["redacted"]:
                yield Sealed(PROTOCOL, {**whole, "calls_before": len(self._calls)})
        self._thinking.clear()
