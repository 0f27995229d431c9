"""Guesses the next tokens from an earlier place where the same ones came."""

import numpy as np

_SHORTEST_MATCH = 3
_LONGEST_DRAFT = 16


def draft_tokens(tokens: list[int]) -> list[int]:
    """A wrong token costs a part of a step, so the guess is only as long as the evidence for it."""
    history = np.array(tokens)
    ends, matched = np.flatnonzero(history[:-1] == history[-1]), 1
    while len(ends) and matched < _LONGEST_DRAFT + _SHORTEST_MATCH:
        longer = ends[ends >= matched]
        longer = longer[history[longer - matched] == history[-1 - matched]] if len(longer) else longer
        if not len(longer):
            break
        ends, matched = longer, matched + 1
    if not len(ends) or matched < _SHORTEST_MATCH:
        return []
    start = int(ends[-1]) + 1
    return tokens[start : start + min(matched - _SHORTEST_MATCH + 1, _LONGEST_DRAFT)]
