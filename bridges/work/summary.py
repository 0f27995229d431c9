"""This module summarises a text with no model, by choosing some of its sentences."""

import math
import re
from collections import Counter
from pathlib import Path

from bridges.text.words import extract_terms

MAX_SENTENCE_CHARACTERS = 400
MAX_TITLE_CHARACTERS = 59
_TYPICAL_SENTENCE_CHARACTERS = 150
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])|\n\s*\n|\n(?=\s*(?:[#*|-]|def |class ))")


def extract(file: str, characters: int) -> str:
    """Return a summary of about `characters` characters.

    It has the text's opening, and one sentence from each equal section of the rest. That sentence is the one with the
    most of the text's recurring words, of which those that the summary already holds count for less.
    """
    sentences = _split_sentences(Path(file).read_text("utf-8"))
    if sum(map(len, sentences)) <= characters:
        return "\n".join(sentences)
    counts = Counter(term for sentence in sentences for term in extract_terms(sentence) if not term.isdigit())
    weights = {term: math.log(1 + count) for term, count in counts.items()}
    opening_length = 2 if len(sentences[0]) <= MAX_TITLE_CHARACTERS else 1  # A title alone says little.
    chosen = sentences[:opening_length]
    rest = sentences[opening_length:]
    section_count = min(len(rest), max(characters // _TYPICAL_SENTENCE_CHARACTERS - opening_length, 1))

    def score(sentence: str) -> float:
        terms = extract_terms(sentence)
        return sum(weights.get(term, 0) for term in terms) / math.sqrt(len(terms) + 8)

    for index in range(section_count):
        start = index * len(rest) // section_count
        end = (index + 1) * len(rest) // section_count
        best = max(rest[start:end], key=score)
        chosen.append(best)
        for term in extract_terms(best) & weights.keys():
            weights[term] /= 4
    return "\n".join(chosen)


def _split_sentences(text: str) -> list[str]:
    """Return the text's distinct sentences in order. A very long one is cut into several."""
    sentences = []
    for piece in _SENTENCE_BREAK.split(text):
        sentence = " ".join(piece.split())
        for start in range(0, len(sentence), MAX_SENTENCE_CHARACTERS):
            sentences.append(sentence[start : start + MAX_SENTENCE_CHARACTERS])
    return list(dict.fromkeys(sentences))
