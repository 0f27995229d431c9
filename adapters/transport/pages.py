"""This module reads listings that a provider returns one page at a time."""

from collections.abc import Awaitable, Callable

MAX_PAGES = 100


async def fetch_all_pages(fetch_page: Callable[[str | None], Awaitable[tuple[list[str], str | None]]]) -> list[str]:
    """Return the names from all pages of a listing.

    `fetch_page` takes a cursor, which is None for the first page. It returns that page's names and the next page's
    cursor. The listing ends when there is no next cursor, when a cursor comes again, or after `MAX_PAGES`.
    """
    names: list[str] = []
    seen_cursors: set[str] = set()
    cursor = None
    for _ in range(MAX_PAGES):
        page, cursor = await fetch_page(cursor)
        names += page
        if not cursor or cursor in seen_cursors:
            break
        seen_cursors.add(cursor)
    return names
