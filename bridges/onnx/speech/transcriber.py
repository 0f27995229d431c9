"""This module transcribes audio one window at a time.

Each window begins where the last whole segment ended, so that no word is cut.
"""

import json
import zlib
from collections.abc import Generator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.scheduler import Job, Send
from bridges.onnx.speech.audio import SAMPLE_RATE, WINDOW_SAMPLES, decode_audio, spectrogram
from bridges.onnx.speech.network import Array, KVCache, Network
from bridges.protocol import BridgeError, Done, Heard, Span, Transcribe

_SAMPLES_PER_TIMESTAMP = SAMPLE_RATE // 50
"""This many samples lie between one timestamp token and the next."""
MAX_HINT_CHARACTERS = 2000
MIN_WINDOW_SAMPLES = SAMPLE_RATE // 10
_PIECES_PER_STEP = 1000
MAX_WINDOW_TOKENS = 220
# These thresholds are those of the Whisper paper, section 4.5.
_TEMPERATURES = (0, 0.2, 0.4, 0.6, 0.8, 1)
MAX_COMPRESSION_RATIO = 2.4
MIN_MEAN_LOGPROB = -1
MAX_SILENCE_PROBABILITY = 0.6


class _Segment(NamedTuple):
    """A segment is a stretch of speech. Its times count samples from the start of its window."""

    start: int
    end: int
    text: str


