"""Transcribes window after window. Each begins where the last whole segment ended, so no word is cut."""

import json
import zlib
from collections.abc import Generator
from pathlib import Path

import numpy as np

from bridges.onnx.llm.vocabulary import Vocabulary
from bridges.onnx.scheduler import Job, Send
from bridges.onnx.speech.audio import SAMPLE_RATE, WINDOW_SAMPLES, decode_audio, spectrogram
from bridges.onnx.speech.network import Array, KVCache, Network
from bridges.protocol import BridgeError, Done, Heard, Span, Transcribe

_SAMPLES_PER_TIMESTAMP = SAMPLE_RATE // 50
"""Samples from one timestamp token to the next."""
MAX_WINDOW_TOKENS = 220
# The thresholds of the Whisper paper, section 4.5.
_TEMPERATURES = (0, 0.2, 0.4, 0.6, 0.8, 1)
MAX_COMPRESSION_RATIO, MIN_MEAN_LOGPROB, MAX_SILENCE_PROBABILITY = 2.4, -1, 0.6


class Transcriber:
    def __init__(self, folder: Path) -> None:
        self._network, self._vocabulary = Network(folder), Vocabulary(folder / "tokenizer.json")
        self._config = config = json.loads((folder / "generation_config.json").read_bytes())
        self._filters = np.array(
            json.loads((folder / "preprocessor_config.json").read_bytes())["mel_filters"], np.float32
        )
        self._languages = {name.strip("<|>"): token for name, token in config["lang_to_id"].items()}
        self._start_token, self._end_token = config["decoder_start_token_id"], config["eos_token_id"]
        self._first_timestamp = config["no_timestamps_token_id"] + 1

    def transcribe(self, request: Transcribe, send: Send) -> Job:
        language = request.language and request.language.lower().replace("_", "-").partition("-")[0]
        if language and language not in self._languages:
            raise BridgeError("invalid_input", f"Whisper knows no language '{language[:20]}'. Give a code such as en.")
        pieces = [np.zeros(0, np.int16)]
        for piece in decode_audio(request.audio):
            pieces.append(piece)
            if len(pieces) % 1000 == 0:
                yield
        samples, spans, at = np.concatenate(pieces), list[Span](), 0
        hint = (
            self._vocabulary.encode(f" {request.prompt.strip()[-2000:]}")[-MAX_WINDOW_TOKENS:] if request.prompt else []
        )
        while at < len(samples) - SAMPLE_RATE // 10:
            window, used = samples[at : at + WINDOW_SAMPLES], WINDOW_SAMPLES
            memory = yield from self._network.encode(spectrogram(window, self._filters))
            logprobs = _log_softmax(self._network.logits([self._start_token], dict(memory)))
            likeliest = language or max(self._languages, key=lambda code: logprobs[self._languages[code]])
            prompt = [self._config["prev_sot_token_id"], *hint] * bool(hint)
            prompt += [self._start_token, self._languages[likeliest], self._config["task_to_id"]["transcribe"]]
            silence = float(np.exp(logprobs[self._first_timestamp - 2]))
            tokens, mean_logprob = yield from self._decode(prompt, memory, silence)
            if window.any() and not (silence > MAX_SILENCE_PROBABILITY and mean_logprob < MIN_MEAN_LOGPROB):
                found, used = self._split_segments(tokens, len(window))
                spans += [
                    Span((at + a) / SAMPLE_RATE, (at + b) / SAMPLE_RATE, text, mean_logprob, silence)
                    for a, b, text in found
                ]
                language = likeliest
            at += used
        send(Heard(request.id, spans, language or None, len(samples) / SAMPLE_RATE))
        send(Done(request.id))

    def _decode(
        self, prompt: list[int], heard: KVCache, silence: float
    ) -> Generator[None, None, tuple[list[int], float]]:
        """The tokens and their mean log probability. A try that loops or is unsure is made again, more at random."""
        chance = np.random.default_rng(0)
        for temperature in _TEMPERATURES:
            memory, tokens, total = dict(heard), list[int](), 0.0
            while len(tokens) < MAX_WINDOW_TOKENS and tokens[-1:] != [self._end_token]:
                logprobs = self._apply_timestamp_rules(self._network.logits(tokens[-1:] or prompt, memory), tokens)
                tokens.append(
                    int(
                        np.argmax(
                            logprobs + temperature * chance.gumbel(size=len(logprobs)) if temperature else logprobs
                        )
                    )
                )
                total += float(logprobs[tokens[-1]])
                yield
            text, mean_logprob = self._to_text(tokens).encode(), total / len(tokens)
            if len(text) <= MAX_COMPRESSION_RATIO * len(zlib.compress(text)) and (
                mean_logprob >= MIN_MEAN_LOGPROB or silence > MAX_SILENCE_PROBABILITY
            ):
                break
        return [token for token in tokens if token != self._end_token], mean_logprob

    def _apply_timestamp_rules(self, logits: Array, tokens: list[int]) -> Array:
        """Log probabilities, under the rule that each text stands between two times that never go back."""
        zero, times = self._first_timestamp, [token for token in tokens if token >= self._first_timestamp]
        logits[self._config["suppress_tokens"]] = logits[self._end_token + 1 : zero] = -np.inf
        if not tokens:
            logits[:zero] = logits[zero + self._config["max_initial_timestamp_index"] + 1 :] = -np.inf
        elif tokens[-1] < zero:
            logits[zero : times[-1] + 1] = -np.inf
        elif len(tokens) > 1 and tokens[-2] < zero:
            logits[: self._end_token] = logits[zero : times[-1]] = -np.inf
        else:
            logits[zero:] = -np.inf
        logprobs = _log_softmax(logits)
        if np.exp(logprobs[zero:]).sum() > np.exp(logprobs[:zero].max()):
            logits[:zero] = -np.inf
            return _log_softmax(logits)
        return logprobs

    def _split_segments(self, tokens: list[int], size: int) -> tuple[list[tuple[int, int, str]], int]:
        """Each as two samples and a text, and how much of the window is done with."""
        found, start, words = [], 0, list[int]()
        for token in tokens:
            if token < self._first_timestamp:
                words.append(token)
                continue
            time = min((token - self._first_timestamp) * _SAMPLES_PER_TIMESTAMP, size)
            found += [(start, time, self._to_text(words))] * bool(words)
            start, words = time, []
        is_closed = len(tokens) > 1 and tokens[-1] >= self._first_timestamp > tokens[-2]
        # A full window can end in the middle of a word, even where the model closes its last segment.
        if size == WINDOW_SAMPLES and is_closed and len(found) > 1 and found[-1][1] > WINDOW_SAMPLES - SAMPLE_RATE:
            return found[:-1], max(found[-2][1], _SAMPLES_PER_TIMESTAMP)
        if found and not is_closed and found[-1][1] >= SAMPLE_RATE:
            return found, found[-1][1]
        return found + [(start, size, self._to_text(words))] * bool(words), WINDOW_SAMPLES

    def _to_text(self, tokens: list[int]) -> str:
        return b"".join(self._vocabulary.bytes_of(token) for token in tokens if token < self._end_token).decode(
            errors="replace"
        )


def _log_softmax(logits: Array) -> Array:
    shifted = logits - logits.max()
    return shifted - np.log(np.exp(shifted).sum())
