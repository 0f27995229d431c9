"""This module reloads the settings when one of their files has changed, or when a signal asks for it.

It polls, since that works alike on every system, through symbolic links, and on network and container file systems.

A file is read once it has stopped changing, so a program that pauses while it writes should write another file and
rename it. A pipe is read only at the start.
"""

import asyncio
import time
from contextlib import suppress

from adapters.errors import GatewayError
from gateway.agents.writes import AgentWrites
from gateway.config.snapshot import FileVersions, read_versions
from gateway.service.reload import Reloader

POLL_SECONDS = 0.2
MIN_UNCHANGED_SECONDS = 0.35
"""A file is read only after it has stayed the same for this long, since it may still be being written."""
MIN_EMPTY_SECONDS = 1
"""An empty or missing file is given longer, since `command > file` and some editors leave it so for a while."""


class SettingsWatcher:
    """This class watches the settings files. It does not follow a change that the agent may have made."""

    def __init__(self, reloader: Reloader, agent_writes: AgentWrites) -> None:
        self._reloader = reloader
        self._agent_writes = agent_writes
        self._is_requested = False
        self._seen = reloader.versions
        self._seen_at = 0.0
        """The files were last looked at just after this moment."""
        self._changed_at = 0.0
        self._distrusted: FileVersions | None = None
        """If this is the reloader's `versions`, the agent may have changed a file since they were read."""

    def request_reload(self) -> None:
        """Have the settings reloaded whether or not a file has changed. A signal handler may call this."""
        self._is_requested = True

    async def run(self) -> None:
        """Watch until cancelled."""
        while True:
            await asyncio.sleep(POLL_SECONDS)
            with suppress(GatewayError):  # The reloader has reported it.
                if self._is_requested:
                    self._is_requested = False
                    await self._reloader.reload()
                elif await self._has_settled_change():
                    await self._reloader.reload(only_at=self._seen)

    async def _has_settled_change(self) -> bool:
        """Look at the files, and return whether they have a change that is finished and may be followed."""
        loaded = self._reloader.versions
        looked_at = time.monotonic()
        present = await asyncio.to_thread(read_versions, loaded)
        await self._check_for_agent(loaded, present)
        if present != self._seen:
            self._changed_at = looked_at
        self._seen = present
        self._seen_at = looked_at

        changed = [version for path, version in present.items() if version != loaded[path]]
        if not changed or loaded is self._distrusted or loaded is not self._reloader.versions:
            return False
        has_empty_file = any(version is None or version.size == 0 for version in changed)
        return looked_at - self._changed_at >= (MIN_EMPTY_SECONDS if has_empty_file else MIN_UNCHANGED_SECONDS)

    async def _check_for_agent(self, loaded: FileVersions, present: FileVersions) -> None:
        """Stop following the files if one has just changed while the agent could write it, until the next reload."""
        for path, version in present.items():
            is_new = version != loaded[path] and version != self._seen.get(path, loaded[path])
            if is_new and await asyncio.to_thread(self._agent_writes.may_have_changed, path, self._seen_at):
                self._distrusted = loaded
                self._reloader.report(
                    f"{path} changed while the agent ran a tool that could write it. "
                    "Check the file, and then run `hobgate reload`."
                )
