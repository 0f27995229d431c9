"""This module stores the models that a bakeoff recommends for `auto:small` and `auto:heavy`.

The recommendation is a file, so that every Hobgate with the same home sees it.
"""

import logging
from typing import TypeAlias

import msgspec

from adapters.files import replace_file
from gateway.config.settings import Settings

log = logging.getLogger(__name__)

Routes: TypeAlias = dict[str, list[str]]
"""This maps each automatic alias to its models, with the best first."""
AUTO_ALIASES = ("auto:small", "auto:heavy")
FILE = "recommendation.json"
SPACE = "recommendation"
"""A cluster shares the file under this name in its mirror."""


class _RecommendationFile(msgspec.Struct):
    bakeoff: str
    routes: Routes


class Recommendation:
    """This class reads and writes the recommendation's file, and notices when another process replaces it."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.mirror_folder / SPACE if settings.database_url else settings.home
        self._file = self.folder / FILE
        self._file_version: tuple[int, int] | None = None
        self._routes: Routes = {}

    def routes(self) -> Routes:
        """Return the recommended routes, which are the same object until the file changes.

        The check for a change is one `stat`, which takes microseconds and so may run on the event loop.
        """
        file_version = self._read_file_version()
        if file_version != self._file_version:
            self._routes = self._read_routes() if file_version else {}
            self._file_version = file_version
        return self._routes

    def save(self, bakeoff: str, small: list[str], heavy: list[str]) -> None:
        """Replace the file with a bakeoff's recommendation. The write blocks, so call this in a thread."""
        routes = dict(zip(AUTO_ALIASES, (small, heavy), strict=True))
        replace_file(self._file, msgspec.json.encode(_RecommendationFile(bakeoff, routes)))

    def _read_file_version(self) -> tuple[int, int] | None:
        """Return a value that changes whenever the file is written or replaced, or None if there is no file."""
        try:
            status = self._file.stat()
        except OSError:
            return None
        return status.st_mtime_ns, status.st_ino

    def _read_routes(self) -> Routes:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_RecommendationFile).routes
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s cannot be read (%s), so auto: means default. Run a bakeoff.", self._file, error)
            return {}
