"""This module reads an audio or video file, with times that count from its start."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av

from bridges.media_files import open_container
from bridges.work import WorkError

_INDEXED_FORMATS = ("mov", "matroska")
"""In other formats, a seek may land after its target or between key frames."""
_SEEK_MARGIN_SECONDS = 1


class Recording:
    """This class holds an open file's main sound and picture. Either may be None."""

    def __init__(self, container: Any, path: Path) -> None:
        self.name = path.name
        self._path = path
        self.audio: Any = next(iter(container.streams.audio), None)
        # The cover of an album is stored as a video stream.
        cover = av.stream.Disposition.attached_pic
        pictures = [stream for stream in container.streams.video if not stream.disposition & cover]
        self.video: Any = next(iter(pictures), None)
        self.seconds: float | None = container.duration / av.time_base if container.duration else None
        self._container = container
        self._origin: float = (container.start_time or 0) / av.time_base

    def check_time(self, second: float) -> None:
        """Raise `WorkError` if the file says that it ends before that time."""
        if self.seconds and second > self.seconds:
            message = f"{self.name} is {self.seconds:.2f} s long, so it has nothing at {second:g} s."
            raise WorkError(message, "Give an earlier time.", "missing_input")

    def read_rotation(self) -> int:
        """Return the degrees by which a player turns the picture anticlockwise. Only a decoded frame tells them."""
        with open_recording(str(self._path)) as copy:
            return next((int(frame.rotation) for _, frame in copy.decode([copy.video])), 0)

    def decode(self, streams: list[Any], start: float = 0) -> Iterator[tuple[float, Any]]:
        """Yield each frame with its time, from some point at or before `start`. Call this only once."""
        if start > _SEEK_MARGIN_SECONDS and self._container.format.name.startswith(_INDEXED_FORMATS):
            self._container.seek(int((self._origin + start - _SEEK_MARGIN_SECONDS) * av.time_base))
        # AVI stores no times, and FFmpeg's guesses are out of order where frames refer to later ones.
        counts_frames = self._container.format.name == "avi" and self.video and self.video.codec_context.has_b_frames
        frame_count = 0
        for frame in self._container.decode(*streams):
            if counts_frames and isinstance(frame, av.VideoFrame):
                yield float(frame_count / self.video.average_rate), frame
                frame_count += 1
            else:
                yield (frame.time or 0) - self._origin, frame


@contextmanager
def open_recording(file: str) -> Iterator[Recording]:
    """Open a file, and turn FFmpeg's errors while it is open into `WorkError`."""
    path = Path(file)
    with path.open("rb") as source:
        try:
            container = open_container(source)
        except (av.FFmpegError, OSError):
            raise WorkError(f"{path.name} is damaged, or is no audio or video of a known kind.") from None
        try:
            with container:
                yield Recording(container, path)
        except av.FFmpegError as error:
            raise WorkError(f"FFmpeg failed on {path.name}, which may be damaged: {error.strerror}.") from None
