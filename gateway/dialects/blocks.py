"""This module turns a reply's events into blocks that open, grow and close one after another.

Anthropic's Messages and OpenAI's Responses both describe a reply in that way.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar, Literal, TypeAlias

from adapters import jsontext
from adapters.events import (
    Citation,
    Citations,
    Event,
    Extra,
    Finish,
    FinishReason,
    NativeBlock,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
    WebSearch,
)
from adapters.request import Json, Sealed
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE_PROTOCOL
from gateway.dialects.event_buffer import EventBuffer

BlockKind: TypeAlias = Literal["text", "refusal", "reasoning", "redacted", "call", "opaque"]


@dataclass(slots=True)
class Block:
    """This class holds one part of a reply: a run of text, a refusal, some reasoning, or a tool call.

    An `opaque` block is one that only the client's own protocol knows, and is all in `native`.
    """

    kind: BlockKind
    index: int
    deltas: list[str] = field(default_factory=list)
    logprobs: list[TokenLogprob] = field(default_factory=list)
    call_id: str = ""
    tool_name: str = ""
    signature: str = ""
    """This field holds Claude's signature of a reasoning block, or the encrypted content of a redacted one."""
    native: Json = field(default_factory=dict)
    """This mapping holds the other fields that a provider of the client's own protocol gave the block."""
    is_complete: bool = False
    """True means that the provider has ended the block, so that further text begins another."""

    @property
    def text(self) -> str:
        """Return the block's text so far. The text of a tool call is its arguments."""
        return "".join(self.deltas)

    def parse_arguments(self) -> Json | None:
        """Return a tool call's arguments, or None while they are not yet a complete JSON object."""
        return jsontext.decode_object(self.text)

    def without_content(self) -> "Block":
        """Return a copy of the block as it was when it opened, with no text in it."""
        return Block(self.kind, self.index, call_id=self.call_id, tool_name=self.tool_name, native=self.native)


class BlockWriter(ABC):
    """This base class sorts a reply's events into blocks, and calls a subclass's `_on_*` methods to write them.

    Only one block is open at a time. Providers interleave the arguments of parallel tool calls, so the deltas of a
    later block are held back until the call before it is complete.
    """

    protocol: ClassVar[str]
    """A provider of this protocol has its native fields passed on to the client."""

    def __init__(self, events: EventBuffer) -> None:
        self._events = events
        self._start = Start()
        self._finish_reason: FinishReason = "stop"
        self._usage = Usage(0, 0)
        self._native_fields: Json = {}
        self._blocks: list[Block] = []
        self._blocks_by_call_index: dict[int, Block] = {}
        self._open_index = -1

    def write_unstreamed(self, events: list[Event]) -> Json:
        for event in events:
            self.write(event)
        self._close_all_blocks()
        return self._on_finish()

    def write(self, event: Event) -> bytes:
        match event:
            case TextDelta():
                self._append(self._continue_or_add_block("text"), event.text, event.logprobs or [])
            case RefusalDelta():
                self._append(self._continue_or_add_block("refusal"), event.text, [])
            case ReasoningDelta():
                self._append(self._continue_or_add_block("reasoning"), event.text, [])
            case ToolCallStart():
                block = self._add_block(
                    "call", call_id=event.id, tool_name=event.name, native=event.native.get(self.protocol)
                )
                self._blocks_by_call_index[event.index] = block
            case ToolCallDelta():
                self._append(self._blocks_by_call_index[event.index], event.arguments, [])
            case Sealed() if event.protocol == CLAUDE_PROTOCOL:
                self._on_signature(event.data)
            case NativeBlock() if event.protocol == self.protocol:
                self._on_native_block(event)
            case Extra(level="reply") if event.protocol == self.protocol:
                self._native_fields |= event.fields
            case WebSearch():
                self._on_web_search(event)
            case Citations() if self._is_text_open():
                self._on_citations(self._blocks[-1], event.citations)
            case Start():
                self._start = event
                self._on_start()
            case Finish():
                self._finish_reason = event.reason
            case Usage():
                self._usage = event
            case _:
                pass
        return self._events.drain()

    def end(self) -> bytes:
        self._close_all_blocks()
        self._on_finish()
        return self._events.drain()

    @abstractmethod
    def _on_start(self) -> None:
        """Emit the events that begin the reply."""

    @abstractmethod
    def _on_block_open(self, block: Block) -> None:
        """Emit the events that begin a block."""

    @abstractmethod
    def _on_block_delta(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        """Emit the event that adds text to the open block."""

    @abstractmethod
    def _on_block_close(self, block: Block) -> None:
        """Emit the events that end a block."""

    @abstractmethod
    def _on_signature(self, data: Json) -> None:
        """Handle Claude's signature for the reasoning so far."""

    @abstractmethod
    def _on_native_block(self, event: NativeBlock) -> None:
        """Handle what a provider of the client's own protocol says about a block."""

    @abstractmethod
    def _on_web_search(self, search: WebSearch) -> None:
        """Add the blocks that tell of a search that another protocol's provider has made."""

    @abstractmethod
    def _on_citations(self, block: Block, citations: list[Citation]) -> None:
        """Add citations to the open block of text."""

    @abstractmethod
    def _on_finish(self) -> Json:
        """Emit the events that end the reply, and return the complete reply."""

    def _continue_or_add_block(self, kind: BlockKind) -> Block:
        """Return the last block if it is of this kind and can still grow, and otherwise add a new one."""
        if self._blocks:
            last_block = self._blocks[-1]
            if last_block.kind == kind and not last_block.signature and not last_block.is_complete:
                return last_block
        return self._add_block(kind)

    def _add_block(
        self,
        kind: BlockKind,
        *,
        call_id: str = "",
        tool_name: str = "",
        signature: str = "",
        native: Json | None = None,
    ) -> Block:
        """Add a block, and open it unless it must wait behind a tool call whose arguments are still arriving."""
        block = Block(
            kind,
            len(self._blocks),
            call_id=call_id,
            tool_name=tool_name,
            signature=signature,
            native=dict(native or {}),
        )
        self._blocks.append(block)
        while self._open_index < block.index and not self._is_unfinished_call_open():
            self._move_to_next_block()
        return block

    def _append(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        """Add a delta to a block, and emit it if the block is open. A block that has closed takes no more."""
        if block.index >= self._open_index:
            block.deltas.append(text)
            block.logprobs += logprobs
        if block.index == self._open_index and text:
            self._on_block_delta(block, text, logprobs)

    def _is_text_open(self) -> bool:
        return bool(self._blocks) and self._blocks[-1].kind == "text" and self._blocks[-1].index == self._open_index

    def _is_unfinished_call_open(self) -> bool:
        if self._open_index < 0:
            return False
        block = self._blocks[self._open_index]
        return block.kind == "call" and not block.is_complete and block.parse_arguments() is None

    def _close_all_blocks(self) -> None:
        while self._open_index < len(self._blocks):
            self._move_to_next_block()

    def _move_to_next_block(self) -> None:
        """Close the open block. Then open the next one, if there is one, and emit the text that it has held back."""
        if self._open_index >= 0:
            self._on_block_close(self._blocks[self._open_index])
        self._open_index += 1
        if self._open_index < len(self._blocks):
            block = self._blocks[self._open_index]
            self._on_block_open(block)
            if block.text:
                self._on_block_delta(block, block.text, block.logprobs)
