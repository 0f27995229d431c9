"""This module tracks the tasks that use a pipeline, so that it is not closed under them when it is replaced."""

import asyncio
from typing import Any
from weakref import WeakSet


class PipelineUsers:
    """This class holds tasks weakly. A task is noted once, and nothing has to be done for it when it ends."""

    def __init__(self) -> None:
        self._tasks = WeakSet[asyncio.Task[Any]]()

    def add(self, task: asyncio.Task[Any] | None) -> None:
        if task is not None:
            self._tasks.add(task)

    async def wait_until_done(self) -> None:
        """Return once every task has ended, including those that are added meanwhile."""
        while True:
            running = next((task for task in self._tasks if not task.done()), None)
            if running is None:
                return
            await asyncio.wait([running])
