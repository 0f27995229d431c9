"""This module reads a web search and its citations out of output items, for a client of another dialect."""

from collections.abc import Iterator

from adapters.events import Citation, Citations, Event, WebPage, WebSearch
from adapters.request import Json


class SearchReader:
    """This class reads the finished items of one response, in their order."""

    def __init__(self) -> None:
        self._answer_characters = 0

    def read_item(self, item: Json) -> Iterator[Event]:
        if item.get("type") == "message":
            citations = [citation for part in item.get("content") or () for citation in self._read_part(part)]
            if citations:
                yield Citations(citations)
        elif item.get("type") == "web_search_call":
            action = item.get("action") or {}
            queries = action.get("queries") or [action.get("query")]
            # An action that opens a page, or looks into one, has that page's address.
            sources = [action, *(action.get("sources") or ())]
            pages = [WebPage.of(source.get("url"), source.get("title")) for source in sources]
            yield WebSearch([str(query) for query in queries if query], [page for page in pages if page])

    def _read_part(self, part: Json) -> list[Citation]:
        """Return a part's citations. Their offsets count from the part's start, and ours from the answer's."""
        offset = self._answer_characters
        self._answer_characters += len(str(part.get("text") or ""))
        citations = []
        for annotation in part.get("annotations") or ():
            page = WebPage.of(annotation.get("url"), annotation.get("title"))
            if page:
                start = offset + int(annotation.get("start_index") or 0)
                citations.append(Citation(page, start, offset + int(annotation.get("end_index") or 0)))
        return citations
