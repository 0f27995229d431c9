"""This module turns the numbered content blocks of Claude's replies into events."""

from collections.abc import Iterator

from adapters.events import Event, ReasoningDelta, TextDelta, ToolCallDelta, ToolCallStart
from adapters.request import Sealed

PROTOCOL = "claude"
"""Claude's signed thinking has this as its `Sealed.protocol`, whether it came from Anthropic or from Bedrock."""


class BlockReader:
    """This class yields the events for the blocks of one reply. A method's `block` is the block's number in the reply.

    A thinking block is also gathered whole, and yielded as `Sealed` just before the block that follows it.
    """

    def __init__(self) -> None:
        self._call_index_by_block: dict[int, int] = {}
        self._thinking_by_block: dict[int, dict[str, list[str]]] = {}

    def read_thinking(
        self, block: int, text: str | None = None, signature: str | None = None, redacted: str | None = None
    ) -> Iterator[Event]:
        """Take a piece of a thinking block's text, signature or redacted data, and yield any text as reasoning."""
        if block not in self._thinking_by_block:
            yield from self.flush_thinking()
            self._thinking_by_block[block] = {"text": [], "signature": [], "redacted": []}
        pieces = self._thinking_by_block[block]
        pieces["text"].append(text or "")
        pieces["signature"].append(signature or "")
        pieces["redacted"].append(redacted or "")
        if text:
            yield ReasoningDelta(str(text))

    def read_text(self, text: str) -> Iterator[Event]:
        """Yield a piece of the answer."""
        yield from self.flush_thinking()
        yield TextDelta(str(text))

    def start_call(self, block: int, call_id: str, name: str) -> Iterator[Event]:
        """Yield the start of a tool call."""
        yield from self.flush_thinking()
        index = len(self._call_index_by_block)
        self._call_index_by_block[block] = index
        yield ToolCallStart(index, str(call_id), str(name))

    def read_arguments(self, block: int, text: str | None) -> Iterator[Event]:
        """Yield a piece of a call's arguments. The arguments of a tool that the provider runs itself are left out."""
        if text and block in self._call_index_by_block:
            yield ToolCallDelta(self._call_index_by_block[block], str(text))

    def flush_thinking(self) -> Iterator[Event]:
        """Yield the gathered thinking as `Sealed`, if it is signed or redacted. Call this at the reply's end too."""
        for pieces in self._thinking_by_block.values():
            thinking = {name: "".join(texts) for name, texts in pieces.items()}
            if thinking["signature"] or thinking["redacted"]:
                yield Sealed(PROTOCOL, {**thinking, "calls_before": len(self._call_index_by_block)})
        self._thinking_by_block.clear()
