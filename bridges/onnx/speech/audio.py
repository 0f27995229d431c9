"""This module turns a sound file into the spectrogram that Whisper reads."""

import io
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bridges.media_files import open_container
from bridges.protocol import BridgeError

SAMPLE_RATE = 16_000
WINDOW_SAMPLES = 30 * SAMPLE_RATE
_FRAME_SAMPLES = 400
_HOP_SAMPLES = 160
_INT16_SCALE = 32768
MAX_AUDIO_HOURS = 4


def decode_audio(data: bytes) -> Iterator[NDArray[np.int16]]:
    """Yield the file's audio as mono samples at `SAMPLE_RATE`, a piece at a time."""
    import av

    resampler = av.AudioResampler("s16", "mono", SAMPLE_RATE)
    sample_count = 0
    try:
        with open_container(io.BytesIO(data)) as container:
            for frame in container.decode(container.streams.audio[0]):
                for piece in resampler.resample(frame):
                    sample_count += piece.samples
                    if sample_count > MAX_AUDIO_HOURS * 3600 * SAMPLE_RATE:
                        raise BridgeError("invalid_input", f"The audio is over {MAX_AUDIO_HOURS} hours long. Split it.")
                    yield piece.to_ndarray()[0]
            yield from (piece.to_ndarray()[0] for piece in resampler.resample(None))
    except (av.FFmpegError, IndexError, ValueError):
        raise BridgeError("invalid_input", "The file is damaged, or holds no audio of a known kind.") from None


def spectrogram(samples: NDArray[np.int16], filters: NDArray[np.float32]) -> Any:
    """Return 3,000 frames of log-mel energies for one window, which is first padded with silence."""
    window = np.pad(samples / _INT16_SCALE, (0, WINDOW_SAMPLES - len(samples)))
    signal = np.pad(window, _FRAME_SAMPLES // 2, "reflect")
    frames = np.lib.stride_tricks.sliding_window_view(signal, _FRAME_SAMPLES)[:-1:_HOP_SAMPLES]
    hann_window = np.hanning(_FRAME_SAMPLES + 1)[:-1]
    power = np.abs(np.fft.rfft(frames * hann_window)) ** 2
    energies = np.log10(np.maximum(power @ filters.T, 1e-10))
    # Whisper was trained on a range of 8 powers of ten, shifted and scaled to lie near -1 to 1.
    clipped = np.maximum(energies, energies.max() - 8)
    return ((clipped + 4) / 4).astype(np.float32)
