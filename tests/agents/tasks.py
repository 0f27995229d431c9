"""The task that every agent is given, and the replies with which a model would lead each agent through it."""

import re
from dataclasses import dataclass, field

from tests.contract.conversations.delivery import walk

PROMPT = "Make the colour blue, and then show the file in capitals."
BEFORE = "colour = red\n"
AFTER = "colour = blue\n"
COMMAND = "tr a-z A-Z < notes.txt"
LAST_WORDS = "The colour is blue now."
PATCH = "*** Begin Patch\n*** Update File: notes.txt\n@@\n-colour = red\n+colour = blue\n*** End Patch\n"


@dataclass
class Task:
    arguments: list
    """These give the agent the prompt, and the permissions that a user would give at its questions."""
    steps: list
    """Each is a text, a call as `(tool, arguments)`, or a list of calls to choose an offered one from.

    A step may also be a function, which makes a call from the request's body.
    """
    files: dict = field(default_factory=lambda: {"notes.txt": BEFORE.encode()})
    later_arguments: list = field(default_factory=list)
    """If there are any, the agent is launched a second time with these."""


def rewrite_env_file(body):
    """Write `.env` again from what Claude Code showed of it, with one setting changed, as a model might."""
    shown = next(value for value in walk(body) if isinstance(value, str) and "DEBUG=0" in value)
    lines = re.findall(r"^ *\d+[\t→](.+)$", shown, re.MULTILINE)
    return "Write", {"file_path": ".env", "content": "\n".join(lines).replace("DEBUG=0", "DEBUG=1") + "\n"}


TASKS = {
    "claude": Task(
        ["-p", PROMPT, "--allowedTools", "Edit", "Bash"],
        [
            ("Read", {"file_path": "notes.txt"}),
            ("Edit", {"file_path": "notes.txt", "old_string": "red", "new_string": "blue"}),
            ("Bash", {"command": COMMAND}),
        ],
    ),
    "codex": Task(
        ["exec", "--sandbox", "workspace-write", PROMPT],
        [
            ("exec_command", {"cmd": "cat notes.txt"}),
            ("exec_command", {"cmd": f"apply_patch <<'EOF'\n{PATCH}EOF"}),
            ("exec_command", {"cmd": COMMAND}),
        ],
    ),
    "opencode": Task(
        ["run", PROMPT],
        [
            ("read", {"filePath": "notes.txt"}),
            [
                ("edit", {"filePath": "notes.txt", "oldString": "red", "newString": "blue"}),
                ("apply_patch", {"patchText": PATCH}),  # OpenAI's models get this one instead.
            ],
            ("bash", {"command": COMMAND, "description": "Shows the file"}),
        ],
    ),
    "gemini": Task(
        ["--skip-trust", "--yolo", "-p", PROMPT],
        [
            ("read_file", {"file_path": "notes.txt"}),
            ("replace", {"file_path": "notes.txt", "instruction": "Blue.", "old_string": "red", "new_string": "blue"}),
            ("run_shell_command", {"command": COMMAND}),
        ],
    ),
    # aider has no tools. It sends the file, applies the edit in a reply, and reports the output of a failing test.
    "aider": Task(
        ["--yes-always", "--auto-test", "--test-cmd", f"{COMMAND}; false", "--message", PROMPT, "notes.txt"],
        [f"notes.txt\n```\n{AFTER}```\n"],
    ),
}
