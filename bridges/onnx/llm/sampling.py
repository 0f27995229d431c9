"""This module chooses a token from logits, with OpenAI's parameters and no others."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from bridges.onnx.engine.engine import Sequence, Work
from bridges.protocol import Generate

MIN_SAMPLING_TEMPERATURE = 1e-5


class Sampler:
    """A sampler picks the tokens of one choice."""

    def __init__(self, chat: Generate, choice: int) -> None:
        self._chat = chat
        self._random = np.random.default_rng(None if chat.seed is None else [choice, chat.seed % 2**64])
        self._counts: Counter[int] = Counter()

    def pick(self, logits: NDArray[np.float32]) -> int:
        scores = self._apply_penalties(logits)
        # The default is greedy. Even at its card's 0.2, SmolLM2-360M declines to name the capital of
        # France one time in eight.
        temperature = self._chat.temperature or 0
        if temperature < MIN_SAMPLING_TEMPERATURE:
            token = int(scores.argmax())
        else:
            token = self._draw(np.exp((scores - scores.max()) / temperature))
        self._counts[token] += 1
        return token

    def _apply_penalties(self, logits: NDArray[np.float32]) -> NDArray[np.float64]:
        scores = logits.astype(np.float64)
        presence = self._chat.presence_penalty
        frequency = self._chat.frequency_penalty
        if self._counts and (presence or frequency):
            scores[list(self._counts)] -= presence + frequency * np.array(list(self._counts.values()))
        return scores

    def _draw(self, weights: NDArray[np.float64]) -> int:
        """Draw a token at random, in proportion to its weight, from those that `top_p` leaves."""
        top_p = self._chat.top_p
        tokens = np.arange(len(weights)) if top_p is None or top_p >= 1 else _find_nucleus(weights, top_p)
        totals = np.cumsum(weights[tokens])
        return int(tokens[np.searchsorted(totals, (1 - self._random.random()) * totals[-1])])


def _find_nucleus(weights: NDArray[np.float64], top_p: float) -> NDArray[np.intp]:
    """Return the fewest tokens whose probabilities add up to `top_p`."""
    total = weights.sum()
    # All the tokens under this floor add up to less than 1 - top_p, so they need no sorting.
    floor = min(weights.max(), (1 - top_p) * total / len(weights))
    candidates = np.flatnonzero(weights >= floor)
    ranked = candidates[np.argsort(-weights[candidates], kind="stable")]
    return ranked[: np.searchsorted(np.cumsum(weights[ranked]), top_p * total) + 1]


def log_probabilities(logits: NDArray[np.float32]) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - float(logits.max())
    return shifted - float(np.log(np.exp(shifted).sum()))


def log_odds(logits: NDArray[np.float32], tokens: list[int]) -> float:
    """Return the log odds that the next token is one of `tokens`."""
    scores = log_probabilities(logits)
    return float(np.logaddexp.reduce(scores[tokens]) - np.log(np.exp(np.delete(scores, tokens)).sum() + 1e-300))


def log_likelihoods(sequence: Sequence, before: list[int], tokens: list[int]) -> Work[list[float]]:
    """Return the log probability of each of `tokens`, given `before` and the tokens that precede it."""
    scores = []
    for position, token in enumerate(tokens):
        logits = yield from sequence.logits_after(before + tokens[:position], tokens[position:-1])
        scores.append(float(log_probabilities(logits)[token]))
    return scores


def most_likely(scores: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """Return the `count` tokens with the highest scores, best first."""
    best = np.argpartition(-scores, min(count, len(scores) - 1))[:count]
    return best[np.argsort(-scores[best])]