class Transcriber:
    """This class holds a loaded Whisper model. Its generators yield often, so that other requests get their turn."""

    def __init__(self, folder: Path) -> None:
        self._network = Network(folder)
        self._vocabulary = Vocabulary(folder / "tokenizer.json")
        config = json.loads((folder / "generation_config.json").read_bytes())
        self._config = config
        self._filters = np.array(
            json.loads((folder / "preprocessor_config.json").read_bytes())["mel_filters"], np.float32
        )
        self._languages = {name.strip("<|>"): token for name, token in config["lang_to_id"].items()}
        self._start_token = config["decoder_start_token_id"]
        self._end_token = config["eos_token_id"]
        self._no_speech_token = config["no_timestamps_token_id"] - 1
        self._first_timestamp = config["no_timestamps_token_id"] + 1

    def transcribe(self, request: Transcribe, send: Send) -> Job:
        """Send the request's transcript. If it names no language, the first window with speech decides."""
        language = self._language_code(request.language)
        samples = yield from _read_samples(request.audio)
        hint = self._hint_tokens(request.prompt)
        spans: list[Span] = []
        offset = 0
        while offset < len(samples) - MIN_WINDOW_SAMPLES:
            window = samples[offset : offset + WINDOW_SAMPLES]
            cache = yield from self._network.encode(spectrogram(window, self._filters))
            logprobs = _log_softmax(self._network.logits([self._start_token], dict(cache)))
            window_language = language or max(self._languages, key=lambda code: logprobs[self._languages[code]])
            task_token = self._config["task_to_id"]["transcribe"]
            prompt = [*hint, self._start_token, self._languages[window_language], task_token]
            silence = float(np.exp(logprobs[self._no_speech_token]))
            tokens, mean_logprob = yield from self._decode(prompt, cache, silence)
            is_silent = silence > MAX_SILENCE_PROBABILITY and mean_logprob < MIN_MEAN_LOGPROB
            if is_silent or not window.any():
                offset += WINDOW_SAMPLES
                continue
            segments, consumed_samples = self._split_segments(tokens, len(window))
            for segment in segments:
                start_seconds = (offset + segment.start) / SAMPLE_RATE
                end_seconds = (offset + segment.end) / SAMPLE_RATE
                spans.append(Span(start_seconds, end_seconds, segment.text, mean_logprob, silence))
            language = window_language
            offset += consumed_samples
        send(Heard(request.id, spans, language or None, len(samples) / SAMPLE_RATE))
        send(Done(request.id))

    def _language_code(self, language: str | None) -> str | None:
        """Return Whisper's code for a tag such as `en-GB`, or raise `BridgeError` for an unknown language."""
        if not language:
            return None
        code = language.lower().replace("_", "-").partition("-")[0]
        if code and code not in self._languages:
            raise BridgeError("invalid_input", f"Whisper knows no language '{code[:20]}'. Give a code such as en.")
        return code

    def _hint_tokens(self, prompt: str | None) -> list[int]:
        """Return the tokens that present the end of the client's prompt as earlier speech."""
        if not prompt:
            return []
        tokens = self._vocabulary.encode(f" {prompt.strip()[-MAX_HINT_CHARACTERS:]}")
        if not tokens:
            return []
        return [self._config["prev_sot_token_id"], *tokens[-MAX_WINDOW_TOKENS:]]

    def _decode(
        self, prompt: list[int], encoder_cache: KVCache, silence: float
    ) -> Generator[None, None, tuple[list[int], float]]:
        """Return one window's tokens and their mean log probability.

        An attempt that repeats itself or is improbable is made again at a higher temperature.
        """
        random = np.random.default_rng(0)
        for temperature in _TEMPERATURES:
            cache = dict(encoder_cache)
            tokens: list[int] = []
            total_logprob = 0.0
            while len(tokens) < MAX_WINDOW_TOKENS and tokens[-1:] != [self._end_token]:
                new_tokens = tokens[-1:] if tokens else prompt
                logprobs = self._apply_timestamp_rules(self._network.logits(new_tokens, cache), tokens)
                scores = logprobs
                if temperature:  # Taking the largest score after adding Gumbel noise samples the distribution.
                    scores = logprobs + temperature * random.gumbel(size=len(logprobs))
                tokens.append(int(np.argmax(scores)))
                total_logprob += float(logprobs[tokens[-1]])
                yield
            text = self._to_text(tokens).encode()
            mean_logprob = total_logprob / len(tokens)
            is_repetitive = len(text) > MAX_COMPRESSION_RATIO * len(zlib.compress(text))
            if not is_repetitive and (mean_logprob >= MIN_MEAN_LOGPROB or silence > MAX_SILENCE_PROBABILITY):
                break
        return [token for token in tokens if token != self._end_token], mean_logprob

    def _apply_timestamp_rules(self, logits: Array, tokens: list[int]) -> Array:
        """Return log probabilities under the rule that each text stands between two times that never go back.

        The vocabulary holds text tokens, the end token, other special tokens and timestamps, in that order.
        """
        first_timestamp = self._first_timestamp
        timestamps = [token for token in tokens if token >= first_timestamp]
        logits[self._config["suppress_tokens"]] = -np.inf
        logits[self._end_token + 1 : first_timestamp] = -np.inf
        if not tokens:  # A window opens with an early timestamp.
            logits[:first_timestamp] = -np.inf
            logits[first_timestamp + self._config["max_initial_timestamp_index"] + 1 :] = -np.inf
        elif tokens[-1] < first_timestamp:  # A segment must end later than it began.
            logits[first_timestamp : timestamps[-1] + 1] = -np.inf
        elif len(tokens) > 1 and tokens[-2] < first_timestamp:  # A segment has closed, so text cannot follow.
            logits[: self._end_token] = -np.inf
            logits[first_timestamp : timestamps[-1]] = -np.inf
        else:  # A segment has opened, so a timestamp cannot follow.
            logits[first_timestamp:] = -np.inf
        logprobs = _log_softmax(logits)
        # A timestamp is forced if all timestamps together are likelier than any other token.
        if np.exp(logprobs[first_timestamp:]).sum() > np.exp(logprobs[:first_timestamp].max()):
            logits[:first_timestamp] = -np.inf
            return _log_softmax(logits)
        return logprobs

    def _split_segments(self, tokens: list[int], window_size: int) -> tuple[list[_Segment], int]:
        """Split tokens at their timestamps. Return the segments, and how many samples later the next window starts."""
        segments = []
        start = 0
        text_tokens: list[int] = []
        for token in tokens:
            if token < self._first_timestamp:
                text_tokens.append(token)
                continue
            time = min((token - self._first_timestamp) * _SAMPLES_PER_TIMESTAMP, window_size)
            if text_tokens:
                segments.append(_Segment(start, time, self._to_text(text_tokens)))
            start = time
            text_tokens = []
        is_closed = len(tokens) > 1 and tokens[-1] >= self._first_timestamp > tokens[-2]
        # A full window can end in the middle of a word, even where the model closes its last segment.
        ends_in_last_second = len(segments) > 1 and segments[-1].end > WINDOW_SAMPLES - SAMPLE_RATE
        if window_size == WINDOW_SAMPLES and is_closed and ends_in_last_second:
            return segments[:-1], max(segments[-2].end, _SAMPLES_PER_TIMESTAMP)
        if segments and not is_closed and segments[-1].end >= SAMPLE_RATE:
            return segments, segments[-1].end
        if text_tokens:
            segments.append(_Segment(start, window_size, self._to_text(text_tokens)))
        return segments, WINDOW_SAMPLES

    def _to_text(self, tokens: list[int]) -> str:
        pieces = [self._vocabulary.bytes_of(token) for token in tokens if token < self._end_token]
        return b"".join(pieces).decode(errors="replace")


def _read_samples(audio: bytes) -> Generator[None, None, Array]:
    """Return all the samples of a sound file, yielding now and then while it is decoded."""
    pieces = [np.zeros(0, np.int16)]
    for piece in decode_audio(audio):
        pieces.append(piece)
        if len(pieces) % _PIECES_PER_STEP == 0:
            yield
    return np.concatenate(pieces)


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max()
    return shifted - np.log(np.exp(shifted).sum())
