"""This module manages one local model: its folder, its pull and its worker."""

import asyncio
import logging
import os
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from adapters import jsontext
from adapters.base import Events
from adapters.bridge.link import Link, ProcessLink
from adapters.bridge.session import Answers
from adapters.bridge.supervisor import Supervisor
from adapters.bridge.translate import as_events
from adapters.errors import ErrorCode, GatewayError
from adapters.local.catalog import DEFAULT_MODEL, CatalogEntry
from adapters.local.progress import announce, progress_display
from adapters.local.pull import is_offline, pull
from adapters.missing_packages import why_no_runtime
from adapters.processes import child_environment, python_module
from bridges.onnx.machine import thread_count
from bridges.onnx.manifest import MANIFEST, verify, weights_size
from bridges.onnx.options import Options
from bridges.protocol import BridgeError, Question

log = logging.getLogger(__name__)

MAX_OPEN_REQUESTS = 64
PULL_WAIT_SECONDS = 900
_DEVICE_VARIABLES = ("CUDA_VISIBLE_DEVICES", "CUDA_PATH")


@dataclass(frozen=True)
class ModelStatus:
    """This class describes a model's state for clients."""

    state: Literal["absent", "pulling", "loading", "installed", "ready", "failed"]
    """A model that is `installed` is on disk with no worker. The next request starts one."""
    detail: str
    """This says what is happening, or what to do. It holds no secret."""
    progress: float | None = None
    """During a pull, this runs from 0 to 1."""


