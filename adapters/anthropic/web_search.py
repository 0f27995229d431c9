"""This module reads Claude's web searches and their citations, for a client of another dialect."""

from collections.abc import Iterator
from typing import Any

from adapters import jsontext
from adapters.events import Citation, Citations, Event, WebPage, WebSearch
from adapters.request import Json


class SearchReader:
    """This class follows the blocks of one reply. A citation of Claude's is about the whole of its text block."""

    def __init__(self) -> None:
        self._answer_characters = 0
        self._block_start = 0
        self._block_pages: list[WebPage] = []
        self._citations: list[Citation] = []
        self._input_pieces: list[str] = []
        self._inputs_by_id: dict[object, list[str]] = {}

    def read_start(self, block: Json) -> Iterator[Event]:
        """Take the opening of a block, or a whole one. Yield what is complete by now."""
        self._end_text_block()
        self._input_pieces = []
        if block["type"] == "text":
            self._answer_characters += len(str(block.get("text") or ""))
            self._block_pages = _read_pages(block.get("citations"))
            return
        yield from self.flush()
        if block["type"] == "server_tool_use":
            if block.get("input"):
                self._input_pieces.append(jsontext.to_text(block["input"]))
            self._inputs_by_id[block.get("id")] = self._input_pieces
        elif block["type"] == "web_search_tool_result":
            arguments = jsontext.decode_object("".join(self._inputs_by_id.pop(block.get("tool_use_id"), ()))) or {}
            queries = [str(arguments["query"])] if "query" in arguments else []
            yield WebSearch(queries, _read_pages(block.get("content")))

    def read_delta(self, delta: Json) -> None:
        match delta.get("type"):
            case "text_delta":
                self._answer_characters += len(str(delta["text"] or ""))
            case "citations_delta":
                self._block_pages += _read_pages([delta.get("citation")])
            case "input_json_delta" if self._inputs_by_id:
                self._input_pieces.append(str(delta.get("partial_json") or ""))
            case _:
                pass

    def flush(self) -> Iterator[Event]:
        """Yield the citations of the text so far. Call this at the reply's end too."""
        self._end_text_block()
        if self._citations:
            yield Citations(self._citations)
            self._citations = []

    def _end_text_block(self) -> None:
        self._citations += [Citation(page, self._block_start, self._answer_characters) for page in self._block_pages]
        self._block_pages = []
        self._block_start = self._answer_characters


def _read_pages(sources: Any) -> list[WebPage]:
    """Return the pages among results or citations. A search that failed has an object in the place of its results."""
    if not isinstance(sources, list):
        return []
    pages = [WebPage.of(source.get("url"), source.get("title")) for source in sources if isinstance(source, dict)]
    return [page for page in pages if page]
