"""This module writes another vendor's web searches and citations as Gemini's `groundingMetadata`."""

from dataclasses import dataclass, field

from adapters.events import Citation, WebSearch
from adapters.request import Json


@dataclass(slots=True)
class Grounding:
    """This class gathers what one candidate has searched for and cited."""

    searches: list[WebSearch] = field(default_factory=list)
    citations: list[Citation] = field(default_factory=list)
    answer_pieces: list[str] = field(default_factory=list)

    def to_fields(self) -> Json:
        """Return the candidate's field for all that has been gathered, or no field if there is nothing."""
        if not self.searches and not self.citations:
            return {}
        pages = {page.url: page for search in self.searches for page in search.pages}
        pages |= {citation.page.url: citation.page for citation in self.citations}
        indexes = {url: index for index, url in enumerate(pages)}
        answer = "".join(self.answer_pieces)
        supports = [
            {"segment": _write_segment(answer, citation), "groundingChunkIndices": [indexes[citation.page.url]]}
            for citation in self.citations
        ]
        metadata = {
            "webSearchQueries": [query for search in self.searches for query in search.queries],
            "groundingChunks": [{"web": {"uri": page.url, "title": page.title}} for page in pages.values()],
            "groundingSupports": supports,
        }
        return {"groundingMetadata": metadata}


def _write_segment(answer: str, citation: Citation) -> Json:
    """Return the cited passage, with its offsets in bytes of UTF-8."""
    text = answer[citation.start : citation.end]
    start = len(answer[: citation.start].encode())
    return {"startIndex": start, "endIndex": start + len(text.encode()), "text": text}
