"""The recordings in a folder, as they are now. Every method blocks."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from adapters.errors import invalid_input
from adapters.limited import LimitExceeded, run_limited_blocking
from adapters.request import Json
from bridges.limited.patterns import first_full_match
from gateway.pipeline.recording.exchange import AgentEnvironment, Exchange, read_exchange
from gateway.pipeline.recording.normalizer import REDACTED, key_of, masked
from gateway.pipeline.recording.recorder import MOST_FILES


class RecordingIndex:
    def __init__(self, folder: Path, masks: Sequence[str]) -> None:
        self.folder = folder
        self.masks = list(masks)
        """Those of the settings, and those that any file was recorded with."""
        self.requests: dict[Path, Json] = {}
        self.problems: dict[Path, str] = {}
        self.circumstances: dict[str, AgentEnvironment] = {}
        self._own_masks = masks
        self._lock = threading.Lock()
        self._stamps: dict[Path, tuple[int, int]] = {}
        self._heads: dict[Path, Exchange] = {}
        self._files: dict[str, list[Path]] = {}

    def refresh(self) -> None:
        with self._lock:
            stamps = _stamps(self.folder)
            if stamps == self._stamps:
                return
            heads, problems = {}, {}
            for file in sorted(stamps):
                try:
                    is_known = file in self._heads and stamps[file] == self._stamps.get(file)
                    heads[file] = self._heads[file] if is_known else _head(file)
                except (ValueError, re.error) as error:
                    problems[file] = str(error)
            self._stamps = {}  # If the masks are too costly to apply, the next request must be told so too.
            self._heads, self.problems = heads, problems
            self._index()
            self._stamps = stamps

    def find(self, request: Json) -> tuple[Json, list[Path]]:
        """The request as it is compared, and its recordings in order."""
        self.refresh()
        files, key = self._files, key_of(request := masked(request, self.masks))
        if key not in files:
            key = _recorded_form(key, [one for one in files if REDACTED in one])
        return request, files.get(key, [])

    def _index(self) -> None:
        heads = self._heads
        self.masks = list(dict.fromkeys([*(mask for head in heads.values() for mask in head.masks), *self._own_masks]))
        self.requests = {file: masked(head.request, self.masks) for file, head in heads.items()}
        self.circumstances = {str(head.request.get("model")): head.agent for head in heads.values() if head.agent}
        files = defaultdict(list)
        for file in sorted(heads, key=lambda file: heads[file].repeat):
            files[key_of(self.requests[file])].append(file)
        self._files = dict(files)


def _unredacted_pattern(recorded: str) -> str:
    """Return a pattern for the requests that redaction could have turned into `recorded`."""
    pattern = re.escape(recorded)
    # Version 0.1.0 took all the text from a URL's scheme to the next @ for a login, quotes included.
    pattern = pattern.replace(re.escape(f"://{REDACTED}@"), r"://[^/\s@]+@")
    return pattern.replace(re.escape(REDACTED), r'[^\s"]+')


def _recorded_form(request: str, redacted: list[str]) -> str:
    """A key that was taken out of a recorded prompt is unknown here, and so is still in this request."""
    candidates = [one for one in redacted if request.startswith(one.partition(REDACTED)[0])]
    if not candidates:
        return request
    try:
        index = run_limited_blocking(first_full_match, list(map(_unredacted_pattern, candidates)), request)
    except LimitExceeded as error:
        raise invalid_input(f"Comparing this request with the recordings that had keys taken out {error}.") from None
    return request if index is None else candidates[index]


def _head(file: Path) -> Exchange:
    exchange = read_exchange(file)
    for mask in exchange.masks:
        re.compile(mask)
    return replace(exchange, reply=[])


def _stamps(folder: Path) -> dict[Path, tuple[int, int]]:
    files = (Path(place, name) for place, _, names in os.walk(folder) for name in names if name.endswith(".json"))
    stamps = {}
    for file in islice(files, MOST_FILES):
        try:
            stamps[file] = (status := file.stat()).st_mtime_ns, status.st_size
        except OSError:
            continue
    return stamps
