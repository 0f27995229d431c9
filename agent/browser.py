"""This module keeps the browser that each session has open."""

import asyncio
import json
import os
import subprocess
from collections.abc import Mapping
from dataclasses import dataclass, field

from adapters.processes import child_environment, find_program, python_module
from adapters.request import Json
from agent.sandbox.process import kill_process_tree
from agent.trace import Failure, ToolError

_BROWSER_PROGRAMS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "microsoft-edge",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    r"C:\Program Files\Google\Chrome\Application\chrome.exe",
    r"C:\Program Files (x86)\Microsoft\Edge\Application\msedge.exe",
)
MAX_TABS = 4
MAX_IDLE_SECONDS = 600
MAX_EXIT_SECONDS = 3
MAX_REPLY_BYTES = 16 << 20


@dataclass
class Tab:
    """This class holds one session's open page, and the browser process that shows it, if there is one."""

    hosts: tuple[str, ...]
    """The hosts that the browser can reach. They are fixed at its launch, so another list takes another tab."""
    approved_host: str | None
    page: Json | None = None
    """The last known state of the page: its `url`, `title`, `text` and `links`."""
    process: asyncio.subprocess.Process | None = None
    why_plain: str = ""
    """The reason why the tab falls back to plain HTTP requests. It is empty while a browser can be used."""
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """The lock that a tool holds while it uses the tab."""
    timer: asyncio.TimerHandle | None = None
    """The timer that closes the tab once it has been idle for too long."""

    async def launch(self, program: str | None, variables: Mapping[str, str]) -> None:
        """Start the browser, or set `why_plain` if it does not start.

        Without `program`, an installed browser is looked for. If there is none, Playwright tries its own.
        """
        program = program or await asyncio.to_thread(_find_browser)
        self.process = await asyncio.create_subprocess_exec(
            *python_module("bridges.work.browser", program, *self.hosts),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=child_environment(variables, also=["PLAYWRIGHT_BROWSERS_PATH"]),
            limit=MAX_REPLY_BYTES,
            start_new_session=os.name != "nt",
        )
        try:
            greeting = await self.ask(None)
            error = greeting.get("error")
        except ToolError as failure:
            error = str(failure)
        if error:
            self.close()
            self.why_plain = f"Chromium did not start ({error[:200]})."

    async def ask(self, command: Json | None) -> Json:
        """Send a command to the browser process and return its reply. With None, only read the next reply."""
        assert self.process and self.process.stdin and self.process.stdout
        try:
            if command is not None:
                self.process.stdin.write(json.dumps(command).encode() + b"\n")
            return dict(json.loads(await self.process.stdout.readline()))
        except Exception:
            self.close()
            raise ToolError(Failure.TOOL_ERROR, "The browser has stopped.", "Open the page again.") from None
        except BaseException:
            # A cancelled command closes the tab too, or its late reply would be taken for the next command's.
            self.close()
            raise

    def close(self) -> None:
        """Stop the browser process, and forget the page."""
        if self.process and self.process.stdin:
            # The process ends and removes its profile when its input closes. If a page holds it up, it is killed.
            self.process.stdin.close()
            asyncio.get_running_loop().call_later(MAX_EXIT_SECONDS, _kill_if_running, self.process)
        self.process = None
        self.page = None


class Browsers:
    """This class holds each session's tab, and closes those that are idle or were used least recently."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self.variables = variables
        self._tabs: dict[str, Tab] = {}
        """The tabs by session, with the least recently used first."""

    def find(self, session: str) -> Tab | None:
        """Return the session's tab, if it has one, and mark it as just used."""
        tab = self._tabs.pop(session, None)
        if tab:
            self._store(session, tab)
        return tab

    def new(self, session: str, tab: Tab) -> Tab:
        """Make `tab` the session's tab, in place of any that it has, and return it."""
        self._close_tab(session)
        if len(self._tabs) >= MAX_TABS:
            least_recent_session = next(iter(self._tabs))
            self._close_tab(least_recent_session)
        self._store(session, tab)
        return tab

    def close(self) -> None:
        """Close every tab."""
        for session in list(self._tabs):
            self._close_tab(session)

    def _store(self, session: str, tab: Tab) -> None:
        """Store the tab as the most recently used, and restart its idle timer."""
        if tab.timer:
            tab.timer.cancel()
        tab.timer = asyncio.get_running_loop().call_later(MAX_IDLE_SECONDS, self._close_tab, session)
        self._tabs[session] = tab

    def _close_tab(self, session: str) -> None:
        tab = self._tabs.pop(session, None)
        if tab and tab.timer:
            tab.timer.cancel()
            tab.close()


def _find_browser() -> str:
    """Return the path of an installed Chromium, Chrome or Edge, or an empty string if there is none."""
    for name in _BROWSER_PROGRAMS:
        path = find_program(name)
        if path:
            return path
    return ""


def _kill_if_running(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        kill_process_tree(process.pid)
