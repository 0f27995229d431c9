"""This module loads the settings again and puts them in force, in this process and in its workers."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from adapters.errors import ErrorCode, GatewayError
from gateway.agents.mcp_config import McpConfig, read_mcp_config
from gateway.config.changes import (
    differing_keys,
    name_changes,
    name_overridden,
    name_restart_changes,
    with_fixed_settings,
)
from gateway.config.files import ConfigError
from gateway.config.mistakes import without_folders, without_values
from gateway.config.settings import Settings, load_from_sources
from gateway.config.snapshot import FileTexts, FileVersions, Snapshot, read_versions
from gateway.service.lingering import MAX_LINGERING_MODELS
from gateway.service.models import Models
from gateway.service.state import find_secrets

if TYPE_CHECKING:
    from gateway.service import Service

log = logging.getLogger(__name__)

MAX_LOAD_SECONDS = 30
MAX_LOGGED_NAMES = 50
OVERRIDDEN_NOTICE = "A flag or a variable beats these settings of the files, which may need a restart without it"

ShareTexts: TypeAlias = Callable[[FileTexts], Awaitable[None]]
"""This function returns once every worker has the settings that these texts give."""


class TooManyVersions(GatewayError):
    """The files may be right, but they must wait until some earlier settings have no more requests."""

    def __init__(self) -> None:
        message = f"Requests still use {MAX_LINGERING_MODELS} earlier versions of the settings. Try again later."
        super().__init__(ErrorCode.RATE_LIMITED, message)


@dataclass(frozen=True)
class _Loaded:
    settings: Settings
    models: Models
    mcp: McpConfig
    needs_restart: list[str]
    overridden: list[str]


class Reloader:
    """This class replaces a service's settings, one reload at a time, and remembers how the last one went."""

    def __init__(self, service: "Service") -> None:
        self._service = service
        self.initial = service.settings
        self.versions: FileVersions = self.initial.snapshot.versions
        """This holds the files as the last reload found them, whether or not they were right."""
        self.needs_restart: list[str] = []
        """This names the settings that the files have changed, but that keep their values until a restart."""
        self.overridden = name_overridden(self.initial)
        """This names the settings whose values in the files give way to a flag or a variable."""
        self.public_problem: str | None = None
        """This says why the files are not in force, in words that anyone may read."""
        self.share_texts: ShareTexts | None = None
        self._lock = asyncio.Lock()

    def list_files(self) -> list[Path]:
        """Return the paths that settings are read from, or would be if a file were there."""
        return list(self.versions)

    async def reload(self, only_at: FileVersions | None = None) -> list[str]:
        """Read the files, put them in force everywhere, and return the names of what has changed.

        Raise `GatewayError` if that fails. The old settings then stay in force. With `only_at`, nothing is done
        unless the files still have those versions once they are read.
        """
        async with self._lock:
            snapshot = Snapshot(previous=self._service.settings.snapshot)
            versions_before = self.versions
            try:
                async with asyncio.timeout(MAX_LOAD_SECONDS):
                    versions_before = await asyncio.to_thread(read_versions, self.versions)
                    loaded = await asyncio.to_thread(self._read_and_build, snapshot)
                    if only_at and only_at != await asyncio.to_thread(read_versions, only_at):
                        return []
            except TimeoutError:
                message = f"The settings files were not read within {MAX_LOAD_SECONDS} s."
                self.report(message)
                raise GatewayError(ErrorCode.TIMEOUT, message) from None
            except TooManyVersions as error:
                self.report(error.message)
                raise
            except Exception as error:
                # The files after the faulty one were not reached, and are still to be watched.
                self.versions = versions_before | snapshot.versions
                raise self._report_mistake(error) from None
            self.versions = snapshot.versions
            self.public_problem = None
            changed = self._apply_and_log(loaded) if loaded else []
            if loaded and self.share_texts:
                await self.share_texts(snapshot.texts)
            log.info("The settings are reloaded. Changed: %s.", _join_names(changed) or "nothing")
            if self.needs_restart:
                log.warning("These settings change only with a restart: %s.", _join_names(self.needs_restart))
            if self.overridden:
                log.warning("%s: %s.", OVERRIDDEN_NOTICE, _join_names(self.overridden))
            return changed

    async def adopt(self, texts: FileTexts) -> None:
        """Put in force the files that the first process has read. A further worker calls this in place of `reload`."""
        loaded = await asyncio.to_thread(self._read_and_build, Snapshot(texts))
        if loaded:
            self._service.replace_settings(loaded.settings, loaded.models, loaded.mcp)

    def report(self, problem: str) -> None:
        """Say in the log and in `/health` why the files are not in force."""
        public_problem = without_folders(problem, self.versions)
        if public_problem != self.public_problem:
            log.error("The settings are not reloaded, and the old ones stay in force. %s", problem)
        self.public_problem = public_problem

    def _report_mistake(self, error: Exception) -> GatewayError:
        if isinstance(error, ConfigError):
            problem = without_values(str(error), self._service.state.redact)
        else:
            # The text of an unexpected error may quote a value.
            problem = f"The settings cannot be loaded ({type(error).__name__}). `hobgate doctor` shows the cause."
        self.public_problem = None  # Each attempt is logged, even if its mistake is the same.
        self.report(problem)
        return GatewayError(ErrorCode.INVALID_INPUT, f"The old settings stay in force. {problem}")

    def _read_and_build(self, snapshot: Snapshot) -> _Loaded | None:
        """Build what the files describe, without using it yet. Return None if they are those in force. This blocks."""
        service = self._service
        written = load_from_sources(self.initial.sources, snapshot, running_home=self.initial.home)
        service.state.redact.add(find_secrets(written, providers=()))
        settings = with_fixed_settings(written, self.initial)
        mcp = read_mcp_config(settings)
        if snapshot.texts == service.settings.snapshot.texts:
            return None
        if service.lingering.is_full:
            raise TooManyVersions
        models = Models(settings, service.state, previous=service.latest_models)
        return _Loaded(settings, models, mcp, name_restart_changes(self.initial, written), name_overridden(written))

    def _apply_and_log(self, loaded: _Loaded) -> list[str]:
        """Put the settings in force, log what they let leave the machine, and return the names of what changed."""
        service = self._service
        old = service.latest_models
        changed = name_changes(service.settings, loaded.settings)
        changed += [f"mcp.{name}" for name in differing_keys(service.background.mcp.servers, loaded.mcp.servers)]
        service.replace_settings(loaded.settings, loaded.models, loaded.mcp)
        self.needs_restart = loaded.needs_restart
        self.overridden = loaded.overridden
        _log_exposure(old, loaded.models)
        loaded.models.warn_of_unknown_prefixes()
        return changed


