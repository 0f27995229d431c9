"""One model of the catalog: its folder, its pull and its worker."""

import asyncio
import logging
import os
from collections.abc import Mapping
from contextlib import aclosing
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from adapters.base import Events
from adapters.bridge.link import Link, ProcessLink, child_environment, python_module
from adapters.bridge.supervisor import Supervisor
from adapters.errors import ErrorCode, GatewayError
from adapters.local.catalog import CatalogEntry
from adapters.local.progress import announce, progress_display
from adapters.local.pull import is_offline, pull
from bridges.onnx.manifest import verify
from bridges.protocol import BridgeError, Chat

log = logging.getLogger(__name__)

MOST_REQUESTS = 64
PULL_WAIT_SECONDS = 900


@dataclass(frozen=True)
class ModelStatus:
    state: Literal["absent", "pulling", "loading", "installed", "ready", "failed"]
    """`installed` is on disk with no worker: the next request starts one."""
    detail: str
    """What is happening, or what to do. It holds no secret."""
    progress: float | None = None
    """From 0 to 1, during a pull."""


class LocalModel:
    def __init__(self, name: str, entry: CatalogEntry, variables: Mapping[str, str]) -> None:
        self.name = f"local:{name}"
        self._entry = entry
        self._variables = variables
        self._folder = Path(variables["HOBGATE_MODELS_DIR"], name)
        self._worker_name = f"The worker of {self.name}"
        self._worker = Supervisor(self._worker_name, self._start_worker)
        self._pull: asyncio.Task[None] | None = None
        self._pull_status: ModelStatus | None = None
        self._pull_failure: ModelStatus | None = None
        self._requests = 0

    @property
    def installed(self) -> bool:
        # Unlike Path.exists, this does not raise for a folder that we may not enter.
        return os.path.exists(self._folder)  # noqa: PTH110

    @property
    def pulling(self) -> bool:
        return self._pull is not None and not self._pull.done()

    def prepare(self) -> None:
        """In the background, pull the model if it is missing and the Hub may be reached, and load it."""
        if self.installed:
            self._worker.start()
        elif not (self.pulling or is_offline(self._variables)):
            self._report_pull("starting", 0)
            self._pull = asyncio.create_task(self._pull_and_load())

    def status(self) -> ModelStatus:
        if self._pull_status and self.pulling:
            return self._pull_status
        if self._worker.state == "ready":
            return ModelStatus("ready", f"{self.name} is loaded.")
        if self._worker.state == "starting":
            return ModelStatus("loading", f"{self.name} is loading.")
        if not self.installed:
            return self._pull_failure or self._absent()
        if self._worker.state == "failed":
            return ModelStatus("failed", str(self._worker.failure))
        try:
            verify(self._folder, contents=False)
        except BridgeError as damage:
            return ModelStatus("failed", str(damage))
        return ModelStatus("installed", f"{self.name} is installed, and loads on the next request.")

    async def chat(self, chat: Chat) -> Events:
        if self._requests >= MOST_REQUESTS:
            message = f"{self.name} already has {MOST_REQUESTS} requests to answer. Try again shortly."
            raise GatewayError(ErrorCode.RATE_LIMITED, message, retry_after=5)
        if chat.temperature is None:
            chat = replace(chat, temperature=self._entry.temperature)
        self._requests += 1
        try:
            await self._wait_until_installed()
            async with aclosing(self._worker.chat(chat)) as events:
                async for event in events:
                    yield event
        finally:
            self._requests -= 1

    async def aclose(self) -> None:
        if self._pull:
            self._pull.cancel()
            await asyncio.wait([self._pull])
        await self._worker.aclose()

    async def _wait_until_installed(self) -> None:
        if self._pull and self.pulling:
            await asyncio.wait([self._pull], timeout=PULL_WAIT_SECONDS)
        if self.pulling:
            raise GatewayError(ErrorCode.TIMEOUT, f"{self.status().detail} Try again later.", retry_after=30)
        if self._worker.state in ("stopped", "failed") and not self.installed:
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, self.status().detail)

    async def _pull_and_load(self) -> None:
        entry = self._entry
        announce(f"Downloading {entry.repository} ({entry.download_mb} MB) for {self.name}, this once.")
        try:
            with progress_display(self.name) as display:

                def show(stage: str, fraction: float) -> None:
                    self._report_pull(stage, fraction)
                    display(stage, fraction)

                await pull(entry, self._folder, self._variables, show)
        except GatewayError as error:
            detail = f"{self.name} could not be installed. {error} Restart `hobgate serve` to try again."
            self._pull_failure = ModelStatus("failed", detail)
            log.error("%s", detail)
            return
        announce(f"{self.name} is installed in {self._folder}.")
        self._worker.start()

    def _report_pull(self, stage: str, fraction: float) -> None:
        detail = f"{self.name} is being installed: {stage}, {fraction:.0%}."
        self._pull_status = ModelStatus("pulling", detail, round(fraction, 3))

    def _absent(self) -> ModelStatus:
        obstacle = "with HF_HUB_OFFLINE unset and " if is_offline(self._variables) else ""
        return ModelStatus(
            "absent",
            f"{self.name} is not installed. Run `hobgate serve` {obstacle}without --no-pull "
            f"to download it ({self._entry.download_mb} MB).",
        )

    async def _start_worker(self) -> Link:
        command = python_module("bridges.onnx.worker", str(self._folder))
        # numpy only samples, and its idle threads would compete with the model's.
        environment = child_environment(self._variables) | {"OPENBLAS_NUM_THREADS": "1"}
        return await ProcessLink.start(self._worker_name, command, environment)
