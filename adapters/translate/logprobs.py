"""This module reads log probabilities in the shape that OpenAI, Ollama and compatible servers share."""

import math

from adapters.events import Candidate, TokenLogprob
from adapters.request import Json

_MINUS_INFINITY = -9999.0  # JSON has no infinity, and OpenAI sends this number in its place.


def read_logprobs(entries: list[Json] | None) -> list[TokenLogprob] | None:
    """Return a provider's list of tokens as `TokenLogprob` values, or None if the list is missing or empty."""
    if not entries:
        return None
    tokens = []
    for entry in entries:
        chosen = _read_candidate(entry)
        alternatives = [_read_candidate(alternative) for alternative in entry.get("top_logprobs") or ()]
        tokens.append(TokenLogprob(chosen.token, chosen.logprob, chosen.bytes, alternatives))
    return tokens


def _read_candidate(entry: Json) -> Candidate:
    logprob = entry.get("logprob")
    if logprob is None or not math.isfinite(logprob):
        logprob = _MINUS_INFINITY
    # `or 0` turns a negative zero into a plain one.
    return Candidate(str(entry["token"]), float(logprob or 0), entry.get("bytes"))
