"""A reply as blocks that open, grow and close one after another, which is how Responses and Messages tell it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

from adapters import jsontext
from adapters.events import (
    Event,
    Extra,
    Finish,
    FinishReason,
    ReasoningDelta,
    RefusalDelta,
    Start,
    TextDelta,
    TokenLogprob,
    ToolCallDelta,
    ToolCallStart,
    Usage,
)
from adapters.request import Json, Sealed
from adapters.translate.claude.blocks import PROTOCOL as CLAUDE
from gateway.dialects.framing import escape_line_separators

Kind: TypeAlias = Literal["text", "refusal", "reasoning", "redacted", "call"]


@dataclass(slots=True)
class Block:
    kind: Kind
    index: int
    pieces: list[str] = field(default_factory=list)
    logprobs: list[TokenLogprob] = field(default_factory=list)
    call_id: str = ""
    name: str = ""
    signature: str = ""

    @property
    def text(self) -> str:
        return "".join(self.pieces)

    def arguments(self) -> Json | None:
        """None while they are unfinished."""
        return jsontext.decode_object(self.text)


class BlockWriter(ABC):
    """Providers interleave the arguments of parallel calls, so a block waits until the call before it is complete."""

    def __init__(self, *, streams: bool) -> None:
        self._streams = streams
        self._start = Start()
        self._reason: FinishReason = "stop"
        self._usage = Usage(0, 0)
        self._extras: dict[str, Json] = {}
        self._blocks: list[Block] = []
        self._calls: dict[int, Block] = {}
        self._open = -1
        self._output: list[bytes] = []

    def write_unstreamed(self, events: list[Event]) -> Json:
        for event in events:
            self.write(event)
        self._advance(to_the_end=True)
        return self._finished()

    def write(self, event: Event) -> bytes:
        match event:
            case TextDelta():
                self._grow(self._last("text"), event.text, event.logprobs or [])
            case RefusalDelta():
                self._grow(self._last("refusal"), event.text, [])
            case ReasoningDelta():
                self._grow(self._last("reasoning"), event.text, [])
            case ToolCallStart():
                self._calls[event.index] = self._add("call", event.id, event.name)
            case ToolCallDelta():
                self._grow(self._calls[event.index], event.arguments, [])
            case Sealed() if event.protocol == CLAUDE:
                self._signed(event.data)
            case Extra(level="reply"):
                self._extras[event.protocol] = event.fields
            case Start():
                self._start = event
                self._started()
            case Finish():
                self._reason = event.reason
            case Usage():
                self._usage = event
            case _:
                pass
        return self._taken()

    def end(self) -> bytes:
        self._advance(to_the_end=True)
        self._finished()
        return self._taken()

    @abstractmethod
    def _started(self) -> None: ...

    @abstractmethod
    def _opened(self, block: Block) -> None: ...

    @abstractmethod
    def _grew(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None: ...

    @abstractmethod
    def _closed(self, block: Block) -> None: ...

    @abstractmethod
    def _finished(self) -> Json:
        """Emit the last events, and give the whole reply."""

    @abstractmethod
    def _signed(self, data: Json) -> None:
        """Takes Claude's signature for the reasoning so far."""

    def _emit(self, kind: str, /, **fields: object) -> None:
        if self._streams:
            data = escape_line_separators(jsontext.encode({"type": kind, **fields}))
            self._output.append(b"event: %b\ndata: %b\n\n" % (kind.encode(), data))

    def _taken(self) -> bytes:
        output, self._output = self._output, []
        return b"".join(output)

    def _last(self, kind: Kind) -> Block:
        continues = self._blocks and self._blocks[-1].kind == kind and not self._blocks[-1].signature
        return self._blocks[-1] if continues else self._add(kind)

    def _add(self, kind: Kind, call_id: str = "", name: str = "", signature: str = "") -> Block:
        self._blocks.append(block := Block(kind, len(self._blocks), call_id=call_id, name=name, signature=signature))
        self._advance(to_the_end=False)
        return block

    def _grow(self, block: Block, text: str, logprobs: list[TokenLogprob]) -> None:
        if block.index >= self._open:
            block.pieces.append(text)
            block.logprobs += logprobs
        if block.index == self._open and text:
            self._grew(block, text, logprobs)

    def _advance(self, *, to_the_end: bool) -> None:
        while self._open < len(self._blocks) - (not to_the_end):
            if self._open >= 0:
                current = self._blocks[self._open]
                if current.kind == "call" and not to_the_end and current.arguments() is None:
                    return
                self._closed(current)
            self._open += 1
            for block in self._blocks[self._open : self._open + 1]:
                self._opened(block)
                if block.text:
                    self._grew(block, block.text, block.logprobs)
