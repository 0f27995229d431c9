"""A summary with no model."""

import math
import re
from collections import Counter
from pathlib import Path

from bridges.text.words import terms_of

_LONGEST_SENTENCE, _USUAL_SENTENCE = 400, 150
_BREAK = re.compile(r"(?<=[.!?])\s+|(?<=[。\uff01\uff1f])|\n\s*\n|\n(?=\s*(?:[#*|-]|def |class ))")


def extract(file: str, characters: int) -> str:
    """The opening, and from each stretch the sentence with most of the text's recurring words that are yet unsaid."""
    pieces = (" ".join(piece.split()) for piece in _BREAK.split(Path(file).read_text("utf-8")))
    step = _LONGEST_SENTENCE
    sentences = list(dict.fromkeys(piece[n : n + step] for piece in pieces for n in range(0, len(piece), step)))
    if sum(map(len, sentences)) <= characters:
        return "\n".join(sentences)
    counts = Counter(term for sentence in sentences for term in terms_of(sentence) if not term.isdigit())
    weights = {term: math.log(1 + count) for term, count in counts.items()}
    opening = 2 if len(sentences[0]) < 60 else 1  # A title alone says little.
    chosen, rest = sentences[:opening], sentences[opening:]
    stretches = min(len(rest), max(characters // _USUAL_SENTENCE - opening, 1))

    def worth(sentence: str) -> float:
        terms = terms_of(sentence)
        return sum(weights.get(term, 0) for term in terms) / math.sqrt(len(terms) + 8)

    for number in range(stretches):
        chosen.append(max(rest[number * len(rest) // stretches : (number + 1) * len(rest) // stretches], key=worth))
        weights |= {term: weights[term] / 4 for term in terms_of(chosen[-1]) if term in weights}
    return "\n".join(chosen)
