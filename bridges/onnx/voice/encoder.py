"""This module encodes samples in the formats of OpenAI's Speech API, piece by piece."""

import io
from fractions import Fraction
from typing import NamedTuple

import av
import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 24_000
"""This is the rate of OpenAI's audio. A client that asks for `pcm` gets no header, and assumes it."""
_BIT_RATE = 64_000
_MIN_TEMPO = 0.5
"""FFmpeg's `atempo` filter slows audio down no further than this, so a lower speed takes two of them."""


class _Format(NamedTuple):
    container: str
    codec: str
    is_streamed: bool = True


_FORMATS = {
    "mp3": _Format("mp3", "libmp3lame"),
    "opus": _Format("ogg", "libopus"),
    "aac": _Format("adts", "aac"),
    # Common readers refuse a FLAC file whose header lacks the length, which is known only at the end.
    "flac": _Format("flac", "flac", is_streamed=False),
    "wav": _Format("wav", "pcm_s16le"),
    "pcm": _Format("s16le", "pcm_s16le"),
}


class _Output(io.BytesIO):
    """This buffer tells FFmpeg whether it may go back to complete a header."""

    def __init__(self, *, is_streamed: bool) -> None:
        super().__init__()
        self.is_streamed = is_streamed

    def seekable(self) -> bool:
        return not self.is_streamed

    def take(self) -> bytes:
        """Remove and return what has been written."""
        data = self.getvalue()
        self.seek(0)
        self.truncate()
        return data


class AudioEncoder:
    """This class changes the speed of mono audio without changing its pitch, and encodes it as one file."""

    def __init__(self, format_name: str, input_rate: int, speed: float) -> None:
        audio_format = _FORMATS[format_name]
        self._input_rate = input_rate
        self._sample_count = 0
        self._tempo = _build_tempo_filter(input_rate, speed)
        self._output = _Output(is_streamed=audio_format.is_streamed)
        # With `bitexact`, a WAV file has the plain header of 44 bytes that players of streams skip.
        options = {"fflags": "+bitexact", "flush_packets": "1"}
        self._container = av.open(self._output, "w", format=audio_format.container, container_options=options)
        stream = self._container.add_stream(audio_format.codec, rate=SAMPLE_RATE, layout="mono")
        assert isinstance(stream, av.AudioStream)
        stream.bit_rate = _BIT_RATE
        self._stream = stream

    def encode(self, samples: NDArray[np.float32]) -> bytes:
        """Take the next samples, and return the bytes of the file that are ready."""
        frame = av.AudioFrame.from_ndarray(samples[np.newaxis], format="flt", layout="mono")
        frame.sample_rate = self._input_rate
        frame.time_base = Fraction(1, self._input_rate)
        frame.pts = self._sample_count
        self._sample_count += len(samples)
        self._filter_and_encode(frame)
        return self._output.take() if self._output.is_streamed else b""

    def finish(self) -> bytes:
        """End the file, and return the rest of its bytes."""
        self._filter_and_encode(None)
        self._container.mux(self._stream.encode(None))
        self._container.close()
        return self._output.take()

    def close(self) -> None:
        self._container.close()

    def _filter_and_encode(self, frame: av.AudioFrame | None) -> None:
        """Pass a frame through the filter and the codec. None makes the filter give up what it holds."""
        self._tempo.push(frame)
        while True:
            try:
                filtered = self._tempo.pull()
            except (BlockingIOError, EOFError):
                return
            assert isinstance(filtered, av.AudioFrame)
            self._container.mux(self._stream.encode(filtered))


def _build_tempo_filter(sample_rate: int, speed: float) -> av.filter.Graph:
    """Return a filter for the speed. The voice's own control of length falls far short of high speeds."""
    graph = av.filter.Graph()
    nodes = [
        graph.add_abuffer(sample_rate=sample_rate, format="flt", layout="mono", time_base=Fraction(1, sample_rate))
    ]
    if speed < _MIN_TEMPO:
        nodes.append(graph.add("atempo", str(_MIN_TEMPO)))
        speed /= _MIN_TEMPO
    if speed != 1:
        nodes.append(graph.add("atempo", str(speed)))
    graph.link_nodes(*nodes, graph.add("abuffersink")).configure()
    return graph
