import pytest

from tests.support import documents
from tests.support.gateway import run_command

FACT = "The café opens at nine every morning."


@pytest.mark.parametrize(
    ("name", "make"),
    [
        ("a.pdf", documents.pdf),
        ("a.DOCX", documents.word),
        ("a.pptx", documents.slides),
        ("a.xlsx", lambda text: documents.workbook(["fact"], [text])),
        ("a.html", lambda text: f"<script>hidden()</script><p>{text}".encode("cp1252")),
        ("a.txt", lambda text: text.encode("utf-16")),
    ],
)
def test_each_kind_of_document_is_read(agent, name, make):
    agent.write(name, make(FACT))
    text = agent.result("read_local_file", path=name)
    assert (FACT in text, "hidden" in text) == (True, False)


def test_a_damaged_document_is_refused_with_the_cause(agent):
    agent.write("cut.docx", documents.word(FACT)[:500])
    reply = agent.tool("read_local_file", path="cut.docx")
    assert (reply["failure"], "cut.docx cannot be read" in reply["message"]) == ("parse_error", True)


def test_a_pdf_is_read_in_pages_and_a_scan_goes_to_a_vision_model(agent):
    agent.write("a.pdf", documents.pdf(FACT, ""))
    assert agent.result("read_local_file", path="a.pdf").endswith("[Page 1 of 2.]")
    assert agent.tool("read_local_file", path="a.pdf", page=3)["failure"] == "missing_input"
    assert "vision_model" in agent.result("read_local_file", path="a.pdf", page=2)
    assert agent.artifact("a-page-2.png").startswith(b"\x89PNG")
    agent.script("Stripes.")
    reply = agent.post("tools/read_local_file", arguments={"path": "a.pdf", "page": 2}, model="lab:m")
    assert "Stripes." in reply["result"]
    assert agent.provider.sent["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image/jpeg")


def test_a_long_text_is_summarized_from_end_to_end(agent):
    topics = ["volcanoes erupt lava", "orchestras rehearse symphonies", "farmers harvest barley"]
    agent.write("long.txt", " ".join(f"In year {n}, {topic} again." for topic in topics for n in range(3000)))
    extract = agent.post("tools/summarize_file", arguments={"path": "long.txt"}, model="none")["result"]
    assert len(extract) < 2000
    assert all(topic in extract for topic in topics)
    agent.script("A part.")
    assert agent.post("tools/summarize_file", arguments={"path": "long.txt"}, model="lab:m")["result"] == "A part."
    *parts, last = (asked.json["messages"][0]["content"] for asked in agent.provider.requests)
    assert (sum(part.count("In year") for part in parts), last.count("A part.")) == (9000, len(parts))


def test_chat_summarizes_a_file_with_no_model(tmp_path):
    (tmp_path / "my notes.md").write_text(FACT, "utf-8")
    chat = run_command(tmp_path, "chat", "--model", "none", input="/file summarize my notes.md\n/skills list\n")
    assert (FACT in chat.stdout, "no skills yet" in chat.stdout, chat.returncode) == (True, True, 0)
