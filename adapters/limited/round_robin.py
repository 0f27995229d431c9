"""This module provides a queue that takes turns between groups of items, so that a large group delays no other."""

import threading
from collections import OrderedDict, deque
from collections.abc import Hashable
from typing import Generic, TypeVar

T = TypeVar("T")


class _Group(Generic[T]):
    """This class holds the waiting items of one group, in one line for each identity."""

    def __init__(self) -> None:
        self.lines: OrderedDict[Hashable, deque[T]] = OrderedDict()
        self.size = 0
        self.last_identity: Hashable = None


class RoundRobinQueue(Generic[T]):
    """This bounded queue takes turns between groups, and within a group between items of different identities.

    Many threads may put items, and one thread gets them.
    """

    def __init__(self, max_items: int) -> None:
        self._max_items = max_items
        self._groups: OrderedDict[Hashable, _Group[T]] = OrderedDict()
        self._size = 0
        self._last_group_key: Hashable = None
        self._has_items = threading.Condition()

    def put(self, item: T, group_key: Hashable, identity: Hashable) -> T | None:
        """Add an item. If the queue is then over its bound, remove and return an item of its largest group."""
        with self._has_items:
            group = self._groups.setdefault(group_key, _Group())
            group.lines.setdefault(identity, deque()).append(item)
            group.size += 1
            self._size += 1
            self._has_items.notify()
            if self._size > self._max_items:
                return self._evict()
            return None

    def get(self, timeout: float | None) -> T | None:
        """Remove and return the item whose turn it is, or return None if there is none within `timeout` seconds."""
        with self._has_items:
            if not self._has_items.wait_for(lambda: self._size > 0, timeout):
                return None
            # The last turn's group goes to the back only now, so that it is behind all that arrived during its turn.
            if self._last_group_key in self._groups:
                self._groups.move_to_end(self._last_group_key)
            group_key, group = next(iter(self._groups.items()))
            if group.last_identity in group.lines:
                group.lines.move_to_end(group.last_identity)
            identity, line = next(iter(group.lines.items()))
            self._last_group_key = group_key
            group.last_identity = identity
            item = line.popleft()
            self._count_removal(group_key, identity)
            return item

    def _evict(self) -> T:
        """Remove and return the newest item of the longest line in the largest group."""
        group_key = max(reversed(self._groups), key=lambda key: self._groups[key].size)
        lines = self._groups[group_key].lines
        identity = max(reversed(lines), key=lambda key: len(lines[key]))
        item = lines[identity].pop()
        self._count_removal(group_key, identity)
        return item

    def _count_removal(self, group_key: Hashable, identity: Hashable) -> None:
        """Count one item less, and drop its line and its group if they are now empty."""
        group = self._groups[group_key]
        group.size -= 1
        self._size -= 1
        if not group.lines[identity]:
            del group.lines[identity]
        if not group.lines:
            del self._groups[group_key]
