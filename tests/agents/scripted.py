"""Runs an agent through `hobgate launch`, against a strict provider that follows a script. This runs in the sandbox."""

import importlib
import json
import subprocess
import tempfile
import traceback
from dataclasses import dataclass, field
from pathlib import Path

from tests.agents.tasks import LAST_WORDS, PROMPT
from tests.support.gateway import run_command, write_config
from tests.support.provider import FakeProvider, whole
from tests.support.recorded import Said
from tests.support.rows import every_row
from tests.support.strict.protocols import protocol_of

CONTEXT_TOKENS = 100_000
NEARLY_FULL_TOKENS = 95_000


@dataclass
class Outcome:
    status: int = -1
    stdout: str = ""
    stderr: str = ""
    turns: list = field(default_factory=list)
    """The body of each request of the agent's main loop, as text."""
    side_requests: list = field(default_factory=list)
    """The body of each other request, such as one for a title."""
    checks: int = 0
    """How many of the side requests were the launcher's own."""
    problems: list = field(default_factory=list)
    """Why the provider refused a request, or could not follow its script."""
    files: dict = field(default_factory=dict)


class ScriptedModel:
    def __init__(self, wire, steps, outcome, prompt_tokens):
        self._wire = wire
        self._steps = [*steps, LAST_WORDS]
        self._uses_tools = any(isinstance(step, tuple) for step in steps)
        self._outcome = outcome
        self._prompt_tokens = prompt_tokens

    def __call__(self, asked):
        if protocol_of(asked) is None:
            return whole({"error": "This provider only chats."}, 404)
        try:
            return self._reply(asked)
        except Exception:
            self._outcome.problems.append(traceback.format_exc())
            return self._wire.failure(400, "The script failed.")

    def _reply(self, asked):
        body = asked.json
        text = json.dumps(body, ensure_ascii=False)
        streams = body.get("stream") or "stream" in asked.path
        has_tools = bool(body.get("tools") or body.get("toolConfig"))
        is_turn = has_tools if self._uses_tools else PROMPT in text and streams
        if not is_turn:
            self._outcome.side_requests.append(text)
            if "Say OK." in text or "The function reads each line" in text:
                self._outcome.checks += 1
            return self._wire.reply(Said(text="Colours", finish="stop", usage=(100, 10, 0, 0)), streams)
        number = len(self._outcome.turns)
        self._outcome.turns.append(text)
        said = Said(reasoning="Next.", usage=(self._prompt_tokens.get(number, 100), 10, 0, 0))
        step = self._steps[number]
        if callable(step):
            step = step(body)
        if isinstance(step, list):
            step = next(call for call in step if f'"name": "{call[0]}"' in text)
        if isinstance(step, str):
            said.text, said.finish = step, "stop"
        else:
            said.calls, said.finish = [step], "tool_calls"
        return self._wire.reply(said, streams)


def run_task(agent, protocol, task, *, alias=None, home_files=None, prompt_tokens=None, context=CONTEXT_TOKENS):
    """Run the task on the protocol's model, which the agent knows by `alias` if that is given.

    `prompt_tokens` gives the count that the provider reports at certain turns, by their number from 0.
    """
    wire = importlib.import_module(f"tests.contract.wires.{protocol}").WIRE
    outcome = Outcome()
    provider = FakeProvider()
    provider.answer(ScriptedModel(wire, task.steps, outcome, prompt_tokens or {}))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        home, project = Path(scratch, "user"), Path(scratch, "project")
        _write_files(project, task.files)
        _write_files(home, home_files or {})
        subprocess.run(["git", "init", "--quiet", project], check=True)
        rows, variables = every_row(provider.url)
        aliases = f'[aliases]\n"{alias}" = "{wire.model}"\n' if alias else ""
        write_config(home, f'{rows}{aliases}[profiles."*"]\ncontext_tokens = {context}\n')
        variables |= {"HOME": home, "HOBGATE_HOME": home / "home", "HOBGATE_MODELS_DIR": home / "models"}
        variables["PROMPTS_CACHE_ENABLED"] = None
        arguments = ["launch", agent, "--allow-remote", "--model", alias or wire.model, "--"]
        try:
            result = run_command(project, *arguments, *task.arguments, env=variables)
            if task.later_arguments and result.returncode == 0:
                result = run_command(project, *arguments, *task.later_arguments, env=variables)
        finally:
            provider.stop()
        outcome.files = {name: (project / name).read_bytes() for name in task.files}
        outcome.files |= {name: (home / name).read_bytes() for name in home_files or {}}
    outcome.status, outcome.stdout, outcome.stderr = result.returncode, result.stdout, result.stderr
    outcome.problems += provider.refusals
    return outcome


def _write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