class LocalModel:
    """This class pulls one model, starts its worker on demand, and counts its open requests."""

    def __init__(
        self,
        name: str,
        entry: CatalogEntry | None,
        folder: Path,
        variables: Mapping[str, str],
        options: Options,
        before_load: Callable[[int], Awaitable[None]],
    ) -> None:
        """Describe a model that is in `folder`, or that a pull would put there.

        A model that was found on disk has no `entry`. `before_load` is called with the bytes that loading needs.
        """
        self.name = f"local:{name}"
        self.entry = entry
        self.folder = folder
        self.kind = entry.kind if entry else "chat"
        self.requests = 0
        self.last_used = time.monotonic()
        self.idle_limit_seconds: float | None = None
        """A client has asked that the model stay loaded for this long when idle. It holds until the model unloads."""
        self._short_name = name
        self._loading_lock = str(folder.with_name(".loading.lock"))
        self._variables = variables
        self._options = options
        self._before_load = before_load
        self._worker = Supervisor(f"The worker of {self.name}", self._start_worker)
        self._pull: asyncio.Task[None] | None = None
        self._pull_status: ModelStatus | None = None

    @property
    def installed(self) -> bool:
        # Unlike Path.exists, this does not raise for a folder that we may not enter.
        return os.path.exists(self.folder)  # noqa: PTH110

    @property
    def pulling(self) -> bool:
        return self._pull is not None and not self._pull.done()

    @property
    def loaded(self) -> bool:
        return self._worker.state == "ready"

    @property
    def identity(self) -> str:
        """Return the pinned revision or, for a model that has none, its folder and when that last changed."""
        if self.entry and self.entry.revision != "main":
            rounding = "" if self.entry.bits == 8 else f"/{self.entry.bits}-bit"
            return f"{self.entry.repository}@{self.entry.revision}{rounding}"
        with suppress(OSError):
            return f"{self.folder}@{(self.folder / 'genai_config.json').stat().st_mtime_ns}"
        return self.name

    def prepare(self) -> None:
        """In the background, pull the model if it is missing and the Hub may be reached, and load it."""
        reason = why_no_runtime()
        if reason:
            log.warning("%s", reason)
            return
        if self.installed:
            self._worker.start()
        elif not (self.pulling or is_offline(self._variables)):
            self.begin_pull(at_start=True)

    def begin_pull(self, *, force: bool = False, at_start: bool = False) -> None:
        """Start a pull in the background. With `at_start`, show it on standard error and then load the model."""
        self._report_pull("starting", 0)
        if at_start:
            self._pull = asyncio.create_task(self._pull_at_start())
        else:
            self._pull = asyncio.create_task(self._install(self._report_pull, force))

    def status(self) -> ModelStatus:
        reason = why_no_runtime()
        if reason:
            return ModelStatus("failed", reason)
        if self._pull_status and self.pulling:
            return self._pull_status
        if self._worker.state == "ready":
            return ModelStatus("ready", f"{self.name} is loaded.")
        if self._worker.state == "starting":
            return ModelStatus("loading", f"{self.name} is loading.")
        if not self.installed:
            if self._pull_status and self._pull_status.state == "failed":
                return self._pull_status
            return self._absent_status()
        if self._worker.state == "failed":
            return ModelStatus("failed", str(self._worker.failure))
        try:
            if os.path.exists(self.folder / MANIFEST):  # noqa: PTH110
                verify(self.folder, contents=False)
        except BridgeError as damage:
            return ModelStatus("failed", str(damage))
        return ModelStatus("installed", f"{self.name} is installed, and loads on the next request.")

    def ask(self, command: Question, on_sent: Callable[[], None] | None = None) -> Events:
        """Return the worker's answer to a command as events."""
        return as_events(self.answers(command, on_sent))

    async def answers(self, command: Question, on_sent: Callable[[], None] | None = None) -> Answers:
        """Yield the worker's lines in answer to a command, after waiting for any pull that is under way."""
        if self.requests >= MAX_OPEN_REQUESTS:
            message = f"{self.name} already has {MAX_OPEN_REQUESTS} requests to answer. Try again shortly."
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)
        self.requests += 1
        try:
            await self._wait_until_installed()
            async with aclosing(self._worker.answers(command, on_sent)) as answers:
                async for answer in answers:
                    yield answer
        finally:
            self.requests -= 1
            self.last_used = time.monotonic()

    async def load(self) -> None:
        """Start the worker unless it is running, and wait until it is ready."""
        await self._wait_until_installed()
        await self._worker.start().wait_until_ready()
        self.last_used = time.monotonic()

    def set_idle_limit(self, seconds: float | None) -> None:
        """Note how long the model is to stay loaded when idle. None leaves that as it is."""
        if seconds is not None:
            self.idle_limit_seconds = seconds

    async def unload(self) -> None:
        """Stop the worker, unless it has open requests."""
        if not self.requests:
            log.info("%s is unloaded.", self.name)
            self.idle_limit_seconds = None
            await self._worker.aclose()

    async def aclose(self) -> None:
        if self._pull:
            self._pull.cancel()
            await asyncio.wait([self._pull])
        self._pull_status = None
        await self._worker.aclose()

    async def _wait_until_installed(self) -> None:
        if self._pull and self.pulling:
            await asyncio.wait([self._pull], timeout=PULL_WAIT_SECONDS)
        if self.pulling:
            raise GatewayError(ErrorCode.TIMEOUT, f"{self.status().detail} Try again later.", retry_after=30)
        if self._worker.state in ("stopped", "failed") and not self.installed:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.status().detail)

    async def _pull_at_start(self) -> None:
        assert self.entry
        announce(f"Downloading {self.entry.repository} ({self.entry.download_mb} MB) for {self.name}, this once.")
        with progress_display(self.name) as display:

            def show(stage: str, fraction: float) -> None:
                self._report_pull(stage, fraction)
                display(stage, fraction)

            await self._install(show, force=False)
        if self.installed:
            announce(f"{self.name} is installed in {self.folder}.")
            self._worker.start()

    async def _install(self, show: Callable[[str, float], None], force: bool) -> None:
        """Pull the model. A failure is logged and kept for `status`, and is not raised."""
        assert self.entry
        try:
            await pull(self.entry, self.folder, self._variables, show, force=force)
        except GatewayError as error:
            detail = f"{self.name} could not be installed. {error} Then run `hobgate models pull {self._short_name}`."
            self._pull_status = ModelStatus("failed", detail)
            log.error("%s", detail)

    def _report_pull(self, stage: str, fraction: float) -> None:
        detail = f"{self.name} is being installed: {stage}, {fraction:.0%}."
        self._pull_status = ModelStatus("pulling", detail, round(fraction, 3))

    def _absent_status(self) -> ModelStatus:
        """Return the status of a model that is not installed, with advice on how to get it."""
        size = f" ({self.entry.download_mb} MB)" if self.entry and self.entry.download_mb else ""
        advice = f"Run `hobgate models pull {self._short_name}` to download it{size}"
        if self._short_name == DEFAULT_MODEL:
            advice += ", or `hobgate serve` without --no-pull"
        if is_offline(self._variables):
            advice += ", with HF_HUB_OFFLINE unset"
        return ModelStatus("absent", f"{self.name} is not installed. {advice}.")

    async def _start_worker(self) -> Link:
        """Make room in memory, and then start the model's worker process."""
        await self._before_load(await asyncio.to_thread(weights_size, self.folder))
        self.last_used = time.monotonic()
        # Only speech models compute in numpy. Elsewhere its idle threads would compete with the model's.
        numpy_threads = 1
        if self.kind == "speech":
            numpy_threads = self._options.threads or thread_count()
        environment = child_environment(self._variables, also=_DEVICE_VARIABLES)
        environment["OPENBLAS_NUM_THREADS"] = str(numpy_threads)
        if self.kind == "chat":
            # With this, glibc keeps the weights in huge pages, which makes a token about 5% quicker.
            environment["GLIBC_TUNABLES"] = "glibc.malloc.hugetlb=1"
        arguments = (str(self.folder), self.kind, self._loading_lock, jsontext.to_text(self._options))
        command = python_module("bridges.onnx.worker", *arguments)
        return await ProcessLink.start(f"The worker of {self.name}", command, environment)