def _log_exposure(old: Models, new: Models) -> None:
    """Log each change to what may leave the machine. One that lets more leave is a warning."""
    if str(new.gate) != str(old.gate):
        is_wider = not old.gate.open_for_all and (new.gate.open_for_all or not new.gate.open_for <= old.gate.open_for)
        level = logging.WARNING if is_wider else logging.INFO
        log.log(level, "The gate to remote models is now %s. It was %s.", new.gate, old.gate)
    for prefix, provider in new.names.providers.items():
        was_remote = prefix in old.names.providers and old.names.providers[prefix].remote
        if was_remote and provider.endpoints and not provider.remote:
            log.warning("The provider '%s' now counts as local, so the gate no longer applies to it.", prefix)
    old_privacy = old.privacy.settings
    new_privacy = new.privacy.settings
    exposed = [kind for kind in old_privacy.kinds if kind not in new_privacy.kinds]
    if set(old_privacy.terms) - set(new_privacy.terms):
        exposed.append("some of your terms")
    if exposed:
        log.warning("No longer kept from remote models: %s.", ", ".join(exposed))


def _join_names(names: list[str]) -> str:
    text = ", ".join(names[:MAX_LOGGED_NAMES])
    return f"{text} and {len(names) - MAX_LOGGED_NAMES} more" if len(names) > MAX_LOGGED_NAMES else text
