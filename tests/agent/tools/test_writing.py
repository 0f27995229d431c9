"""An edit keeps the form of a file, and takes bounded time."""

import sys

import pytest


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_the_same_and_keeps_its_form_however_it_was_saved(agent, encoding, newline):
    file = agent.write("menu.txt", "Café\nthé\nend\n".replace("\n", newline).encode(encoding))
    file.chmod(0o751)
    assert agent.tool("read_code_file", path="menu.txt")["result"] == "Café\nthé\nend\n"
    assert agent.tool("read_code_span", path="menu.txt", start_line=2, end_line=9)["result"] == "2: thé\n3: end"
    assert agent.tool("search_files", query="THÉ")["result"] == ["menu.txt:2: thé"]
    assert agent.tool("replace_text_in_file", True, path="menu.txt", old_text="é\nthé", new_text="è\n\\1")["ok"]
    assert file.read_bytes() == "Cafè\n\\1\nend\n".replace("\n", newline).encode(encoding)
    assert sys.platform == "win32" or file.stat().st_mode & 0o777 == 0o751


@pytest.mark.timeout(60)
def test_blank_lines_of_old_text_have_only_one_way_to_match(agent):
    agent.write("blank.txt", b"a" + b"\r\n" * 60 + b"b")
    outcome = agent.tool("replace_text_in_file", True, path="blank.txt", old_text="a" + "\n" * 90 + "c", new_text="")
    assert "old_text is not in the file" in str(outcome)
