"""A small model is offered a special tool for that tool's own tasks, and not for a question about a table."""

import pytest

from agent.loop.selector import select
from agent.tools.registry import load_tools

TOOLS = list(load_tools()[0].values())
TASKS = {
    "find_unknowns": ["Solve x^2 = 4", "Solve the equation 2x + 3 = 7 for x"],
    "do_symbolic_math": ["Calculate the derivative of sin(x)", "Simplify (x^2 - 1)/(x - 1)"],
    "draw_diagram": ["Draw a flowchart of ordering, paying and shipping"],
    "make_qr_code": ["Make a QR code for https://example.com/menu"],
    "speak_aloud": ["Read this aloud: good morning", "Convert this text to speech: hello"],
    "cut_or_convert_media": ["Convert talk.wav to mp3", "Cut the first 5 seconds of a.mp4"],
    "save_video_frames": ["Get the frame at 3 seconds of a.mp4"],
    "analyze_speech": ["How fast does she talk in talk.wav?", "Find the pauses in talk.mp3"],
}


def offered(task):
    return {tool.name for tool in select(TOOLS, task, [], 3)}


@pytest.mark.parametrize("name", TASKS)
def test_a_tool_is_offered_for_its_own_tasks(name):
    assert [task for task in TASKS[name] if name not in offered(task)] == []


@pytest.mark.parametrize(
    "task",
    [
        "Solve this: calculate the mean value of the column age in a.csv, convert it, and round it in this format.",
        "Give the regression equation for a.csv. Which factor matters most? Limit it to two decimals.",
        "Load a.csv as a data frame, cut off the outliers, and extract the median volume.",
        "What does a.csv say about the mean pitch speed and loudness of each speaker?",
    ],
)
def test_none_is_offered_for_a_table(task):
    assert offered(task) & set(TASKS) == set()
