"""The tool self-test has a model write cases, and measures which tools a model picks for them."""

import csv
import json

import pytest

from tests.support.agent import call, turn
from tests.support.measuring import command, measure, question_of, write_lines
from tests.support.openai_wire import message_of, tool

TOOLS = [tool(name) for name in ("add", "spell", "paint")]


@pytest.mark.parametrize(
    ("strategy", "shown", "kept"),
    [
        ("use_all", ["add", "spell", "paint"], 2),
        ("only_selected", ["add"], 1),
        ("selected_with_dummies", ["add", "spell", "paint"], 1),
    ],
)
def test_each_strategy_shows_and_allows_its_own_tools(gateway, provider, strategy, shown, kept):
    cases = [("What is 2 + 2?", "add"), ("what is 2 + 2?", "add"), ("Spell rhythm", "spell")]
    provider.answer(*(turn(json.dumps({"question": question, "tools": [name]})) for question, name in cases))
    job = measure(gateway, "/selftests", model="lab:m", tools=TOOLS, strategy=strategy, selected=["add"], count=3)
    assert [name for name in ("add", "spell", "paint") if f"- {name}:" in question_of(provider.requests[0])] == shown
    assert len(job["cases"]) == kept
    assert job["cases"][0] == {
        "question": "What is 2 + 2?",
        "tools": ["add"],
        "labels": "model-labelled",
        "generator": "lab:m",
        "strategy": strategy,
    }


def test_the_table_counts_invented_tools_before_and_after_the_repair(gateway, provider, tmp_path):
    def reply(asked):
        names = {"Sum": ["add"], "Both": ["add"], "Draw": ["sketch"]}.get(question_of(asked), ["paint"])
        written = "".join(f'<tool_call>{{"name": "{name}", "arguments": {{}}}}</tool_call>' for name in names)
        return (turn(*map(call, names)) if "tools" in asked.json else turn(written))(asked)

    provider.answer(reply)
    wanted = {"Sum": ["add"], "Both": ["add", "spell"], "Draw": ["paint"], "Word": ["spell"]}
    cases = write_lines(tmp_path / "cases.jsonl", [{"question": one, "tools": tools} for one, tools in wanted.items()])
    tools = tmp_path / "tools.json"
    tools.write_text(json.dumps(TOOLS, indent=1))
    words = ("--cases", cases, "--tools", tools, "--output", tmp_path / "table.csv")
    result = command(gateway, "selftest", "run", "-m", "openai:gpt-4o", *words)
    assert (result.returncode, "Estimated cost: openai:gpt-4o $" in result.stderr) == (0, True), result.stderr
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert [row.pop("mode") for row in rows] == ["native", "prompted"]
    figures = {"cases": 4, "accuracy": 0.5, "score": 0.625, "n_invented_tools": 1, "n_invented_tools_after_repair": 0}
    figures |= {"price_per_million_in": 2.5, "price_per_million_out": 10}
    assert [{name: float(row[name]) for name in figures} for row in rows] == [figures, figures]


def test_the_agents_tools_are_the_default(gateway, provider):
    cases = [{"question": "What is here?", "tools": ["list_files"]}]
    provider.answer(turn(call("list_files")))
    assert measure(gateway, "/selftests", model="lab:m", cases=cases, modes=["native"])["table"][0]["accuracy"] == 1
    assert "not among the tools" in message_of(gateway.http.post("/selftests", json={"cases": cases, "tools": TOOLS}))
