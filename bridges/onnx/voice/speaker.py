"""This module answers a request for speech, a sentence at a time.

It is the only module that imports piper-tts, which is under the GPL, and only a voice's worker imports it.
"""

import json
import re
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from piper import PiperConfig, PiperVoice

from bridges.onnx.cpu_session import open_cpu_session
from bridges.onnx.options import Options
from bridges.onnx.scheduler import Job, Send
from bridges.onnx.voice.encoder import AudioEncoder
from bridges.protocol import Audio, Done, Speak

MAX_PHRASE_PHONEMES = 300
"""A longer sentence is spoken in parts, because the model's memory grows with the square of its input."""
MAX_LINE_AUDIO_BYTES = 256 * 1024
_PAUSE_SECONDS = 0.1
_PEAK = 0.9
"""Each phrase is scaled to this peak, which leaves room for the overshoot of resampling and lossy codecs."""
_MIN_AUDIBLE_PEAK = 0.1
# espeak-ng would stop at a null, take other control characters for commands, and read `[[...]]` as phonemes.
_MARKUP = re.compile(r"[\x00-\x08\x0e-\x1f]|\[{2,}")


class Speaker:
    """This class holds one Piper voice."""

    def __init__(self, folder: Path, options: Options) -> None:
        (model_file,) = folder.glob("*.onnx")
        config = PiperConfig.from_dict(json.loads(model_file.with_suffix(".onnx.json").read_bytes()))
        self._voice = PiperVoice(session=open_cpu_session(model_file, options), config=config)

    def speak(self, request: Speak, send: Send) -> Job:
        """Send the audio of each phrase as soon as it is made. A text with nothing to say gives a short silence."""
        sample_rate = self._voice.config.sample_rate
        pause = np.zeros(int(_PAUSE_SECONDS * sample_rate), np.float32)
        with closing(AudioEncoder(request.format, sample_rate, request.speed)) as encoder:
            for sentence in self._voice.phonemize(_MARKUP.sub(" ", request.text)):
                for phrase in _split_into_phrases(sentence):
                    samples = np.concatenate([self._synthesize(phrase), pause])
                    _send_audio(request, encoder.encode(samples), send)
                    yield
            _send_audio(request, encoder.encode(pause) + encoder.finish(), send)
        send(Done(request.id))

    def _synthesize(self, phonemes: list[str]) -> NDArray[np.float32]:
        audio = self._voice.phoneme_ids_to_audio(self._voice.phonemes_to_ids(phonemes))
        samples = np.asarray(audio, np.float32)
        peak = max(float(np.abs(samples).max()), _MIN_AUDIBLE_PEAK)
        return samples * np.float32(_PEAK / peak)


def _split_into_phrases(phonemes: list[str]) -> Iterator[list[str]]:
    """Yield a sentence in parts that the model can take. A part ends at a comma, or else between words, if it can."""
    while len(phonemes) > MAX_PHRASE_PHONEMES:
        places = range(MAX_PHRASE_PHONEMES // 2, MAX_PHRASE_PHONEMES)
        commas = [place for place in places if phonemes[place] in ",;:"]
        spaces = [place for place in places if phonemes[place] == " "]
        end = max(commas or spaces or places) + 1
        yield phonemes[:end]
        phonemes = phonemes[end:]
    if phonemes:
        yield phonemes


def _send_audio(request: Speak, data: bytes, send: Send) -> None:
    for start in range(0, len(data), MAX_LINE_AUDIO_BYTES):
        send(Audio(request.id, data[start : start + MAX_LINE_AUDIO_BYTES]))
