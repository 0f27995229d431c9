"""Bad input to a tool is a failure of the right class."""

import pytest


@pytest.mark.parametrize(
    ("name", "arguments", "failure"),
    [
        ("read_code_file", {}, "missing_input"),
        ("read_code_file", {"path": 3}, "parse_error"),
        ("read_code_file", {"path": "."}, "missing_input"),
        ("read_code_file", {"path": "a\0b"}, "parse_error"),
        ("read_code_file", {"path": "image.png"}, "parse_error"),
        ("read_code_span", {"path": "notes.txt", "start_line": 5, "end_line": 6}, "missing_input"),
        ("replace_text_in_file", {"path": "notes.txt", "old_text": "a", "new_text": "b"}, "tool_error"),
        ("replace_text_in_file", {"path": "notes.txt", "old_text": "jam", "new_text": "b"}, "missing_input"),
        ("run_shell_command", {"command": "no-such-program"}, "command_missing"),
        ("do_date_math", {"date": "June 2024"}, "parse_error"),
    ],
)
def test_bad_input_is_a_clear_failure(agent, name, arguments, failure):
    agent.write("image.png", b"\x89PNG\r\n\x1a\n\0\0")
    outcome = agent.tool(name, True, **arguments)
    assert (outcome["ok"], outcome["failure"], bool(outcome["message"])) == (False, failure, True)
