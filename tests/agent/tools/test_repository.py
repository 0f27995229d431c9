"""A repository is described, and none of its files can hold up the server."""

import pytest


def test_a_repository_is_analyzed(agent):
    files = {
        "pyproject.toml": '[project]\ndependencies = ["httpx>=1", "rich[jupyter]"]\nscripts = { go = "app:main" }',
        "web/package.json": '{"main": "index.js", "dependencies": {"vue": "3"}}',
        "bad/package.json": "{",
        ".gitignore": "build/\n",
        **dict.fromkeys(["app/__main__.py", "tests/test_app.py", "web/index.js", "build/x.py"], ""),
    }
    for name, text in files.items():
        agent.write(name, text)
    found = agent.result("analyze_repository")
    assert (found["languages"], found["tests"]["files"]) == ({"Python": 2, "JavaScript": 1}, 1)
    assert (found["dependencies"]["pyproject.toml"], found["dependencies"]["web/package.json"]) == (
        ["httpx", "rich"],
        ["vue"],
    )
    assert {"go = app:main", "index.js", "app/__main__.py"} == set(found["entry_points"])


@pytest.mark.timeout(60)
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
@pytest.mark.timeout(60)
def test_a_manifest_that_is_costly_to_read_leaves_the_others_readable(agent, name, text):
    agent.write(f"project/{name}", text.encode())
    agent.write("project/package.json", b'{"dependencies": {"left-pad": "1"}}')
    assert agent.result("analyze_repository", path="project")["dependencies"]["package.json"] == ["left-pad"]
