"""Log probabilities in the shape that OpenAI, Ollama and their imitators share."""

import math
from typing import Any

from adapters.events import Candidate, TokenLogprob
from adapters.request import Json

_IMPOSSIBLE = -9999.0  # OpenAI's stand-in for minus infinity, which JSON lacks.


def read_logprobs(tokens: list[Json] | None) -> list[TokenLogprob] | None:
    return [
        TokenLogprob(*_candidate(token), [Candidate(*_candidate(other)) for other in token.get("top_logprobs") or ()])
        for token in tokens or ()
    ] or None


def _candidate(given: Json) -> tuple[str, float, Any]:
    logprob = given.get("logprob")
    is_number = logprob is not None and math.isfinite(logprob)
    return str(given["token"]), float(logprob or 0) if is_number else _IMPOSSIBLE, given.get("bytes")
