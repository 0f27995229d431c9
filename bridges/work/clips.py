"""This module cuts and converts audio and video, and saves frames. It encodes anew, so a cut needs no key frame."""

import math
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from bridges.work import Json, WorkError, new_artifact
from bridges.work.recordings import Recording, open_recording

MAX_OUTPUT_BYTES = 1_000_000_000
MAX_GIF_SIDE_PIXELS = 480
MAX_GIF_FRAMES_PER_SECOND = 15
_VIDEO_TIME_BASE = Fraction(1, 90_000)
_TOLERANCE_SECONDS = 0.001
"""Matroska rounds its times to this."""
_FALLBACK_SAMPLE_RATE = 48_000
_OPTIONS_BY_VIDEO_CODEC = {
    "libx264": {"preset": "veryfast", "crf": "20"},
    "libvpx-vp9": {"deadline": "realtime", "cpu-used": "6", "crf": "30", "b": "0"},
}


class _Format(NamedTuple):
    audio_codec: str | None
    video_codec: str | None = None


_FORMATS = {
    "mp3": _Format("libmp3lame"),
    "wav": _Format("pcm_s16le"),
    "flac": _Format("flac"),
    "m4a": _Format("aac"),
    "ogg": _Format("libopus"),
    "opus": _Format("libopus"),
    "mp4": _Format("aac", "libx264"),
    "mov": _Format("aac", "libx264"),
    "mkv": _Format("aac", "libx264"),
    "webm": _Format("libopus", "libvpx-vp9"),
    "gif": _Format(None, "gif"),
}


def convert(file: str, start: float, end: float, format_name: str) -> Json:
    """Save the part from `start` to `end` as an artifact. An `end` of 0 stands for the end of the file."""
    if end and end <= start:
        raise WorkError(f"The end, {end:g} s, is not after the start, {start:g} s.")
    path = Path(file)
    with open_recording(file) as recording:
        recording.check_time(start)
        if format_name == "same":
            format_name = _choose_format(path, recording)
        artifact = new_artifact(f"{path.stem}.{format_name}" if not (start or end) else f"clip.{format_name}")
        try:
            _transcode(recording, artifact, _FORMATS[format_name], start, end or math.inf)
        except BaseException:
            artifact.unlink()
            raise
    with open_recording(str(artifact)) as clip:
        result = {"artifact": artifact.name, "start": start, "seconds": round(clip.seconds or 0, 2)}
    if recording.seconds and end > recording.seconds:
        result["note"] = f"{path.name} ends at {recording.seconds:.2f} s."
    return result


def save_frames(file: str, times: list[float]) -> Json:
    """Save the frame that is on the screen at each time as a PNG artifact, upright and at full size."""
    with open_recording(file) as recording:
        if not recording.video:
            raise WorkError(f"{recording.name} holds no video.")
        recording.check_time(max(times))
    return {"frames": [_save_frame(file, second) for second in dict.fromkeys(times)]}


def _save_frame(file: str, second: float) -> Json:
    with open_recording(file) as recording:
        shown = None
        for time, frame in recording.decode([recording.video], second):
            if shown and time > second + _TOLERANCE_SECONDS:
                break
            shown = frame
        if not shown:
            raise WorkError(f"{recording.name} has no frame at {second:g} s.")
        artifact = new_artifact(f"frame-at-{second:g}s.png")
        shown.to_image().rotate(shown.rotation, expand=True).save(artifact)
    return {"second": second, "artifact": artifact.name}


