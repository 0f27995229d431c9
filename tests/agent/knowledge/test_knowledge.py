import sqlite3
from contextlib import closing

import pytest

from tests.support import documents
from tests.support.agent import call

INGEST = "knowledge_ingest_workspace_docs"


def paths(agent, query):
    return [found["path"] for found in agent.result("kb_search", query=query)]


def test_ingest_is_incremental_drops_deleted_files_and_respects_ignores(agent):
    agent.result(INGEST)  # The server is shared, so its index may hold the files of an earlier test.
    files = {
        "docs/a.md": "Filler line.\n" * 200 + "\n# Otters\nOtters hold hands.\n",
        "docs/.gitignore": "*.txt\n!keep.txt\n".encode("utf-8-sig"),
        ".gitignore": "build/\r\n",
        "b.pdf": documents.pdf("Nothing much is on the first page.", "Walruses have long tusks."),
        "broken.pdf": "%PDF-1.4",
        **dict.fromkeys(["docs/keep.txt", "docs/drop.txt", "build/c.md", ".ssh/d.md"], "zebra"),
    }
    for name, data in files.items():
        agent.write(name, data)
    first = agent.result(INGEST)
    assert (first["added"], list(first["reasons"]), "words alone" in first["note"]) == (3, ["broken.pdf"], True)
    assert paths(agent, "zebras") == ["docs/keep.txt"]
    assert agent.result("kb_search", query="walrus tusk", k=1)[0]["place"] == "page 2"
    assert agent.result("kb_search", query="otter", k=1)[0]["place"].endswith("-203")
    assert agent.result("knowledge_get_doc", path="docs/a.md") == files["docs/a.md"]
    agent.write("docs/keep.txt", "horse")
    (agent.workspace / "docs/a.md").unlink()
    assert {"added": 0, "updated": 1, "removed": 1, "unchanged": 2}.items() <= agent.result(INGEST).items()
    assert (paths(agent, "zebra otter"), paths(agent, "horse")) == ([], ["docs/keep.txt"])
    assert agent.result("knowledge_list_sources")["files"] == 3


@pytest.mark.parametrize("query", ['"marmalade', "NEAR(marmalade AND) OR * -x:y", "marmalade\0'; DROP TABLE files"])
def test_any_text_is_a_query(agent, query):
    agent.result(INGEST)
    assert (paths(agent, query), paths(agent, "?!"), paths(agent, query + " x" * 50_000)) == (
        ["notes.txt"],
        [],
        ["notes.txt"],
    )


def test_a_run_is_told_that_nothing_matched(agent):
    agent.result(INGEST)
    run = agent.run(call("kb_search", query="giraffe"), "There is none.")
    assert run["steps"][0]["observation"] == "Nothing in the indexed documents matches."


def test_an_index_from_an_earlier_reader_is_searched_and_then_read_again(agent):
    status = agent.write("notes.txt", "marmalade").stat()
    agent.result(INGEST)
    (file,) = (agent.workspace.parent / "home" / "knowledge").glob("*.db")
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE files SET stamp = ?", [f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"])
    assert paths(agent, "marmalade") == ["notes.txt"]
    assert [agent.result(INGEST)["updated"] for _ in range(2)] == [1, 0]


def test_with_minilm_meaning_and_words_both_count(start_agent, models_dir):
    agent = start_agent(env={"HOBGATE_MODELS_DIR": models_dir})
    agent.write("car.md", "The automobile would not start, so a mechanic replaced its battery.")
    agent.write("soup.md", "Simmer the leeks for an hour. Reference XK4471.")
    agent.write("dense.md", "한글" * 400 + "!?" * 300)
    assert "note" not in agent.result(INGEST)
    assert (paths(agent, "vehicle repair")[0], paths(agent, "XK4471")[0]) == ("car.md", "soup.md")
    assert agent.result("kb_search", query="vehicle repair", method="words") == []
