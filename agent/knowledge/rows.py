"""This module finds the row of a table that a query names.

A passage holds many rows, so its words may match a query although no single row does. Embeddings hardly tell one
stretch of a list from another either.
"""

import math
import re
from collections import Counter
from itertools import pairwise
from typing import NamedTuple

from agent.knowledge.passages import Passage, with_header
from agent.knowledge.tables import find_tables, is_delimited
from bridges.text.words import STOP_WORDS

_TOKEN = re.compile(r"\d+(?:\.\d+)+|[^\W_]+")


class RowMatch(NamedTuple):
    row: str
    score: float


def match_rows(query: str, passages: dict[int, tuple[str, Passage]]) -> dict[int, RowMatch]:
    """Return the best row of each passage that has a matching one. A term counts for more the fewer rows have it."""
    query_terms = {term for term in _extract_terms(query) if term not in STOP_WORDS}
    matches = []
    for number, (path, passage) in passages.items():
        for table in find_tables(with_header(passage), delimited=is_delimited(path)):
            title_terms = _extract_terms(table.title)
            for row in table.rows:
                terms = _extract_terms(row)
                if terms & query_terms:
                    matches.append((number, row, (terms | title_terms) & query_terms, len(terms)))
    row_counts = Counter(term for _, _, terms, _ in matches for term in terms)
    best_rows: dict[int, RowMatch] = {}
    for number, row, terms, term_count in matches:
        weight = math.fsum(math.log(1 + len(matches) / row_counts[term]) for term in terms)
        # Of two rows with the same matches, the one that says less besides is the closer.
        score = weight - term_count / 1e6
        if number not in best_rows or score > best_rows[number].score:
            best_rows[number] = RowMatch(row.strip(), score)
    return best_rows


def _extract_terms(text: str) -> set[str]:
    """Return a text's words without plural endings, and each pair of neighbours. A decimal number is one word."""
    words = [_make_singular(word) for word in _TOKEN.findall(text.lower())]
    return {*words, *(f"{first} {second}" for first, second in pairwise(words))}


def _make_singular(word: str) -> str:
    return word.removesuffix("s") if len(word) > 3 and word not in STOP_WORDS else word
