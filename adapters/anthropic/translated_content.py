"""This module reads a reply's content for a client of another dialect, which gets what the vocabulary has words for."""

from collections.abc import Iterator

from adapters import jsontext
from adapters.anthropic.web_search import SearchReader
from adapters.events import Event
from adapters.request import Json
from adapters.translate.claude.blocks import BlockReader


class TranslatedContentReader:
    """This class turns the stream events about one reply's content into our events."""

    def __init__(self) -> None:
        self._blocks = BlockReader()
        self._searches = SearchReader()

    def read_start(self, event: Json) -> Iterator[Event]:
        """Yield the events of a whole content block, or of the opening of a streamed one."""
        index = event["index"]
        block = event["content_block"]
        yield from self._searches.read_start(block)
        match block["type"]:
            case "text" if block.get("text"):
                yield from self._blocks.read_text(block["text"])
            case "thinking":
                yield from self._blocks.read_thinking(index, block.get("thinking"), block.get("signature"))
            case "redacted_thinking":
                yield from self._blocks.read_thinking(index, redacted=block["data"])
            case "tool_use":
                yield from self._blocks.start_call(index, block.get("id") or "", block["name"])
                arguments = jsontext.to_text(block["input"]) if block.get("input") else ""
                yield from self._blocks.read_arguments(index, arguments)
            case _:
                pass

    def read_delta(self, event: Json) -> Iterator[Event]:
        index = event["index"]
        delta = event["delta"]
        self._searches.read_delta(delta)
        match delta.get("type"):
            case "text_delta" if delta["text"]:
                yield from self._blocks.read_text(delta["text"])
            case "thinking_delta" | "signature_delta":
                yield from self._blocks.read_thinking(index, delta.get("thinking"), delta.get("signature"))
            case "input_json_delta":
                yield from self._blocks.read_arguments(index, delta.get("partial_json"))
            case _:
                pass

    def read_stop(self, event: Json) -> Iterator[Event]:
        yield from ()

    def end(self) -> Iterator[Event]:
        yield from self._searches.flush()
        yield from self._blocks.flush_thinking()
