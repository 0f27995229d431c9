"""This module reads Gemini's `groundingMetadata`, which says what it searched for and which pages back its answer."""

from adapters.events import Citation, Citations, WebPage, WebSearch
from adapters.request import Json


def read_search(metadata: Json, choice: int) -> WebSearch | None:
    queries = [str(query) for query in metadata.get("webSearchQueries") or ()]
    pages = [page for page in _list_pages(metadata) if page]
    return WebSearch(queries, pages, choice) if queries or pages else None


def read_citations(metadata: Json, answer: str, choice: int) -> Citations | None:
    """Return the citations of an answer. Gemini counts its offsets in bytes of UTF-8, and ours are in characters."""
    pages = dict(enumerate(_list_pages(metadata)))
    encoded_answer = answer.encode()
    citations = []
    for support in metadata.get("groundingSupports") or ():
        segment = support.get("segment") or {}
        start = len(encoded_answer[: segment.get("startIndex") or 0].decode(errors="ignore"))
        end = len(encoded_answer[: segment.get("endIndex") or 0].decode(errors="ignore"))
        cited_pages = [pages.get(index) for index in support.get("groundingChunkIndices") or ()]
        citations += [Citation(page, start, end) for page in cited_pages if page]
    return Citations(citations, choice) if citations else None


def _list_pages(metadata: Json) -> list[WebPage | None]:
    """Return the page of each chunk, or None for a chunk that is not from the web."""
    sources = [chunk.get("web") or {} for chunk in metadata.get("groundingChunks") or ()]
    return [WebPage.of(source.get("uri"), source.get("title")) for source in sources]
