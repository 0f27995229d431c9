"""No file in the workspace, and no argument of a tool, holds up the server."""

import pytest

from agent.text import suffixes_in

pytestmark = pytest.mark.timeout(60)


def test_a_gitignore_pattern_that_backtracks_is_named(agent):
    agent.write("costly/.gitignore", b"*a" * 20 + b"*b\n")
    agent.write("costly/" + "a" * 100, b"")
    outcome = agent.tool("analyze_repository", path="costly")
    assert (outcome["ok"], ".gitignore" in str(outcome), "takes over 2 s" in str(outcome)) == (False, True, True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "\n" * 400_000 + "!"),
        ("Gemfile", "\n" * 400_000),
        ("pyproject.toml", "a." * 99_999 + "a=1"),
    ],
    ids=["requirements", "Gemfile", "pyproject"],
)
def test_a_manifest_that_is_costly_to_read_leaves_the_others_readable(agent, name, text):
    agent.write(f"project/{name}", text.encode())
    agent.write("project/package.json", b'{"dependencies": {"left-pad": "1"}}')
    assert agent.result("analyze_repository", path="project")["dependencies"]["package.json"] == ["left-pad"]


def test_blank_lines_of_old_text_have_only_one_way_to_match(agent):
    agent.write("blank.txt", b"a" + b"\r\n" * 60 + b"b")
    outcome = agent.tool("replace_text_in_file", True, path="blank.txt", old_text="a" + "\n" * 90 + "c", new_text="")
    assert "old_text is not in the file" in str(outcome)


def test_a_long_word_in_a_task_is_searched_once_for_file_names():
    assert suffixes_in("a-" * 200_000 + " see ./docs/a-b.md, -x.PY and .hidden.toml") == {".md", ".py", ".toml"}
