"""Where `auto:small` and `auto:heavy` lead. It is a file, so that every Hobgate with the same home sees it."""

import logging
import secrets
from pathlib import Path
from typing import TypeAlias

import msgspec

log = logging.getLogger(__name__)

Routes: TypeAlias = dict[str, list[str]]
AUTOMATIC = ("auto:small", "auto:heavy")


class _File(msgspec.Struct):
    bakeoff: str
    routes: Routes


class Recommendation:
    def __init__(self, home: Path) -> None:
        self._file = home / "recommendation.json"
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
        draft = self._file.with_name(f".{secrets.token_hex(8)}.tmp")
        draft.write_bytes(msgspec.json.encode(_File(bakeoff, dict(zip(AUTOMATIC, (small, heavy), strict=True)))))
        draft.replace(self._file)

    def _read(self) -> Routes:
        try:
            return msgspec.json.decode(self._file.read_bytes(), type=_File).routes
        except (OSError, msgspec.DecodeError) as error:
            log.warning("%s cannot be read (%s), so auto: means default. Run a bakeoff.", self._file, error)
            return {}
