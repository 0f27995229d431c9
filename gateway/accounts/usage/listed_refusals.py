"""This module keeps a client that goes on asking past its key's limits from filling the request log."""

from collections import defaultdict, deque

from msgspec.structs import replace

from gateway.accounts.usage.rows import RequestRow

MAX_LISTED_REFUSALS = 10
WINDOW_MINUTES = 10
_NOTE = f"Only {MAX_LISTED_REFUSALS} such refusals of a key are listed in {WINDOW_MINUTES} minutes. All are counted."


class ListedRefusals:
    """This class chooses which of each key's refusals the request log lists."""

    def __init__(self) -> None:
        self._times_by_key = defaultdict[str, deque[float]](deque)

    def admit(self, row: RequestRow) -> RequestRow | None:
        """Return the row to list, or None if its key has had its share. The row that fills the share says so."""
        times = self._times_by_key[row.key_id]
        while times and times[0] <= row.time - WINDOW_MINUTES * 60:
            times.popleft()
        if len(times) >= MAX_LISTED_REFUSALS:
            return None
        times.append(row.time)
        if len(times) == MAX_LISTED_REFUSALS:
            return replace(row, error=f"{row.error} {_NOTE}")
        return row
