"""This module guesses the next tokens for speculative decoding, by finding the latest ones earlier in the text."""

import numpy as np

MIN_MATCH_TOKENS = 3
MAX_DRAFT_TOKENS = 16


def draft_tokens(tokens: list[int]) -> list[int]:
    """Return what followed the longest earlier occurrence of the last tokens.

    Each wrong token costs part of a step, so a longer match earns a longer draft.
    """
    history = np.array(tokens)
    # These are the positions at which an earlier occurrence of the last `match_length` tokens ends.
    match_ends = np.flatnonzero(history[:-1] == history[-1])
    match_length = 1
    while match_length < MAX_DRAFT_TOKENS + MIN_MATCH_TOKENS:
        longer = match_ends[match_ends >= match_length]
        if len(longer):
            longer = longer[history[longer - match_length] == history[-1 - match_length]]
        if not len(longer):
            break
        match_ends = longer
        match_length += 1
    if match_length < MIN_MATCH_TOKENS:
        return []
    start = int(match_ends[-1]) + 1
    draft_length = min(match_length - MIN_MATCH_TOKENS + 1, MAX_DRAFT_TOKENS)
    return tokens[start : start + draft_length]
