"""A server in a process of its own, and what that process uses."""

import os
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import psutil


class BenchmarkError(Exception):
    """The run cannot give an honest figure."""


@dataclass(frozen=True)
class Launch:
    command: Sequence[str | Path]
    variables: Mapping[str, str] = field(default_factory=dict)
    files: Mapping[str, str] = field(default_factory=dict)
    """Written to the working directory, which is new and is also the home folder."""
    address_file: str | None = None
    """Where a server that chooses its own port writes the base of its OpenAI routes."""
    model_prefix: str = ""
    speaks_messages: bool = True
    """A server that does not is sent an agent's turn in Chat Completions."""
    seconds_behind: float = 0
    """How long after a reply it may begin work that belongs to it."""


@dataclass(frozen=True)
class Server:
    process: psutil.Popen
    url: str
    launched_at: float
    launch: Launch
    folder: Path

    @cached_property
    def chat_url(self) -> str:
        """Raises `FileNotFoundError` until the server has chosen its port."""
        file = self.launch.address_file
        return f"{(self.folder / file).read_text() if file else f'{self.url}/v1'}/chat/completions"

    def cpu_seconds(self) -> float:
        """User and system time of the process and its children, living or ended."""
        times = [process.cpu_times() for process in self.family()]
        return sum(used.user + used.system + used.children_user + used.children_system for used in times)

    def memory_mb(self) -> float:
        return sum(process.memory_info().rss for process in self.family()) / 1e6

    def family(self) -> list[psutil.Process]:
        return [self.process, *self.process.children(recursive=True)]


@contextmanager
def running(launch_on: Callable[[int], Launch]) -> Iterator[Server]:
    """Start a server on a free port, with none of our own environment. A failure shows the end of its log."""
    port = _free_port()
    launch = launch_on(port)
    with tempfile.TemporaryDirectory(prefix="hobgate-benchmark-") as folder:
        for name, text in launch.files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        system = {name: os.environ[name] for name in ["SYSTEMROOT"] if name in os.environ}
        env = {**system, "HOME": folder, "USERPROFILE": folder, **launch.variables}
        log = Path(folder, "log")
        with log.open("wb") as output:
            launched_at = time.perf_counter()
            process = psutil.Popen(
                launch.command, env=env, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        server = Server(process, f"http://127.0.0.1:{port}", launched_at, launch, Path(folder))
        try:
            yield server
        except BenchmarkError as error:
            if tail := log.read_text(encoding="utf-8", errors="replace")[-2000:]:
                error.add_note(f"The log of {launch.command[0]} ends:\n{tail}")
            raise
        finally:
            _kill(server)


def _kill(server: Server) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in server.family():
            process.kill()
    server.process.wait(30)


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])
