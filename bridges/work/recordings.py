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
_FORMATS_WITH_ESTIMATED_LENGTH = ("mp3", "aac")
"""FFmpeg may guess their length from the first bit rate, and be wrong several times over."""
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
        self.seconds: float | None = None
        """If the file does not tell its length, this is None until `decode` reaches the end."""
        if container.duration and container.format.name not in _FORMATS_WITH_ESTIMATED_LENGTH:
            self.seconds = container.duration / av.time_base
        self._container = container
        self._origin: float = (container.start_time or 0) / av.time_base

    def check_time(self, second: float) -> None:
        """Raise `WorkError` if the file is known to end before that time."""
        if self.seconds and second > self.seconds:
            message = f"{self.name} is {self.seconds:.2f} s long, so it has nothing at {second:g} s."
            raise WorkError(message, "Give an earlier time.", "missing_input")

    def read_first_frame(self) -> Any:
        """Return the video's first frame. Only a decoded frame tells how a player turns the picture."""
        with open_recording(str(self._path)) as copy:
            for _, frame in copy.decode([copy.video]):
                return frame
        raise WorkError(f"{self.name} holds no frames.")

    def decode(self, streams: list[Any], start: float = 0) -> Iterator[tuple[float, Any]]:
        """Yield each frame with its time, from some point at or before `start`. Call this only once."""
        end = 0.0
        for time, frame in self._decode_with_times(streams, start):
            end = max(end, time + float((frame.duration or 0) * (frame.time_base or 0)))
            yield time, frame
        self.seconds = self.seconds or end

    def _decode_with_times(self, streams: list[Any], start: float) -> Iterator[tuple[float, Any]]:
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


class Resampler:
    """This class gives sound one rate and layout, in planar floats. The source's own may change in mid-stream."""

    def __init__(self, rate: int, layout: str | None = None) -> None:
        self._rate = rate
        self._layout = layout
        self._source_format: tuple[str, str, int] | None = None
        self._resampler: Any = None

    def resample(self, frame: Any) -> list[Any]:
        pieces = []
        source_format = (frame.format.name, frame.layout.name, frame.sample_rate)
        if source_format != self._source_format:
            pieces = self.flush()
            self._source_format = source_format
            self._resampler = av.AudioResampler("fltp", self._layout, self._rate)
        return [*pieces, *self._resampler.resample(frame)]

    def flush(self) -> list[Any]:
        return list(self._resampler.resample(None)) if self._resampler else []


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
