"""These tests cover what surrounds the model that finds names: words, windows and spans."""

import random

import pytest

from bridges.onnx.names.spans import Part, join_parts
from bridges.onnx.names.words import CONTEXT_TOKENS, MAX_WINDOW_TOKENS, MAX_WORD_TOKENS, Word, split_into_windows


def count_tokens(words):
    return sum(len(word.ids) for word in words)


@pytest.mark.parametrize("seed", range(10))
def test_each_word_is_judged_once_with_context_on_both_sides(seed):
    chance = random.Random(seed)
    longest = chance.choice([1, 3, MAX_WORD_TOKENS])
    words = [Word(n, n + 1, (0,) * chance.randint(1, longest), True) for n in range(chance.randint(1, 900))]
    judged = []
    for held, positions in split_into_windows(words):
        judged += [held[position] for position in positions]
        assert count_tokens(held) <= MAX_WINDOW_TOKENS
        assert held[0] == words[0] or count_tokens(held[: positions.start]) >= CONTEXT_TOKENS
        assert held[-1] == words[-1] or count_tokens(held[positions.stop :]) >= CONTEXT_TOKENS
    assert judged == words


@pytest.mark.parametrize(
    ("text", "labelled", "expected"),
    [
        ("Ask Ada B. Quill now", {"Ada": 0.9, "Quill": 0.3}, ["Ada B. Quill"]),
        ("Ask J. R. Quill now", {"Quill": 0.9}, ["J. R. Quill"]),
        ("Ask Ada-Mae Quill-Ross now", {"Mae": 0.9, "Quill": 0.9}, ["Ada-Mae Quill-Ross"]),
        ("Ask Ada. Quill knows", {"Ada": 0.9, "Quill": 0.9}, ["Ada", "Quill"]),
        ("Ada\r\nQuill\u2028Ross", {"Ada": 0.9, "Quill": 0.9, "Ross": 0.9}, ["Ada", "Quill", "Ross"]),
        ("Ask Ada Quill now", {"Ada": 0.5, "Quill": 0.5}, []),
        ("Ada.Quill@example.com", {"Ada": 0.9, "Quill": 0.9}, []),
    ],
)
def test_parts_join_into_whole_names(text, labelled, expected):
    parts = [Part(text.index(word), text.index(word) + len(word), odds) for word, odds in labelled.items()]
    assert [text[start:end] for start, end in join_parts(text, parts)] == expected
