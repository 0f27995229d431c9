"""The browsers that sessions have open."""

import asyncio
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from adapters.processes import child_environment, find_program, python_module
from adapters.request import Json
from agent.sandbox.process import kill_all
from agent.trace import Failure, ToolError

_PROGRAMS = (
    *("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "microsoft-edge"),
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
_MOST_TABS = 4
_IDLE_SECONDS = 600


@dataclass
class Tab:
    hosts: tuple[str, ...]
    """What it can reach. Another list takes another browser."""
    approved_host: str | None
    page: Json | None = None
    process: asyncio.subprocess.Process | None = None
    why_plain: str = ""
    """Why it uses plain HTTP, if it does."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    timer: asyncio.TimerHandle | None = None

    async def launch(self, program: str | None, variables: Mapping[str, str]) -> None:
        """With none found, Playwright tries its own."""
        program = program or await asyncio.to_thread(lambda: next(filter(None, map(find_program, _PROGRAMS)), ""))
        self.process = await asyncio.create_subprocess_exec(
            *python_module("bridges.work.browser", program, *self.hosts),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(variables, also=["PLAYWRIGHT_BROWSERS_PATH"]),
            limit=16 << 20,
            start_new_session=os.name != "nt",
        )
        try:
            error = (await self.ask(None)).get("error")
        except ToolError as failure:
            error = str(failure)
        if error:
            self.close()
            self.why_plain = f"Chromium did not start ({error[:200]})."

    async def ask(self, command: Json | None) -> Json:
        assert self.process and self.process.stdin and self.process.stdout
        try:
            self.process.stdin.write(json.dumps(command).encode() + b"\n" if command is not None else b"")
            return dict(json.loads(await self.process.stdout.readline()))
        except BaseException as error:  # After a cancel too, or the late answer would be taken for the next.
            self.close()
            if isinstance(error, Exception):
                raise ToolError(Failure.TOOL_ERROR, "The browser has stopped.", "Open the page again.") from None
            raise

    def close(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()
            # With its input closed, it ends and removes its profile. One that a page holds up is killed.
            asyncio.get_running_loop().call_later(3, _kill_if_alive, self.process)
        self.process = self.page = None


def _kill_if_alive(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        kill_all(process.pid)


class Browsers:
    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self._tabs: dict[str, Tab] = {}

    def find(self, session: str) -> Tab | None:
        if tab := self._tabs.pop(session, None):
            self._keep(session, tab)
        return tab

    def new(self, session: str, tab: Tab) -> Tab:
        self._close(session)
        if len(self._tabs) >= _MOST_TABS:
            self._close(next(iter(self._tabs)))
        self._keep(session, tab)
        return tab

    def close(self) -> None:
        for session in list(self._tabs):
            self._close(session)

    def _keep(self, session: str, tab: Tab) -> None:
        if tab.timer:
            tab.timer.cancel()
        self._tabs[session], tab.timer = tab, asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._close, session)

    def _close(self, session: str) -> None:
        if (tab := self._tabs.pop(session, None)) and tab.timer:
            tab.timer.cancel()
            tab.close()
