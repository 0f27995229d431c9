"""Listings that come a page at a time."""

from collections.abc import Awaitable, Callable

_MOST_PAGES = 100


async def fetch_all_pages(fetch: Callable[[str | None], Awaitable[tuple[list[str], str | None]]]) -> list[str]:
    """`fetch` takes a cursor, None at first, and gives that page's names with the cursor of the next."""
    names: list[str] = []
    cursor, used = None, set[str | None]()
    while cursor not in used and len(used) < _MOST_PAGES:
        used.add(cursor)
        page, cursor = await fetch(cursor)
        names += page
        cursor = cursor or None
    return names
