"""Each passage of a table has its header, and a search puts the row that it names first."""

import random
from itertools import product

import pytest

from agent.knowledge.tables import split_keeping_headers
from tests.support import documents

INGEST = "knowledge_ingest_workspace_docs"
HEADER = ("Item", "Stock", "Price")
NAMES = [" ".join(words) for words in product(("Steel", "Brass", "Nylon"), ("bolt", "nut"), map(str, range(1, 26)))]
ROWS = [(name, str(number * 7 % 25), f"{number * 11 % 25}.{number % 9 + 1}5") for number, name in enumerate(NAMES)]
MARKDOWN = "# Prices\n\n" + "".join(f"| {' | '.join(row)} |\n" for row in (HEADER, ["---"] * 3, *ROWS)) + "\nEnd.\n"
CSV = "Our prices\r\n" + "".join(f"{';'.join(row)}\r\n" for row in (HEADER, *ROWS))


def test_a_price_list_in_any_format_gives_the_right_row_first_under_its_header(start_agent, models_dir):
    agent = start_agent(env={"HOBGATE_MODELS_DIR": models_dir})
    files = {
        "a.md": MARKDOWN,
        "a.csv": CSV,
        "a.html": documents.html_table(HEADER, *ROWS),
        "a.docx": documents.word_table(HEADER, *ROWS),
        "a.xlsx": documents.workbook(HEADER, *ROWS),
    }
    for name, data in files.items():
        agent.write(name, data)
    assert agent.result(INGEST)["added"] == len(files)
    for name, _, price in ROWS[::13]:
        found = agent.result("kb_search", query=f"What is the price of the {name.lower()}?", k=20)
        assert {hit["path"] for hit in found[: len(files)]} == files.keys()
        assert all(name in hit["row"] and price in hit["row"] for hit in found[: len(files)])
        assert all("Stock" in hit["text"] for hit in found)
        assert [hit["score"] for hit in found] == sorted((hit["score"] for hit in found), reverse=True)
    assert agent.result("knowledge_get_doc", path="a.md") == MARKDOWN

    for method in ("both", "words", "meaning"):
        assert agent.result("kb_search", query="giraffe", method=method) == []
    near_miss = agent.result("kb_search", query="screws")[0]
    assert (near_miss["score"] < 0.7, near_miss["note"]) == (True, "No indexed document has these words: screws.")
    assert agent.result("kb_search", query="titanium bolts")[0]["note"].endswith(": titanium.")


def test_each_page_of_a_long_table_has_the_header(agent):
    agent.write("a.csv", "Item,Price\n" + "Steel bolt,1.25\n" * 20_000)
    assert agent.result("read_local_file", path="a.csv", page=2).startswith("Item,Price\nSteel bolt,1.25\n")
    assert agent.result(INGEST, path="a.csv")["added"] == 1
    assert agent.result("knowledge_get_doc", path="a.csv", page=2).count("Item,Price") == 1


@pytest.mark.parametrize("delimited", [False, True])
def test_the_chunks_of_any_text_join_into_that_text(delimited):
    chance = random.Random(0)
    pieces = ["| a | b |\n", "|---|---|\n", "# Title\n", "\n", "\r", '"', "a,b\n", "x" * 70, "word ", "\0", ";"]
    for _ in range(500):
        text = "".join(chance.choices(pieces, k=chance.randrange(40)))
        chunks = split_keeping_headers(text, 50, delimited=delimited)
        assert "".join(chunk.text for chunk in chunks) == text
        assert all(len(chunk.text.strip()) <= 100 for chunk in chunks)
