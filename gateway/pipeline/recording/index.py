"""This module finds the recordings of a request in a folder, and follows changes to that folder."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import TypeAlias

from msgspec.structs import replace

from adapters.errors import invalid_input
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from bridges.limited.patterns import first_full_match
from gateway.pipeline.recording.exchange import MAX_FILES, AgentEnvironment, Exchange, read_exchange
from gateway.pipeline.recording.normalizer import REDACTED, apply_masks, to_match_key, without_tools

FileVersion: TypeAlias = tuple[int, int]
"""A file's version is its time of modification in nanoseconds, and its size in bytes."""


class RecordingIndex:
    """This class keeps the requests of a folder's recordings in memory, without their replies. Its methods block."""

    def __init__(self, folder: Path, masks: Sequence[str]) -> None:
        self.folder = folder
        self.masks = list(masks)
        """This list holds the masks of the settings, and those that any of the files was recorded with."""
        self.requests: dict[Path, Json] = {}
        """This table holds each file's request, with all the masks applied."""
        self.problems: dict[Path, str] = {}
        """This table says why each unreadable file cannot be read."""
        self.agent_environments: dict[str, AgentEnvironment] = {}
        """This table holds what the agent knew when it asked each model, by the model's name."""
        self._configured_masks = masks
        self._lock = threading.Lock()
        self._versions: dict[Path, FileVersion] = {}
        self._exchanges: dict[Path, Exchange] = {}
        self._files_by_key: dict[str, list[Path]] = {}
        self._agent_files_by_key: dict[str, list[Path]] = {}
        """This table holds the agent's recordings again, under keys that leave out the tools that were offered."""

    def refresh(self) -> None:
        """Bring the index up to date with the folder, reading only the files that are new or have changed."""
        with self._lock:
            versions = _read_versions(self.folder)
            if versions == self._versions:
                return
            exchanges = {}
            problems = {}
            for file in sorted(versions):
                if file in self._exchanges and versions[file] == self._versions.get(file):
                    exchanges[file] = self._exchanges[file]
                    continue
                try:
                    exchanges[file] = _read_without_reply(file)
                except (ValueError, re.error) as error:
                    problems[file] = str(error)
            self._exchanges = exchanges
            self.problems = problems
            # Rebuilding raises if the masks are too costly. The next request must then try again, and be told so too.
            self._versions = {}
            self._rebuild_tables()
            self._versions = versions

    def find(self, request: Json, *, by_agent: bool = False) -> tuple[Json, list[Path]]:
        """Return the request with the masks applied, and the files that recorded it, in the order of recording.

        The agent's tools differ between versions and machines. So a request of the agent's that has no exact match
        takes the agent's recordings that differ from it only in the tools that were offered.
        """
        self.refresh()
        masked_request = apply_masks(request, self.masks)
        files = _look_up(masked_request, self._files_by_key)
        if by_agent and not files:
            files = _look_up(without_tools(masked_request), self._agent_files_by_key)
        return masked_request, files

    def list_agent_requests(self, model: str) -> list[tuple[Json, AgentEnvironment]]:
        """Return the agent's recorded requests for the model, with the masks applied, and what shaped each."""
        with self._lock:
            found = []
            for file, request in self.requests.items():
                exchange = self._exchanges.get(file)
                if exchange and exchange.agent and request.get("model") == model:
                    found.append((request, exchange.agent))
            return found

    def _rebuild_tables(self) -> None:
        """Derive the masks, the requests and the agent's environments from the exchanges that were read."""
        exchanges = self._exchanges
        masks = []
        agent_environments = {}
        for exchange in exchanges.values():
            masks += exchange.masks
            if exchange.agent:
                agent_environments[str(exchange.request.get("model"))] = exchange.agent
        self.masks = list(dict.fromkeys([*masks, *self._configured_masks]))
        self.requests = {file: apply_masks(exchange.request, self.masks) for file, exchange in exchanges.items()}
        self.agent_environments = agent_environments
        files_by_key = defaultdict(list)
        for file in sorted(exchanges, key=lambda file: exchanges[file].repeat):
            files_by_key[to_match_key(self.requests[file])].append(file)
        self._files_by_key = dict(files_by_key)
        # Where recordings differ only in their tools, one of the agent that checks its answers is the newer.
        agent_files_by_key: dict[str, list[Path]] = {}
        for files in files_by_key.values():
            environment = exchanges[files[0]].agent
            if environment:
                key = to_match_key(without_tools(self.requests[files[0]]))
                if environment.checks_answer or key not in agent_files_by_key:
                    agent_files_by_key[key] = files
        self._agent_files_by_key = agent_files_by_key


def _look_up(request: Json, files_by_key: dict[str, list[Path]]) -> list[Path]:
    """Return the files under the request's match key, or under one that differs only in a redacted secret."""
    key = to_match_key(request)
    if key not in files_by_key:
        redacted_keys = [recorded for recorded in files_by_key if REDACTED in recorded]
        key = _find_redacted_key(key, redacted_keys) or key
    return files_by_key.get(key, [])


def _find_redacted_key(key: str, redacted_keys: list[str]) -> str | None:
    """Return the recorded match key that differs from `key` only where a secret was redacted, or None.

    A replaying server does not know the secrets of the server that recorded, so they are still in its request.
    """
    candidates = []
    for recorded in redacted_keys:
        text_before_secret = recorded.partition(REDACTED)[0]
        if key.startswith(text_before_secret):
            candidates.append(recorded)
    if not candidates:
        return None
    patterns = [_unredacted_pattern(recorded) for recorded in candidates]
    try:
        index = run_limited_blocking(first_full_match, patterns, key)
    except LimitExceeded as error:
        raise invalid_input(f"Comparing this request with the recordings that had keys taken out {error}.") from None
    return None if index is None else candidates[index]


def _unredacted_pattern(recorded: str) -> str:
    """Return a pattern for the requests that redaction could have turned into `recorded`."""
    pattern = re.escape(recorded)
    # Version 0.1.0 took all the text from a URL's scheme to the next @ for a login, quotes included.
    pattern = pattern.replace(re.escape(f"://{REDACTED}@"), r"://[^/\s@]+@")
    return pattern.replace(re.escape(REDACTED), r'[^\s"]+')


def _read_without_reply(file: Path) -> Exchange:
    """Read a recording and drop its reply, to save memory. Raise `re.error` if one of its masks is invalid."""
    exchange = read_exchange(file)
    for mask in exchange.masks:
        re.compile(mask)
    return replace(exchange, reply=[])


def _read_versions(folder: Path) -> dict[Path, FileVersion]:
    """Return the version of each recording under the folder. A file that vanishes meanwhile is left out."""
    versions = {}
    for file in islice(_walk_json_files(folder), MAX_FILES):
        try:
            status = file.stat()
        except OSError:
            continue
        versions[file] = (status.st_mtime_ns, status.st_size)
    return versions


def _walk_json_files(folder: Path) -> Iterator[Path]:
    for directory, _, names in os.walk(folder):
        for name in names:
            if name.endswith(".json"):
                yield Path(directory, name)
