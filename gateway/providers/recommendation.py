"""Where `auto:small` and `auto:heavy` lead. It is a file, so that every Hobgate with the same home sees it."""

import logging
from typing import TypeAlias

import msgspec

from adapters.files import replace_file
from gateway.config.settings import Settings

log = logging.getLogger(__name__)

Routes: TypeAlias = dict[str, list[str]]
AUTO_ALIASES = ("auto:small", "auto:heavy")
FILE, SPACE = "recommendation.json", "recommendation"


class _File(msgspec.Struct):
    bakeoff: str
    routes: Routes


class Recommendation:
    def __init__(self, settings: Settings) -> None:
        self.folder = settings.mirror_folder / SPACE if settings.database_url else settings.home
        self._file = self.folder / FILE
        self._stamp: tuple[int, int] | None = None
        self._routes: Routes = {}

    def routes(self) -> Routes:
        """The same object until the file changes. The look at the disk takes microseconds."""
        try:
            stamp = (status := self._file.stat()).st_mtime_ns, status.st_ino
        except OSError:
            stamp = None
        if stamp != self._stamp:
            self._stamp, self._routes = stamp, self._read() if stamp else {}
        return self._routes

    def save(self, bakeoff: str, small: list[str], heavy: list[str]) -> None:
        """It blocks."""
        routes = dict(zip(AUTO_ALIASES, (small, heavy), strict=True))
        replace_file(self._file, msgspec.json.encode(_File(bakeoff, routes)))

    def _read(self) -> Routes:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_File).routes
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s cannot be read (%s), so auto: means default. Run a bakeoff.", self._file, error)
            return {}
