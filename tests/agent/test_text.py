"""Text is split without loss, and is searched for file names in linear time."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.text import split_text, suffixes_in


@given(st.text("ab .\n#", max_size=300), st.integers(1, 50))
def test_pieces_lose_nothing(text, size):
    pieces = split_text(text, size)
    assert "".join(pieces) == text
    assert all(0 < len(piece) <= size for piece in pieces)


@pytest.mark.timeout(60)
def test_a_long_word_in_a_task_is_searched_once_for_file_names():
    assert suffixes_in("a-" * 200_000 + " see ./docs/a-b.md, -x.PY and .hidden.toml") == {".md", ".py", ".toml"}
