"""This module writes another vendor's web search as Anthropic's blocks, and knows them again in a later request.

Anthropic signs its own results and citations with encrypted fields, and would refuse these ones.
"""

import secrets

from adapters.events import Citation, WebSearch
from adapters.request import Json

_ID_PREFIX = "srvtoolu_hobgate_"


def write_search(search: WebSearch) -> tuple[Json, Json]:
    """Return the block that calls the search, and the block with its results."""
    call_id = _ID_PREFIX + secrets.token_hex(8)
    results = [
        {"type": "web_search_result", "url": page.url, "title": page.title, "encrypted_content": "", "page_age": None}
        for page in search.pages
    ]
    query = "; ".join(search.queries)
    return (
        {"type": "server_tool_use", "id": call_id, "name": "web_search", "input": {"query": query}},
        {"type": "web_search_tool_result", "tool_use_id": call_id, "content": results},
    )


def write_citation(citation: Citation) -> Json:
    """Return a citation. `cited_text` is a passage of the page, which no other vendor gives."""
    return {
        "type": "web_search_result_location",
        "url": citation.page.url,
        "title": citation.page.title,
        "cited_text": "",
        "encrypted_index": "",
    }


def is_own_block(block: Json) -> bool:
    """Return whether `write_search` made the block."""
    return str(block.get("id") or block.get("tool_use_id")).startswith(_ID_PREFIX)


def has_own_citations(citations: object) -> bool:
    """Return whether `write_citation` made a text block's citations."""
    match citations:
        case [{"encrypted_index": ""}, *_]:
            return True
        case _:
            return False
