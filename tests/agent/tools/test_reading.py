"""A search says which files it left out, and where the words of a missing phrase are."""

import json

from agent.tools.reading import MAX_FILE_BYTES
from tests.support.agent import call


def test_a_search_reports_a_file_that_is_too_large_and_no_binary_one(agent):
    agent.write("large.txt", b"a" * (MAX_FILE_BYTES + 1))
    agent.write("the game is over.bin", b"\0\1\2\0\0\0\xff")
    assert agent.result("search_files", query="marmalade") == [
        "… not searched: large.txt is over 20 MB.",
        "notes.txt:1: The word is marmalade.",
    ]


def test_a_run_whose_phrase_is_nowhere_is_told_where_its_words_are(agent):
    run = agent.run(call("search_files", query="key marmalade"), "Found.")
    assert json.loads(run["steps"][0]["observation"]) == [
        '… only the word "marmalade" is in notes.txt:1: The word is marmalade.'
    ]
    assert agent.result("search_files", query="key marmalade") == []
