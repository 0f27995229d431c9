"""This module keeps track of which local models there are, and decides which of them stay in memory."""

import asyncio
import secrets
import shutil
import time
from collections.abc import Mapping
from pathlib import Path

from filelock import FileLock, Timeout

from adapters.errors import ErrorCode, GatewayError, invalid_input
from adapters.local.catalog import CATALOG, DEFAULT_MODEL, FORMER_DEFAULT_MODEL, CatalogEntry, folder_name, look_up
from adapters.local.discovery import discover
from adapters.local.model import LocalModel
from adapters.local.pull import is_offline
from adapters.local.settings import read_settings
from adapters.missing_packages import why_no_runtime
from bridges.onnx.machine import free_memory
from bridges.onnx.manifest import sidecar_path

MAX_CONCURRENT_PULLS = 4
MAX_REMEMBERED_FAILED_PULLS = 32
MIN_FREE_MEMORY_BYTES = 300_000_000
_WATCH_SECONDS = 5


def require_runtime() -> None:
    """Raise `GatewayError` if the packages that run local models are not available here."""
    reason = why_no_runtime()
    if reason:
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, reason)


class LocalModels:
    """This class finds, pulls and removes local models, and unloads those that are idle."""

    def __init__(self, variables: Mapping[str, str]) -> None:
        self._variables = variables
        self._settings = read_settings(variables)
        self._models_folder = Path(variables["HOBGATE_MODELS_DIR"]).expanduser().absolute()
        self._models: dict[str, LocalModel] = {}
        self._watcher: asyncio.Task[None] | None = None
        for name, entry in CATALOG.items():
            self._add(name, entry)

    @property
    def default(self) -> LocalModel:
        """Return the model that `local:default` stands for. An install that has only the former one keeps that."""
        present = self._models[DEFAULT_MODEL]
        former = self._models[FORMER_DEFAULT_MODEL]
        return former if not present.installed and former.installed else present

    def known(self, name: str) -> LocalModel | None:
        """Return the model if it is in the catalog or was seen earlier. This does not scan the disk."""
        if name.removeprefix("local:") == "default":
            return self.default
        return self._models.get(look_up(name)[0])

    def loaded_models(self) -> list[LocalModel]:
        return [model for model in self._models.values() if model.loaded]

    def seconds_until_unload(self, model: LocalModel) -> float:
        """Return how much longer a loaded model may stay idle. The time is negative once it is due to be unloaded."""
        limit = self._settings.idle_seconds if model.idle_limit_seconds is None else model.idle_limit_seconds
        return model.last_used + limit - time.monotonic()

    async def every_model(self) -> dict[str, LocalModel]:
        """Scan the disk, and return the models found there together with those of the catalog."""
        folders = await asyncio.to_thread(discover, self._variables)
        for name, folder in folders.items():
            model = self._models.get(name) or self._add(name, None)
            if not (model.installed or model.pulling):
                model.folder = folder
        self._forget_absent_models()
        return dict(self._models)

    async def find(self, name: str) -> LocalModel:
        """Return the named model, scanning the disk unless it is installed. Raise `GatewayError` if there is none."""
        model = self.known(name)
        if not (model and model.installed):
            await self.every_model()
            model = self.known(name)
        if model:
            return model
        installed = [model.name for model in self._models.values() if model.installed]
        _, entry = look_up(name)
        advice = f"Run `hobgate models pull {name}`" if entry else "`hobgate models list` shows what to pull"
        message = f"There is no local model '{name[:100]}'. {advice}. Installed: {', '.join(installed) or 'none'}."
        raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="model")

    async def pull(self, requested_name: str, *, force: bool) -> LocalModel:
        """Begin a pull in the background. `force` skips the checks of disk and memory."""
        require_runtime()
        await self.every_model()
        name, entry = look_up(requested_name)
        model = self._models.get(name)
        if model and (model.installed or model.pulling):
            return model
        if not entry:
            names = ", ".join(CATALOG)
            message = (
                f"'{requested_name[:100]}' is neither in the catalog ({names}) nor a Hugging Face owner/repository."
            )
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, message, param="name")
        if is_offline(self._variables):
            if self.known(requested_name) is self.default and self.default.installed:
                return self.default  # Scripts for the first release pull `default`, which the former one satisfies.
            raise invalid_input("HF_HUB_OFFLINE is set, so nothing is downloaded. Unset it, and restart Hobgate.")
        active_pulls = [other for other in self._models.values() if other.pulling]
        if len(active_pulls) >= MAX_CONCURRENT_PULLS:
            raise GatewayError(
                ErrorCode.RATE_LIMITED, f"{MAX_CONCURRENT_PULLS} pulls are under way already.", retry_after=30
            )
        if not (model and model.entry):
            model = self._add(name, entry)
        model.folder = self._models_folder / folder_name(name)
        model.begin_pull(force=force)
        return model

    async def remove(self, name: str) -> LocalModel:
        """Delete a model that Hobgate pulled, or stop and discard its pull."""
        # During a pull of `default`, that name means the pull, and not the former default that still answers.
        model = self._models.get(look_up(name)[0])
        if not (model and model.pulling):
            model = await self.find(name)
        if model.folder.parent != self._models_folder:
            message = f"{model.name} is in {model.folder}, which Hobgate did not make. Delete that folder yourself."
            raise GatewayError(ErrorCode.INVALID_INPUT, message, status=409)
        if model.requests:
            raise GatewayError(ErrorCode.INVALID_INPUT, f"{model.name} is answering requests. Try later.", status=409)
        was_pulling = model.pulling
        await model.aclose()
        had_files = await asyncio.to_thread(_delete, model.folder)
        # A pull that is stopped early has written nothing yet.
        if not (had_files or was_pulling):
            raise GatewayError(ErrorCode.UNAVAILABLE_MODEL, f"{model.name} is not installed.", param="name")
        return model

    async def aclose(self) -> None:
        if self._watcher:
            self._watcher.cancel()
        for model in list(self._models.values()):
            await model.aclose()

    def _forget_absent_models(self) -> None:
        """Drop the models that are gone, except those of the catalog and the latest whose pulls failed."""
        absent = [
            name for name, model in self._models.items() if not (model.installed or model.pulling or model.loaded)
        ]
        failed = [name for name in absent if self._models[name].status().state == "failed"]
        kept = {*CATALOG, *failed[-MAX_REMEMBERED_FAILED_PULLS:]}
        for name in set(absent) - kept:
            del self._models[name]

    def _add(self, name: str, entry: CatalogEntry | None) -> LocalModel:
        folder = self._models_folder / folder_name(name)
        self._models[name] = LocalModel(name, entry, folder, self._variables, self._settings, self._before_load)
        return self._models[name]

    async def _before_load(self, size: int) -> None:
        """Make room for a model of `size` bytes, and start watching for idle models on the first load."""
        self._watcher = self._watcher or asyncio.create_task(self._unload_idle_models())
        await self._make_room(size + MIN_FREE_MEMORY_BYTES)

    async def _unload_idle_models(self) -> None:
        """Keep unloading the models that have been idle for too long, and others when memory runs short."""
        while True:
            await asyncio.sleep(min(self._settings.idle_seconds, _WATCH_SECONDS))
            for model in self._idle_models():
                if self.seconds_until_unload(model) < 0:
                    await model.unload()
            await self._make_room(MIN_FREE_MEMORY_BYTES)

    async def _make_room(self, size: int) -> None:
        """Unload idle models until `size` bytes of memory are free, or none is left."""
        for model in self._idle_models():
            if await asyncio.to_thread(free_memory) < size:
                await model.unload()

    def _idle_models(self) -> list[LocalModel]:
        """Return the loaded models that have no open request, the least recently used first."""
        idle = [model for model in self.loaded_models() if not model.requests]
        return sorted(idle, key=lambda model: model.last_used)


def _delete(folder: Path) -> bool:
    """Delete a model's folder and any partial download, and return whether there was either.

    Each folder is renamed first, so that half a model is never left under its name.
    """
    present = [path for path in (folder, sidecar_path(folder, "partial")) if path.exists()]
    try:
        for path in present:
            with FileLock(sidecar_path(folder, "lock"), timeout=2):
                renamed = path.rename(sidecar_path(folder, f"{secrets.token_hex(4)}.removed"))
            if renamed.is_symlink():
                renamed.unlink()
            else:
                shutil.rmtree(renamed)
    except Timeout:
        raise GatewayError(ErrorCode.INVALID_INPUT, "Another process is pulling this model.", status=409) from None
    except OSError as error:
        raise GatewayError(ErrorCode.PERMISSION_DENIED, f"{folder} cannot be removed: {error.strerror}.") from error
    return bool(present)