def _choose_format(path: Path, recording: Recording) -> str:
    """Return the file's own format if it can be written, and otherwise a common one."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix in _FORMATS:
        return suffix
    return "mp4" if recording.video else "wav"


def _transcode(recording: Recording, artifact: Path, target: _Format, start: float, end: float) -> None:
    with av.open(str(artifact), "w") as output:
        writers: dict[type, _AudioWriter | _VideoWriter] = {}
        if target.video_codec and recording.video:
            writers[av.VideoFrame] = _VideoWriter(output, recording, target.video_codec, start, end)
        if target.audio_codec and recording.audio:
            writers[av.AudioFrame] = _AudioWriter(output, recording.audio, target.audio_codec, start, end)
        if not writers:
            raise WorkError(f"{recording.name} holds no {'sound' if target.audio_codec else 'video'}.")
        for time, frame in recording.decode([writer.source for writer in writers.values()], start):
            writers[type(frame)].write(time, frame)
            if all(writer.is_done for writer in writers.values()):
                break
            if artifact.stat().st_size > MAX_OUTPUT_BYTES:
                message = f"The result is over {MAX_OUTPUT_BYTES // 10**6:,} MB."
                raise WorkError(message, "Cut a shorter part.", "tool_error")
        for writer in writers.values():
            writer.finish()
        if not any(writer.has_written for writer in writers.values()):
            raise WorkError(f"{recording.name} has nothing from {start:g} s on.", failure="missing_input")


class _AudioWriter:
    """This class encodes the samples between two times, as mono or stereo."""

    def __init__(self, output: Any, source: Any, codec: str, start: float, end: float) -> None:
        self.source = source
        self.is_done = False
        self.has_written = False
        allowed_rates = av.Codec(codec, "w").audio_rates
        self._rate = source.rate
        if allowed_rates and source.rate not in allowed_rates:
            self._rate = _FALLBACK_SAMPLE_RATE
        self._layout = "mono" if source.channels == 1 else "stereo"
        self._resampler = av.AudioResampler("fltp", self._layout, self._rate)
        self._output = output
        self._stream = output.add_stream(codec, rate=self._rate, layout=self._layout)
        self._start = start
        self._length = (end - start) * self._rate
        self._position: int | None = None
        """This is the number of the next sample. It is negative before the start."""

    def write(self, time: float, frame: Any) -> None:
        if self._position is None:
            self._position = round((time - self._start) * self._rate)
        self._encode(frame)

    def finish(self) -> None:
        self._encode(None)
        self._output.mux(self._stream.encode(None))

    def _encode(self, frame: Any) -> None:
        for piece in self._resampler.resample(frame):
            position = self._position or 0
            self._position = position + piece.samples
            self.is_done = self._position >= self._length
            first = max(0, -position)
            last = round(min(piece.samples, self._length - position))
            if first >= last:
                continue
            samples = piece.to_ndarray()[:, first:last].copy()
            kept = av.AudioFrame.from_ndarray(samples, format="fltp", layout=self._layout)
            kept.sample_rate = self._rate
            kept.time_base = Fraction(1, self._rate)
            kept.pts = position + first
            self._output.mux(self._stream.encode(kept))
            self.has_written = True


class _VideoWriter:
    """This class encodes the frames between two times. They keep their own times, since the rate may vary."""

    def __init__(self, output: Any, recording: Recording, codec: str, start: float, end: float) -> None:
        self.source = recording.video
        self.is_done = False
        self.has_written = False
        self._output = output
        self._start = start
        self._end = end
        self._min_interval = 1 / MAX_GIF_FRAMES_PER_SECOND if codec == "gif" else _TOLERANCE_SECONDS
        self._last_time = -math.inf
        self._frame_before_start: Any = None
        self._rotation = recording.read_rotation()
        rate = self.source.guessed_rate or self.source.average_rate
        self._stream = output.add_stream(codec, rate=rate, options=_OPTIONS_BY_VIDEO_CODEC.get(codec, {}))
        self._stream.codec_context.time_base = _VIDEO_TIME_BASE
        self._stream.pix_fmt = "rgb8" if codec == "gif" else "yuv420p"
        self._stream.width, self._stream.height = self._choose_size(codec)

    def write(self, time: float, frame: Any) -> None:
        if time <= self._start + _TOLERANCE_SECONDS:
            self._frame_before_start = frame
            return
        self._encode_first_frame()
        self.is_done = time >= self._end - _TOLERANCE_SECONDS
        if not self.is_done:
            self._encode(time - self._start, frame)

    def finish(self) -> None:
        self._encode_first_frame()
        self._output.mux(self._stream.encode(None))

    def _choose_size(self, codec: str) -> tuple[int, int]:
        """Return the upright size in square pixels. Its sides are even, as H.264 demands."""
        width = self.source.width * float(self.source.sample_aspect_ratio or 1)
        height = self.source.height
        if self._rotation % 180:
            width, height = height, width
        scale = min(1, MAX_GIF_SIDE_PIXELS / max(width, height)) if codec == "gif" else 1
        return math.ceil(width * scale / 2) * 2, math.ceil(height * scale / 2) * 2

    def _encode_first_frame(self) -> None:
        """Encode the frame that is on the screen at the start. In a screen recording, it may be much older."""
        if self._frame_before_start:
            self._encode(0, self._frame_before_start)
            self._frame_before_start = None

    def _encode(self, time: float, frame: Any) -> None:
        if time - self._last_time < self._min_interval:
            return
        self._last_time = time
        if self._rotation:
            upright = np.rot90(frame.to_ndarray(format="rgb24"), self._rotation // 90)
            frame = av.VideoFrame.from_ndarray(upright.copy(), format="rgb24")
        frame.pts = round(time / _VIDEO_TIME_BASE)
        frame.time_base = _VIDEO_TIME_BASE
        frame.pict_type = av.video.frame.PictureType.NONE
        self._output.mux(self._stream.encode(frame))
        self.has_written = True
