"""This module cuts and converts audio and video, and saves frames. It encodes anew, so a cut needs no key frame."""

import math
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import av
import numpy as np

from bridges.work import Json, WorkError, new_artifact
from bridges.work.pictures import PictureFilter, read_shown_size, to_shown_image
from bridges.work.recordings import Recording, Resampler, open_recording

MAX_OUTPUT_BYTES = 1_000_000_000
MAX_GIF_SIDE_PIXELS = 480
MAX_GIF_FRAMES_PER_SECOND = 15
MAX_NAME_CHARACTERS = 50
MIN_GAP_SECONDS = 0.1
"""A shorter jump in the times of a sound is taken for jitter."""
_VIDEO_TIME_BASE = Fraction(1, 90_000)
_TOLERANCE_SECONDS = 0.001
"""Matroska rounds its times to this."""
_FALLBACK_SAMPLE_RATE = 48_000
_FALLBACK_FRAME_RATE = 25
_COLOR_TAGS = ("colorspace", "color_range", "color_primaries", "color_trc")
_OPTIONS_BY_VIDEO_CODEC = {
    # With B-frames, an MP4 file whose frame rate varies states a wrong length.
    "libx264": {"preset": "veryfast", "crf": "20", "bf": "0"},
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
        name = "clip" if start or end else path.stem[:MAX_NAME_CHARACTERS]
        artifact = new_artifact(f"{name}.{format_name}")
        try:
            _transcode(recording, artifact, _FORMATS[format_name], start, end or math.inf)
        except BaseException:
            artifact.unlink()
            raise
    with av.open(str(artifact)) as clip:
        result = {"artifact": artifact.name, "start": start, "seconds": round((clip.duration or 0) / av.time_base, 2)}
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
        recording.check_time(second)
        if not shown:
            raise WorkError(f"{recording.name} has no frame at {second:g} s.")
        artifact = new_artifact(f"frame-at-{second:g}s.png")
        to_shown_image(shown, recording.video).save(artifact)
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
        recording.check_time(start)
        for writer in writers.values():
            writer.finish()
        if not any(writer.has_written for writer in writers.values()):
            raise WorkError(f"{recording.name} has nothing from {start:g} s on.", failure="missing_input")


def _encode(stream: Any, frame: Any) -> None:
    """Add a frame to the stream's file. None flushes the encoder."""
    stream.container.mux(stream.encode(frame))
    if Path(stream.container.name).stat().st_size > MAX_OUTPUT_BYTES:
        message = f"The result is over {MAX_OUTPUT_BYTES // 10**6:,} MB."
        raise WorkError(message, "Cut a shorter part.", "tool_error")


class _AudioWriter:
    """This class encodes the samples between two times, as mono or stereo. Gaps become silence."""

    def __init__(self, output: Any, source: Any, codec: str, start: float, end: float) -> None:
        self.source = source
        self.is_done = False
        self.has_written = False
        allowed_rates = av.Codec(codec, "w").audio_rates
        self._rate = source.rate
        if allowed_rates and source.rate not in allowed_rates:
            self._rate = _FALLBACK_SAMPLE_RATE
        self._layout = "mono" if source.channels == 1 else "stereo"
        self._resampler = Resampler(self._rate, self._layout)
        self._stream = output.add_stream(codec, rate=self._rate, layout=self._layout)
        self._start = start
        self._length = (end - start) * self._rate
        self._position = 0
        """This is the number of the next sample. It is negative before the start."""
        self._has_read = False

    def write(self, time: float, frame: Any) -> None:
        position = round((time - self._start) * self._rate)
        if not self._has_read:
            self._has_read = True
            self._position = min(position, 0)
            self._add_silence(position)
        elif position - self._position >= MIN_GAP_SECONDS * self._rate:
            self._add_silence(position)
        for piece in self._resampler.resample(frame):
            self._add(piece.to_ndarray())

    def finish(self) -> None:
        for piece in self._resampler.flush():
            self._add(piece.to_ndarray())
        _encode(self._stream, None)

    def _add_silence(self, end_position: int) -> None:
        while self._position < end_position and not self.is_done:
            count = min(end_position - self._position, self._rate)
            self._add(np.zeros((self._stream.channels, count), np.float32))

    def _add(self, samples: Any) -> None:
        """Encode those of the next samples that lie between the start and the end."""
        position = self._position
        count = samples.shape[1]
        self._position += count
        self.is_done = self._position >= self._length
        first = max(0, -position)
        last = round(min(count, self._length - position))
        if first >= last:
            return
        kept = av.AudioFrame.from_ndarray(samples[:, first:last].copy(), format="fltp", layout=self._layout)
        kept.sample_rate = self._rate
        kept.time_base = Fraction(1, self._rate)
        kept.pts = position + first
        _encode(self._stream, kept)
        self.has_written = True


class _VideoWriter:
    """This class encodes the frames between two times. They keep their own times, since the rate may vary."""

    def __init__(self, output: Any, recording: Recording, codec: str, start: float, end: float) -> None:
        self.source = recording.video
        self.is_done = False
        self.has_written = False
        self._recording = recording
        self._start = start
        self._end = end
        self._min_interval = _TOLERANCE_SECONDS
        if codec == "gif":
            self._min_interval = 1 / MAX_GIF_FRAMES_PER_SECOND - _TOLERANCE_SECONDS
        self._last_time = -math.inf
        self._shown: Any = None
        """This is the latest frame before the end."""
        self._rate = self.source.guessed_rate or self.source.average_rate or _FALLBACK_FRAME_RATE
        self._stream = output.add_stream(codec, rate=self._rate, options=_OPTIONS_BY_VIDEO_CODEC.get(codec, {}))
        self._stream.codec_context.time_base = _VIDEO_TIME_BASE
        self._stream.pix_fmt = "rgb8" if codec == "gif" else "yuv420p"
        first = recording.read_first_frame()
        size = self._choose_size(first, codec)
        self._stream.width, self._stream.height = size
        self._filter = PictureFilter(first, size, "rgb24" if codec == "gif" else "yuv420p")
        filtered = self._filter.apply(first)
        for tag in _COLOR_TAGS:
            # The frames of PyAV 15 lack some of the tags.
            value = getattr(filtered, tag, getattr(self.source.codec_context, tag))
            setattr(self._stream.codec_context, tag, value)

    def write(self, time: float, frame: Any) -> None:
        if time <= self._start + _TOLERANCE_SECONDS:
            self._shown = frame
            return
        self._add_first_frame()
        self.is_done = time >= self._end - _TOLERANCE_SECONDS
        if not self.is_done:
            self._shown = frame
            self._add(time - self._start)

    def finish(self) -> None:
        """Flush the encoder. A picture that stands still until the end is repeated there, so that it lasts."""
        self._add_first_frame()
        end = min(self._end, self._recording.seconds or self._end)
        final_time = end - self._start - 1 / self._rate
        if self._shown and final_time - self._last_time >= 1 / self._rate:
            self._add(final_time)
        _encode(self._stream, None)

    def _choose_size(self, frame: Any, codec: str) -> tuple[int, int]:
        """Return the upright size in square pixels. Its sides are even, as H.264 demands."""
        width, height = read_shown_size(frame, self.source)
        scale = min(1, MAX_GIF_SIDE_PIXELS / max(width, height)) if codec == "gif" else 1
        return math.ceil(width * scale / 2) * 2, math.ceil(height * scale / 2) * 2

    def _add_first_frame(self) -> None:
        """Encode the frame that is on the screen at the start. In a screen recording, it may be much older."""
        if self._shown and not self.has_written:
            self._add(0)

    def _add(self, time: float) -> None:
        if time - self._last_time < self._min_interval:
            return
        self._last_time = time
        frame = self._filter.apply(self._shown)
        frame.pts = round(time / _VIDEO_TIME_BASE)
        frame.time_base = _VIDEO_TIME_BASE
        frame.duration = round(1 / self._rate / _VIDEO_TIME_BASE)
        frame.pict_type = av.video.frame.PictureType.NONE
        _encode(self._stream, frame)
        self.has_written = True
