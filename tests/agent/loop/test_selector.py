import pytest

from agent.loop.selector import select
from agent.tools.registry import load_tools

TOOLS = list(load_tools()[0].values())


@pytest.mark.parametrize(
    ("task", "offered"),
    [
        ("walk through this workspace", {"list_files", "analyze_repository"}),
        ("Find the key host in config.json", {"search_files", "read_code_file"}),
        ("Analyze a.csv and plot it", {"profile_tabular_columns", "analyze_tabular_with_python", "make_plot"}),
        ("hello", {"list_files", "search_files", "read_code_file"}),
    ],
)
def test_a_small_model_gets_a_tool_for_each_part_of_its_task_and_no_stray_one(task, offered):
    assert {tool.name for tool in select(TOOLS, task, [], 3)} == offered


def test_a_small_model_is_shown_only_the_options_that_its_task_names():
    (dates,) = select(TOOLS, "Which date is one week after today?", [], 1)
    assert list(dates.parameters["properties"]) == ["date", "weeks", "until"]


def test_a_small_model_reads_the_file_that_its_task_names():
    def paths(task):
        return select(TOOLS, task, [], 1)[0].parameters["properties"]["path"].get("enum")

    assert paths("Summarize docs/a.md, please") == ["docs/a.md"]
    assert paths("Summarize 'my notes.md'") is None
